#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>
    /// One player's way to everything around a match. Call <see cref="Poll"/> for every frame of the game: its tasks
    /// complete in there, or fail with a <see cref="Refusal"/>. Use it from one thread only.
    /// </summary>
    public sealed class ServerClient : IDisposable
    {
        /// <summary>With the waits between them, 9 to 18 s: longer than a deploy takes.</summary>
        const int Attempts = 8;

        readonly Uri url;
        readonly ConnectionOptions connection;
        readonly Dispatcher dispatcher;
        readonly List<RoomClient> rooms = new List<RoomClient>();
        /// <summary>Each says whether it is over, and if so has completed its task.</summary>
        readonly Queue<Func<bool>> waits = new Queue<Func<bool>>();
        bool disposed;

        /// <summary>Makes a client for an address such as `https://play.example.com`.</summary>
        public ServerClient(string url, ConnectionOptions? options = null)
        {
            (this.url, connection) = (Link.SocketUrl($"{url.TrimEnd('/')}/"), options ?? new ConnectionOptions());
            dispatcher = new Dispatcher(connection.Platform);
        }

        /// <summary>The player is in a queue of this many, and these members of their party have not queued yet.</summary>
        public event Action<int, IReadOnlyList<string>>? OnWaiting;

        /// <summary>Handles all that has arrived or become due, also for the rooms that this client has joined. It never blocks.</summary>
        public void Poll()
        {
            for (var i = 0; i < rooms.Count; i++) rooms[i].Poll();
            rooms.RemoveAll(room => room.Status == Status.Closed);
            for (var left = waits.Count; left > 0 && waits.TryDequeue(out var isOver); left--)
            {
                if (!isOver()) waits.Enqueue(isOver);
            }
            dispatcher.Flush();
        }

        /// <summary>Cancels its tasks, and closes its rooms.</summary>
        public void Dispose()
        {
            disposed = true;
            while (waits.TryDequeue(out var isOver)) isOver();
            foreach (var room in rooms.ToArray()) room.Close();
        }

        /// <summary>Joins the fullest open room that has these options, or a new one.</summary>
        public Task<RoomClient> QuickJoin(string game, object? options = null, RoomOptions? room = null, CancellationToken cancel = default) =>
            TakeSeat(game, "quick-join", WithOptions(JsonValue.Object(), options), room, cancel);

        /// <summary>Makes a room and joins it. Others can join with its <see cref="RoomClient.Code"/>.</summary>
        public Task<RoomClient> Create(string game, object? options = null, bool isPrivate = false, RoomOptions? room = null, CancellationToken cancel = default) =>
            TakeSeat(game, "rooms", WithOptions(JsonValue.Object(("private", isPrivate)), options), room, cancel);

        /// <summary>Joins the room with this code, as the player typed it.</summary>
        public Task<RoomClient> JoinCode(string game, string code, RoomOptions? room = null, CancellationToken cancel = default) =>
            TakeSeat(game, "join-code", JsonValue.Object(("code", code)), room, cancel);

        /// <summary>Waits in a queue, and joins the match that it makes.</summary>
        public async Task<RoomClient> Queue(string queue, object? options = null, string? region = null, RoomOptions? room = null, CancellationToken cancel = default)
        {
            var search = new Search(url, connection, queue, options, region, (count, missing) => dispatcher.Later(() => dispatcher.Emit(OnWaiting, count, missing)));
            await Until(search.Poll, cancel, search.Close);
            var (game, roomId) = search.Match ?? throw search.Failure!;
            return await Join(game, roomId, room, cancel);
        }

        /// <summary>
        /// Joins or watches a room whose id is known. The room raises its first events in the `Poll` after the one that
        /// completes this task, so listeners that are added straight away miss nothing. The token and the platform
        /// are this client's, whatever `room` says.
        /// </summary>
        public async Task<RoomClient> Join(string game, string roomId, RoomOptions? room = null, CancellationToken cancel = default)
        {
            var client = new RoomClient($"{url.AbsoluteUri}rooms/{Escape(game)}/{Escape(roomId)}", (room ?? new RoomOptions()).For(connection)) { HoldsGreeting = true };
            rooms.Add(client);
            await Until(() => client.Status != Status.Connecting, cancel, client.Close);
            if (client.Ending is { } cause) throw cause.Error as Refusal ?? new Refusal(cause.Reason, "the room did not let the player in");
            return client;
        }

        /// <summary>One page of a game's public rooms. The filter has the fields of the query, such as `open` and `options.map`.</summary>
        public Task<JsonValue> ListRooms(string game, object? filter = null)
        {
            var fields = JsonValue.From(filter).Fields.Where(field => !field.Value.IsNull);
            var query = fields.Select(field => $"{Escape(field.Key)}={Escape(field.Value.Text ?? field.Value.ToString())}");
            return Call("GET", $"games/{Escape(game)}/rooms?{string.Join("&", query)}");
        }

        /// <summary>Makes a party, and leaves any other. Its members are matched together once all of them queue.</summary>
        public Task<JsonValue> CreateParty() => Call("POST", "parties");
        /// <summary>Joins the party with this code.</summary>
        public Task<JsonValue> JoinParty(string code) => Call("POST", "parties/join", JsonValue.Object(("code", code)));
        /// <summary>The party that this player is in. It fails with `no_party` if there is none.</summary>
        public Task<JsonValue> Party() => Call("GET", "parties/mine");
        /// <summary>Leaves the party.</summary>
        public Task<JsonValue> LeaveParty() => Call("DELETE", "parties/mine");
        /// <summary>The player's id, name, stats and data.</summary>
        public Task<JsonValue> Profile() => Call("GET", "players/me");
        /// <summary>Changes the player's name, and gives the profile.</summary>
        public Task<JsonValue> SetName(string name) => Call("PUT", "players/me/name", JsonValue.Object(("name", name)));
        /// <summary>One page of the players who have the most of a stat.</summary>
        public Task<JsonValue> Leaderboard(string stat, int limit = 10, int offset = 0) => Call("GET", $"leaderboards/{Escape(stat)}?limit={limit}&offset={offset}");

        static string Escape(string text) => Uri.EscapeDataString(text);

        static JsonValue WithOptions(JsonValue body, object? options)
        {
            if (options != null) body.Map!["options"] = JsonValue.From(options);
            return body;
        }

        async Task<RoomClient> TakeSeat(string game, string way, JsonValue body, RoomOptions? room, CancellationToken cancel)
        {
            var seat = await Call("POST", $"games/{Escape(game)}/{way}", body, cancel);
            var client = await Join(game, (string)seat["room"], room, cancel);
            client.Code = seat["code"].Text;
            return client;
        }

        /// <summary>Calls the players' HTTP API, and tries again while the server is away.</summary>
        async Task<JsonValue> Call(string method, string path, JsonValue body = default, CancellationToken cancel = default)
        {
            var (platform, tokenRefused) = (connection.Platform, false);
            for (var failures = 0; ; failures++)
            {
                var token = connection.Token.For(new TokenRequest(url, "", failures > 0, platform));
                await Until(() => connection.Token.HasGiven(token), cancel);
                var refusal = token.Exception?.InnerException as Refusal ?? new Refusal("token_failed", token.Exception?.InnerException?.Message, lasting: false);
                if (token.IsCompletedSuccessfully)
                {
                    var asking = platform.Ask(method, new Uri(url, $"api/{path}"), token.Result, body);
                    await Until(() => asking.IsCompleted, cancel);
                    var (status, answer) = await asking;
                    if (status is >= 200 and < 300 && !answer.IsNull) return answer;
                    // Only the server's own words count: a proxy may answer anything for as long as a deploy takes.
                    refusal = answer["error"].Text is { } reason
                        ? new Refusal(reason, answer["message"].Text, status == 401 ? tokenRefused : status < 500)
                        : new Refusal(status == 429 ? "rate_limited" : "unavailable", $"the answer was HTTP {status}", status == 429);
                    // The token gets one chance to be renewed.
                    tokenRefused |= status == 401;
                }
                if (refusal.Lasting || failures + 1 == Attempts) throw refusal;
                var retryAt = platform.Now + Link.RetryDelayMs(failures, platform);
                await Until(() => platform.Now >= retryAt, cancel);
            }
        }

        /// <summary>Completes in `Poll`, so that what awaits it goes on in the game's thread.</summary>
        Task Until(Func<bool> isTrue, CancellationToken cancel, Action? onCancel = null)
        {
            if (disposed) throw new ObjectDisposedException(nameof(ServerClient));
            var outcome = new TaskCompletionSource<bool>();
            waits.Enqueue(() =>
            {
                if (!disposed && !cancel.IsCancellationRequested) return isTrue() && outcome.TrySetResult(true);
                onCancel?.Invoke();
                return outcome.TrySetCanceled(cancel);
            });
            return outcome.Task;
        }
    }
}
