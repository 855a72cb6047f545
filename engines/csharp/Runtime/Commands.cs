#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>The commands that await an answer, and the client's half of running each exactly once.</summary>
    sealed class Commands
    {
        const int MaxPending = 1024;

        readonly RoomOptions options;
        readonly Action<string> transmit;
        readonly Action<List<Pending>> onSettled;
        /// <summary>In id order.</summary>
        readonly List<Pending> pending = new List<Pending>();
        /// <summary>The reasons of `error` frames, which name no command, whose command is not yet known.</summary>
        readonly Queue<string> unreadable = new Queue<string>();
        long lastId;
        bool connected;

        /// <summary>`onSettled` is called once those commands have all left.</summary>
        public Commands(RoomOptions options, Action<string> transmit, Action<List<Pending>> onSettled) =>
            (this.options, this.transmit, this.onSettled) = (options, transmit, onSettled);

        public IReadOnlyList<Pending> All => pending;

        /// <summary>Why a command cannot be added now, if it cannot.</summary>
        public string? Obstacle =>
            !connected && options.KeepCommandsMs == 0 ? "not_connected" : pending.Count >= MaxPending ? "too_many_commands" : null;

        /// <summary>Adds a command, or with none a leave. `finish` is given the reason of a failure, or null.</summary>
        public long Add(JsonValue? command, double? seen, Action<string?> finish)
        {
            var id = ++lastId;
            var stamp = seen is { } tick ? $",\"seen\":{(JsonValue)(Math.Floor(tick * 100 + 0.5) / 100)}" : "";
            var text = command == null ? $"{{\"t\":\"leave\",\"id\":{id}}}" : $"{{\"t\":\"cmd\",\"id\":{id}{stamp},\"data\":{command}}}";
            var added = new Pending(id, command, text, finish) { ExpiresAt = options.Platform.Now + options.KeepCommandsMs };
            pending.Add(added);
            if (connected) Send(added);
            return id;
        }

        public void Poll()
        {
            while (!connected && pending.Count > 0 && options.Platform.Now >= pending[0].ExpiresAt) Settle(pending[0].Unanswered());
        }

        public void Welcomed(long? c, long from, Dictionary<long, string> refused)
        {
            connected = true;
            unreadable.Clear();
            var settled = new List<Pending>();
            foreach (var one in pending)
            {
                // A leave is pending here only after a second welcome on one connection, which may have undone it.
                if (!one.Sent || one.IsLeave || one.Id > c) Send(one);
                else settled.Add(one.With(c == null || one.Id <= from ? "disconnected" : refused.GetValueOrDefault(one.Id)));
            }
            Settle(settled);
        }

        /// <summary>A view has come that shows every command up to this one.</summary>
        public void Shown(long id)
        {
            // While one of them is known to have been unreadable, only acks can tell which.
            if (unreadable.Count == 0) Settle(pending.FindAll(one => one.Id <= id));
        }

        /// <summary>An ack has no reason.</summary>
        public void Answered(long id, string? reason)
        {
            var index = pending.FindIndex(one => one.Id == id);
            if (index < 0) return;
            // Acks come in order, so the commands that this one passes are the unreadable ones.
            var settled = Blame(reason == null && unreadable.Count > 0 ? index : 0);
            settled.Add(pending[index].With(reason));
            Settle(settled);
            BlameTheRest();
        }

        public void Unreadable(string reason)
        {
            if (unreadable.Count < pending.Count) unreadable.Enqueue(reason);
            BlameTheRest();
        }

        /// <summary>The connection was closed over a message's size. Sending that one again would close the next one too.</summary>
        public void TooLarge()
        {
            var longest = pending.Where(one => one.Sent).OrderByDescending(one => one.Text.Length).FirstOrDefault();
            if (longest != null) Settle(longest.With("message_too_large"));
        }

        public void Disconnected()
        {
            if (!connected) return;
            connected = false;
            if (options.KeepCommandsMs == 0) Abandon();
            foreach (var one in pending) one.ExpiresAt = options.Platform.Now + options.KeepCommandsMs;
        }

        /// <summary>Fails every command. A leave succeeds, since the client stays away whether or not the room has heard of it.</summary>
        public void Abandon()
        {
            connected = false;
            Settle(pending.ConvertAll(one => one.IsLeave ? one : one.Unanswered()));
        }

        void Send(Pending one)
        {
            one.Sent = true;
            transmit(one.Text);
        }

        List<Pending> Blame(int count) =>
            pending.GetRange(0, count).ConvertAll(one => one.With(unreadable.TryDequeue(out var reason) ? reason : "invalid_message"));

        void BlameTheRest()
        {
            if (unreadable.Count == pending.Count) Settle(Blame(pending.Count));
        }

        void Settle(Pending one) => Settle(new List<Pending> { one });

        void Settle(List<Pending> settled)
        {
            if (settled.Count == 0) return;
            foreach (var one in settled)
            {
                pending.Remove(one);
                one.Finish(one.Reason);
            }
            onSettled(settled);
        }

        public sealed class Pending
        {
            public readonly long Id;
            public readonly JsonValue? Command;
            public readonly string Text;
            public readonly Action<string?> Finish;
            public bool Sent;
            /// <summary>It counts only while there is no connection.</summary>
            public double ExpiresAt;
            /// <summary>Why it failed, once it has.</summary>
            public string? Reason;

            public Pending(long id, JsonValue? command, string text, Action<string?> finish) => (Id, Command, Text, Finish) = (id, command, text, finish);

            public bool IsLeave => Command == null;

            public Pending With(string? reason)
            {
                Reason = reason;
                return this;
            }

            public Pending Unanswered() => With(Sent ? "disconnected" : "not_connected");
        }
    }
}
