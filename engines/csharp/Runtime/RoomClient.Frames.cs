#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>A player's place in a room.</summary>
    public readonly struct Seat
    {
        /// <summary>The player's id.</summary>
        public readonly string Id;
        /// <summary>False while the room keeps the seat for an absent player.</summary>
        public readonly bool Connected;

        internal Seat(JsonValue seat) => (Id, Connected) = ((string)seat["id"], (bool)seat["connected"]);
    }

    // What the room's frames say. A cast that fails here makes the link drop the connection.
    public sealed partial class RoomClient
    {
        /// <summary>Its one element is the view, which so has a place as each of its parts does.</summary>
        readonly List<JsonValue> root = new List<JsonValue> { default };
        readonly ViewChanges changes = new ViewChanges();
        PatchDecoder decoder;
        TickClock clock = new TickClock();
        /// <summary>The `Seq` of the last view, which acks do not move.</summary>
        long viewSeq;
        long? knownVersion, lastRollbackAt;
        bool greetedHere;
        Action? heldGreeting;

        /// <summary>The latest view, or null until there is one. Patches change it in place.</summary>
        public JsonValue State => root[0];
        /// <summary>This player's id, once connected.</summary>
        public string? You { get; private set; }
        /// <summary>Every seat, in order of joining.</summary>
        public IReadOnlyList<Seat> Players { get; private set; } = Array.Empty<Seat>();
        /// <summary>Counts changes of the room's state.</summary>
        public long Seq { get; private set; }
        /// <summary>The tick that <see cref="State"/> shows.</summary>
        public long Tick { get; private set; }
        /// <summary>Whether the room's simulation is running.</summary>
        public bool Ticking { get; private set; }
        /// <summary>Ticks in a second, or 0 in a game of events.</summary>
        public double TickRate { get; private set; }
        /// <summary>Views in a second.</summary>
        public double PatchRate { get; private set; }
        /// <summary>How far a spectator is kept behind the players.</summary>
        public double DelayMs { get; private set; }
        /// <summary>A number that changes when a view does not follow from the last: after a rollback or a handover.</summary>
        public int Timeline { get; private set; }

        Place Root => new Place(new JsonValue(root), 0);

        /// <summary>Nobody can listen before the join has completed, so the first greeting's events, and all that follows, wait for the next `Poll`.</summary>
        internal bool HoldsGreeting { get; set; }

        void Link.IOwner.OnMessage(SocketEvent message)
        {
            changes.Clear();
            if (message.Kind == SocketEventKind.Binary)
            {
                var (seq, tick, from, c) = decoder.Decode(message.Bytes, Root);
                Show(seq, tick, from, c);
                return;
            }
            var frame = JsonValue.Parse(message.Text).Expect(JsonKind.Object);
            switch (frame["t"].Text)
            {
                case "welcome" or "spectating":
                    Greeted(frame);
                    break;
                case "patch" or "state":
                    if (frame["t"].Text == "state") changes.Set(Root, frame["state"]);
                    else changes.ReadJson(Root, frame["p"].Expect(JsonKind.Object));
                    Show((long)frame["seq"], (long)frame["tick"], frame["from"].OptionalLong, frame["c"].OptionalLong);
                    break;
                case "ack":
                    Advance((long)frame["seq"], frame["tick"].OptionalLong ?? Tick);
                    commands.Answered((long)frame["id"], null);
                    break;
                case "reject":
                    commands.Answered((long)frame["id"], frame["reason"].Text == "outcome_unknown" ? "disconnected" : (string)frame["reason"]);
                    break;
                case "error":
                    commands.Unreadable((string)frame["reason"]);
                    break;
                case "msg":
                    dispatcher.Emit(OnMessage, frame["d"]);
                    break;
                case "presence":
                    Players = frame["players"].IsNull ? ChangeSeats(frame) : Seats(frame["players"]);
                    dispatcher.Emit(OnPresence, Players);
                    break;
                // The room's clock says nothing about views that are kept back.
                case "clock" when DelayMs == 0:
                    var restarted = ReadClock(frame);
                    if (Ticking) link.Heartbeat.Ping();
                    else Tick = (long)frame["tick"];
                    if (restarted) dispatcher.Emit(OnClockRestart);
                    break;
                case "pace":
                    dispatcher.Emit(OnPace, (long)frame["tick"], (double)frame["ms"]);
                    break;
                case "rules":
                    ChangeRules(frame);
                    break;
            }
        }

        void Greeted(JsonValue frame)
        {
            var seated = frame["t"].Text == "welcome";
            var (seq, tick) = seated ? ((long)frame["seq"], (long)frame["tick"]) : (Seq, Tick);
            var (c, from) = (frame["c"].OptionalLong, frame["from"].OptionalLong ?? 0);
            var refused = frame["refused"].Items.ToDictionary(pair => (long)pair[0], pair => (string)pair[1]);
            var rollbackAt = frame["rollback"]["at"].OptionalLong;
            var ticksLost = greetedHere && rollbackAt != null && rollbackAt != lastRollbackAt ? Tick - (long)frame["rollback"]["tick"] : 0;
            (You, Players, DelayMs) = ((string)frame["you"], Seats(frame["players"]), frame["delay"].OptionalDouble ?? 0);
            var newerVersion = ReadRules(frame);
            (clock, Ticking) = (new TickClock(), false);
            if (seated && !frame["ms"].IsNull) ReadClock(frame);
            if (!frame["input"].IsNull) InputEncoder ??= new InputEncoder(frame["input"]);
            if (frame["now"].OptionalDouble is { } now) time.Read(now, attemptedAt);

            var wasOpen = Status == Status.Open;
            (Status, greetedHere, lastRollbackAt) = (Status.Open, true, rollbackAt);
            if (ticksLost > 0) Timeline++;
            if (seated) (root[0], Seq, viewSeq, Tick) = (frame["state"], seq, seq, tick);
            link.Established();
            link.Heartbeat.Ping();
            commands.Welcomed(c, from, refused);
            if (HoldsGreeting) (HoldsGreeting, heldGreeting) = (false, () => Announce(wasOpen, newerVersion, ticksLost, seated));
            else Announce(wasOpen, newerVersion, ticksLost, seated);
        }

        /// <summary>Raises the events of a greeting.</summary>
        void Announce(bool wasOpen, long? newerVersion, long ticksLost, bool seated)
        {
            if (wasOpen) dispatcher.Emit(OnClockRestart);
            else dispatcher.Emit(OnStatus, Status.Open, null);
            // These come before the view, which an outdated build may not be able to draw.
            if (newerVersion != null) dispatcher.Emit(OnOutdated, newerVersion.Value);
            if (ticksLost > 0) dispatcher.Emit(OnRollback, ticksLost);
            dispatcher.Emit(OnPresence, Players);
            if (seated) dispatcher.Emit(OnState, State);
        }

        /// <summary>Gives the game's version if it is newer than any known.</summary>
        long? ReadRules(JsonValue frame)
        {
            TickRate = (double)frame["tickRate"];
            PatchRate = frame["patchRate"].OptionalDouble ?? TickRate;
            rewinds = !frame["rewind"].IsNull;
            var version = frame["gameVersion"].OptionalLong;
            return version > (knownVersion ??= version) ? knownVersion = version : null;
        }

        void ChangeRules(JsonValue frame)
        {
            var oldRate = TickRate;
            var newerVersion = ReadRules(frame);
            if (TickRate != oldRate)
            {
                clock.ChangeRate(oldRate, TickRate, Now);
                Ticking &= TickRate > 0;
                dispatcher.Emit(OnClockRestart);
            }
            if (newerVersion != null) dispatcher.Emit(OnOutdated, newerVersion.Value);
            dispatcher.Emit(OnRules);
        }

        bool ReadClock(JsonValue frame)
        {
            Ticking = !frame["ms"].IsNull;
            return clock.Read((long)frame["tick"], frame["ms"].OptionalDouble, frame["epoch"].OptionalLong ?? 0, TickRate, Now);
        }

        void Show(long seq, long tick, long? from, long? c)
        {
            if (from != null && from != viewSeq)
            {
                link.Drop("missed_patch");
                return;
            }
            Advance(seq, tick);
            changes.Commit();
            viewSeq = seq;
            if (c != null) commands.Shown(c.Value);
            if (commands.All.Count == 0) link.Heartbeat.Answered();
            dispatcher.Emit(OnState, State);
        }

        void Advance(long seq, long tick)
        {
            if (tick > Tick && !State.IsNull) Ticking = true;
            clock.Reached(tick, TickRate, Now);
            (Seq, Tick) = (seq, tick);
        }

        static List<Seat> Seats(JsonValue seats) => seats.Expect(JsonKind.Array).Items.Select(seat => new Seat(seat)).ToList();

        List<Seat> ChangeSeats(JsonValue frame)
        {
            var gone = new HashSet<string>(frame["gone"].Items.Select(id => (string)id));
            var seats = Players.Where(seat => !gone.Contains(seat.Id)).Concat(frame["set"].Items.Select(seat => new Seat(seat)));
            // Groups keep the order in which their ids first came.
            return seats.GroupBy(seat => seat.Id).Select(same => same.Last()).ToList();
        }
    }
}
