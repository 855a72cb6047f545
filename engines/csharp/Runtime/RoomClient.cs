#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>
    /// A seat in an authoritative room. Call <see cref="Poll"/> for every frame of the game: connecting, events and
    /// the completion of tasks all happen in there. Use a client from one thread only.
    /// </summary>
    public sealed partial class RoomClient : IDisposable, Link.IOwner
    {
        /// <summary>How long a leave that met the room's rate limit waits to try again.</summary>
        const double LeaveRetryMs = 250;
        static readonly CloseCause Left = new CloseCause(CloseCause.Removed, "left");

        readonly RoomOptions options;
        readonly Link link;
        readonly Commands commands;
        readonly Dispatcher dispatcher;
        readonly ServerTime time;
        /// <summary>Names this client to the room, which remembers what it has run for that name.</summary>
        readonly string name = Guid.NewGuid().ToString("N");
        /// <summary>When the latest attempt had its address, and so the earliest that the room can have greeted it.</summary>
        double attemptedAt;
        /// <summary>One for each call of `Leave`, since .NET resumes a task's second awaiter on the thread pool.</summary>
        readonly List<TaskCompletionSource<bool>> leaves = new List<TaskCompletionSource<bool>>();
        double? leaveAgainAt, leaveAnywayAt;
        bool polling;

        /// <summary>Makes a client for an address such as `wss://example.com/rooms/arena/lobby`. It connects at the first `Poll`.</summary>
        public RoomClient(string url, RoomOptions? options = null)
        {
            var address = Link.SocketUrl(url);
            var path = Regex.Match(address.AbsolutePath, "/rooms/([^/]+)/([A-Za-z0-9_-]{1,64})$");
            if (!path.Success) throw new ArgumentException("tickshard: the address must end in /rooms/<game>/<room id of 1 to 64 letters, digits, - or _>");
            (Game, RoomId) = (path.Groups[1].Value, path.Groups[2].Value);
            var server = new Uri(address, "../../");
            this.options = options ??= new RoomOptions();
            knownVersion = options.GameVersion;
            link = new Link(this, server, options);
            commands = new Commands(options, link.Send, Settled);
            dispatcher = new Dispatcher(options.Platform);
            time = new ServerTime(server, options.Platform);
            decoder = new PatchDecoder(changes);
        }

        /// <summary>The view has changed.</summary>
        public event Action<JsonValue>? OnState;
        /// <summary>The seats have changed.</summary>
        public event Action<IReadOnlyList<Seat>>? OnPresence;
        /// <summary>The game has sent a message.</summary>
        public event Action<JsonValue>? OnMessage;
        /// <summary>A connection has opened, or has ended for this cause.</summary>
        public event Action<Status, CloseCause?>? OnStatus;
        /// <summary>The player was handed over to the room with this id.</summary>
        public event Action<string>? OnMoved;
        /// <summary>A crash took back this many ticks that the client had seen.</summary>
        public event Action<long>? OnRollback;
        /// <summary>The game has a newer version than this build knows.</summary>
        public event Action<long>? OnOutdated;
        /// <summary>The game's rules were replaced while the connection stayed open.</summary>
        public event Action? OnRules;
        /// <summary>The command with this id has entered <see cref="Unconfirmed"/>.</summary>
        public event Action<long>? OnSent;
        /// <summary>The command with this id has left <see cref="Unconfirmed"/>, for a failure with the reason.</summary>
        public event Action<long, string?>? OnSettled;

        /// <summary>Where the connection stands.</summary>
        public Status Status { get; private set; }
        /// <summary>The game, which a handover may change.</summary>
        public string Game { get; private set; }
        /// <summary>The room, which a handover changes.</summary>
        public string RoomId { get; private set; }
        /// <summary>The short code that others can join by, if the room was found by quick join, `Create` or a code.</summary>
        public string? Code { get; internal set; }
        /// <summary>Why the client has closed, once it has.</summary>
        public CloseCause? Ending { get; private set; }
        /// <summary>The usual round trip in milliseconds, once measured.</summary>
        public double? Rtt => link.Heartbeat.Rtt;
        /// <summary>The commands that <see cref="State"/> does not show yet.</summary>
        public IEnumerable<(long Id, JsonValue Command)> Unconfirmed =>
            commands.All.Where(one => !one.IsLeave).Select(one => (one.Id, one.Command!.Value));

        internal Platform Platform => options.Platform;
        internal double Now => Platform.Now;

        /// <summary>Handles all that has arrived or become due. It never blocks.</summary>
        public void Poll()
        {
            if (polling) return;
            polling = true;
            try
            {
                heldGreeting?.Invoke();
                heldGreeting = null;
                do dispatcher.Flush(); while (heldGreeting == null && link.Step());
                commands.Poll();
                time.Poll();
                if (Now >= leaveAnywayAt) Finish(Left);
                else if (Now >= leaveAgainAt) AskToLeave();
                dispatcher.Flush();
                dispatcher.Emit(OnPolled);
            }
            finally
            {
                polling = false;
            }
        }

        /// <summary>Completes when <see cref="State"/> shows the command's result, and otherwise fails with a <see cref="CommandRejected"/>.</summary>
        public Task Send(object? command)
        {
            var obstacle = Status == Status.Closed || leaves.Count > 0 ? "not_connected" : commands.Obstacle;
            if (obstacle != null) return Task.FromException(new CommandRejected(obstacle));
            var outcome = new TaskCompletionSource<bool>();
            dispatcher.Emit(OnSent, Add(JsonValue.From(command).Clone(), reason => Complete(outcome, reason)));
            return outcome.Task;
        }

        /// <summary>Gives up the seat and closes for good. It fails, and the client stays, only if the game refuses to let the player go.</summary>
        public Task Leave()
        {
            if (Status == Status.Closed) return Task.CompletedTask;
            var outcome = new TaskCompletionSource<bool>();
            leaves.Add(outcome);
            if (leaves.Count > 1) return outcome.Task;
            leaveAnywayAt = Now + options.TimeoutMs;
            AskToLeave();
            return outcome.Task;
        }

        /// <summary>Closes for good. The room keeps the seat for as long as it keeps any absent player's.</summary>
        public void Close() => Finish(new CloseCause(CloseCause.Normal, "closed"));

        void IDisposable.Dispose() => Close();

        /// <summary>Completes after one round trip with true, or with false if there is no connection to make it on.</summary>
        public Task<bool> Ping()
        {
            var outcome = new TaskCompletionSource<bool>();
            if (Status == Status.Closed) outcome.SetResult(false);
            else link.Heartbeat.Ping(answered => dispatcher.Later(() => outcome.SetResult(answered)));
            return outcome.Task;
        }

        /// <summary>The room's tick at this moment, with a fraction; null until the room has sent its clock.</summary>
        public double? ServerTick() => clock.TickAt(Now, TickRate, Rtt ?? 0);

        /// <summary>The server's time in Unix milliseconds, for countdowns. Until the first connection it is the device's.</summary>
        public double ServerNow() => time.Now(Rtt ?? 0);

        static void Complete(TaskCompletionSource<bool> outcome, string? reason)
        {
            if (reason == null) outcome.TrySetResult(true);
            else outcome.TrySetException(new CommandRejected(reason));
        }

        long Add(JsonValue? command, Action<string?> finish)
        {
            var id = commands.Add(command, SeenTick, reason => dispatcher.Later(() => finish(reason)));
            ExpectAnswers();
            return id;
        }

        void AskToLeave()
        {
            leaveAgainAt = null;
            if (Status != Status.Open || options.Spectate) Finish(Left);
            else if (commands.Obstacle != null) leaveAgainAt = Now + LeaveRetryMs;
            else Add(null, LeaveAnswered);
        }

        void LeaveAnswered(string? reason)
        {
            if (reason is null or "internal_error") Finish(Left);
            else if (reason == "rate_limited") leaveAgainAt = Now + LeaveRetryMs;
            else EndLeave(reason);
        }

        void EndLeave(string? reason)
        {
            foreach (var outcome in leaves) dispatcher.Later(() => Complete(outcome, reason));
            leaves.Clear();
            (leaveAgainAt, leaveAnywayAt) = (null, null);
        }

        void Settled(List<Commands.Pending> settled)
        {
            link.Heartbeat.Answered();
            ExpectAnswers();
            foreach (var one in settled.Where(one => !one.IsLeave)) dispatcher.Emit(OnSettled, one.Id, one.Reason);
        }

        /// <summary>A player who acts should not wait for the next regular ping to learn that the link is dead.</summary>
        void ExpectAnswers()
        {
            if (Status == Status.Open && commands.All.Count > 0) link.Heartbeat.ExpectAnswer(options.TimeoutMs);
        }

        void Link.IOwner.OnPong() => ExpectAnswers();

        string Link.IOwner.Address()
        {
            attemptedAt = Now;
            var role = options.Spectate ? "&spectate=1" : options.KeepCommandsMs != 0 ? $"&client={name}" : "";
            return $"rooms/{Game}/{RoomId}?v=5{(options.Binary ? "&patches=b2" : "")}{role}";
        }

        void Link.IOwner.OnDown(CloseCause cause)
        {
            // A game that has greeted us is no typing mistake: during a deploy, one node may lack it.
            var lasting = cause.IsLasting && !(cause.IsAboutToken && options.Token.CanChange) && !(cause.Reason == "no_such_game" && You != null);
            if (lasting) options.Platform.Report(cause.Error!);
            // Connecting again would take a new seat if the leave has worked.
            if (leaves.Count > 0) Finish(cause.IsFinal && !cause.IsMove ? cause : Left);
            else if (lasting || (!cause.IsMove && (cause.IsFinal || !options.Reconnect))) Finish(cause);
            else Retry(cause);
        }

        void Retry(CloseCause cause)
        {
            Status = Status.Connecting;
            (decoder, InputEncoder) = (new PatchDecoder(changes), null);
            link.Retry(cause);
            if (cause.IsMove)
            {
                var target = cause.Reason.Split('/').Select(Uri.EscapeDataString).ToArray();
                if (target.Length > 1 && target[^2] != Game) (Game, knownVersion) = (target[^2], null);
                (RoomId, Code, greetedHere) = (target[^1], null, false);
                Timeline++;
                commands.Abandon();
            }
            else commands.Disconnected();
            if (cause.Code == CloseCause.TooLarge) commands.TooLarge();
            dispatcher.Emit(OnStatus, Status.Connecting, cause);
            if (cause.IsMove) dispatcher.Emit(OnMoved, RoomId);
        }

        void Finish(CloseCause cause)
        {
            if (Status == Status.Closed) return;
            (Status, Ending, InputEncoder) = (Status.Closed, cause, null);
            link.Close();
            commands.Abandon();
            dispatcher.Emit(OnStatus, Status.Closed, cause);
            dispatcher.Ended = true;
            EndLeave(null);
            // A closed client may never be polled again.
            if (!polling) dispatcher.Flush();
        }
    }
}
