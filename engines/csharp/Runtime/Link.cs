#nullable enable
using System;
using System.Text;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>One WebSocket at a time, opened again with backoff.</summary>
    sealed class Link
    {
        const double FirstRetryMs = 250, LongestRetryMs = 5000;
        /// <summary>A server that announced its restart is back in a moment: this many tries come before any backing off.</summary>
        const int RetriesAfterRestart = 20;
        /// <summary>Redirects are followed at once, unless they go round in a circle.</summary>
        const int RedirectsWithoutWait = 4;
        const string Pong = "pong";

        public readonly Heartbeat Heartbeat;

        readonly IOwner owner;
        readonly Uri server;
        readonly ConnectionOptions options;
        // An attempt waits for a token, then has a socket, and if that never opens, waits to hear why.
        Task<string>? token;
        ISocket? socket;
        Task<(int Status, JsonValue Body)>? explanation;
        Uri? address;
        bool isOpen;
        double? connectAt, giveUpAt;
        int failures, quickRetries;
        /// <summary>Sockets that have opened since the server last let us in.</summary>
        int ungreeted;

        public Link(IOwner owner, Uri server, ConnectionOptions options)
        {
            (this.owner, this.server, this.options) = (owner, server, options);
            Heartbeat = new Heartbeat(options, () => Send("ping"));
            connectAt = Now;
        }

        public interface IOwner
        {
            string RoomId { get; }
            /// <summary>The path and query of an attempt that begins now, without the token.</summary>
            string Address();
            /// <summary>If it throws, the connection is dropped.</summary>
            void OnMessage(SocketEvent message);
            void OnPong();
            /// <summary>Must call `Retry` or `Close`.</summary>
            void OnDown(CloseCause cause);
        }

        double Now => options.Platform.Now;

        /// <summary>The WebSocket address that an `http`, `https`, `ws` or `wss` one stands for.</summary>
        public static Uri SocketUrl(string address)
        {
            // The message leaves out the address, which may hold a token.
            if (!Uri.TryCreate(address, UriKind.Absolute, out var url) || url.Scheme is not ("ws" or "wss" or "http" or "https"))
                throw new ArgumentException("tickshard: the address must start with ws:// or wss://");
            if (url.Query != "") throw new ArgumentException("tickshard: the address may have no query: give a token in the options");
            return new Uri(url.Scheme.Replace("http", "ws") + url.GetLeftPart(UriPartial.Path).Substring(url.Scheme.Length));
        }

        public static double RetryDelayMs(int failures, Platform platform) =>
            Math.Min(LongestRetryMs, FirstRetryMs * Math.Pow(2, failures)) * (0.5 + platform.Random() / 2);

        /// <summary>Handles one thing that has happened, and says whether there was one.</summary>
        public bool Step()
        {
            if (Now >= connectAt) Connect();
            else if (token is { } asked && options.Token.HasGiven(asked)) Open(asked);
            else if (explanation is { IsCompleted: true }) Drop(explanation.IsCompletedSuccessfully ? Refusal.Of(explanation.Result) : null);
            // The socket is read before any time limit is checked, so that a pause of the game is no timeout.
            else if (socket != null && socket.TryReceive(out var received)) Receive(received);
            else if (Now >= giveUpAt || !Heartbeat.Poll()) Drop("timeout");
            else return false;
            return true;
        }

        /// <summary>The server has let us in: the next loss starts the backoff afresh.</summary>
        public void Established()
        {
            failures = quickRetries = ungreeted = 0;
            Heartbeat.Answered();
        }

        public void Retry(CloseCause cause)
        {
            if (cause.Code == CloseCause.Restart) quickRetries = RetriesAfterRestart;
            var exponent = quickRetries-- > 0 ? 0 : failures++;
            connectAt = Now + (cause.IsMove && exponent < RedirectsWithoutWait ? 0 : RetryDelayMs(exponent, options.Platform));
        }

        public void Send(string text) => Send(Encoding.UTF8.GetBytes(text), isText: true);

        public void Send(byte[] message, bool isText = false)
        {
            if (isOpen) socket!.Send(message, isText);
        }

        /// <summary>Gives up on this connection without waiting for the other side.</summary>
        public void Drop(string reason, Exception? error = null)
        {
            Close();
            owner.OnDown(new CloseCause(CloseCause.Abnormal, reason, error));
        }

        /// <summary>Ends the connection or the attempt, with everything that it was waiting for.</summary>
        public void Close()
        {
            socket?.Dispose();
            (token, socket, explanation, isOpen, connectAt, giveUpAt) = (null, null, null, false, null, null);
            Heartbeat.Stop();
        }

        void Drop(Refusal? refusal) => Drop(refusal?.Reason ?? "", refusal);

        void Connect()
        {
            (connectAt, giveUpAt) = (null, Now + options.TimeoutMs);
            var asked = options.Token.For(new TokenRequest(server, owner.RoomId, failures > 0, options.Platform));
            // The token function may have closed the client.
            if (giveUpAt != null) token = asked;
        }

        void Open(Task<string> given)
        {
            // A guest's `save` may have closed the client.
            if (token == null) return;
            token = null;
            if (!given.IsCompletedSuccessfully)
            {
                var error = given.Exception?.InnerException;
                Drop((error as Refusal)?.Reason ?? "token_failed", error);
                return;
            }
            address = new Uri(server, $"{owner.Address()}&token={Uri.EscapeDataString(given.Result ?? "")}");
            socket = options.Platform.Connect(address);
        }

        void Receive(SocketEvent received)
        {
            switch (received.Kind)
            {
                case SocketEventKind.Open:
                    (isOpen, giveUpAt) = (true, null);
                    Heartbeat.Start();
                    // A large first view on a slow link holds up the pong too, so each attempt allows it more time.
                    Heartbeat.ExpectAnswer(options.TimeoutMs * ++ungreeted);
                    break;
                case SocketEventKind.Close when !isOpen:
                    // .NET Standard hides the answer to an upgrade, and the server repeats it to a POST.
                    socket!.Dispose();
                    (socket, explanation) = (null, options.Platform.Ask("POST", address!));
                    break;
                case SocketEventKind.Close:
                    var cause = new CloseCause(received.Code, received.Text);
                    Close();
                    owner.OnDown(cause);
                    break;
                case SocketEventKind.Text when received.Bytes.Count == Pong.Length && received.Text == Pong:
                    Heartbeat.Pong();
                    owner.OnPong();
                    break;
                default:
                    try
                    {
                        owner.OnMessage(received);
                    }
                    catch (Exception error)
                    {
                        Drop("bad_frame", error);
                    }
                    break;
            }
        }
    }
}
