#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>One wait in a queue. After a lost connection or a deploy it queues again, with the same ticket.</summary>
    sealed class Search : Link.IOwner
    {
        readonly Link link;
        readonly string address;
        readonly Action<int, IReadOnlyList<string>> onWaiting;
        bool heard, tokenRefused;

        public Search(Uri server, ConnectionOptions connection, string queue, object? options, string? region, Action<int, IReadOnlyList<string>> onWaiting)
        {
            address = $"queues/{Uri.EscapeDataString(queue)}?ticket={Guid.NewGuid():N}";
            if (options != null) address += $"&options={Uri.EscapeDataString(JsonValue.From(options).ToString())}";
            if (region != null) address += $"&region={Uri.EscapeDataString(region)}";
            (link, this.onWaiting) = (new Link(this, server, connection), onWaiting);
        }

        public (string Game, string Room)? Match { get; private set; }
        public Exception? Failure { get; private set; }

        string Link.IOwner.RoomId => "";

        /// <summary>Says whether the wait is over.</summary>
        public bool Poll()
        {
            while (link.Step()) { }
            return Match != null || Failure != null;
        }

        public void Close() => link.Close();

        string Link.IOwner.Address() => address;

        void Link.IOwner.OnPong() { }

        void Link.IOwner.OnMessage(SocketEvent message)
        {
            var frame = JsonValue.Parse(message.Text);
            link.Established();
            (heard, tokenRefused) = (true, false);
            if (frame["t"].Text == "waiting") onWaiting((int)frame["count"], frame["missing"].Items.Select(id => (string)id).ToList());
            if (frame["t"].Text != "match") return;
            Match = ((string)frame["game"], (string)frame["room"]);
            link.Close();
        }

        void Link.IOwner.OnDown(CloseCause cause)
        {
            // The token gets one chance to be renewed. During a deploy, one node may lack what another had.
            var mayMend = cause.IsAboutToken ? !tokenRefused : heard && cause.Reason.StartsWith("no_such_", StringComparison.Ordinal);
            tokenRefused |= cause.IsAboutToken;
            if (cause.IsFinal) Failure = new Refusal(cause.Reason, "the server ended the wait");
            else if (cause.IsLasting && !mayMend) Failure = cause.Error;
            else link.Retry(cause);
        }
    }
}
