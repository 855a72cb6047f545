#nullable enable
using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>Draws other players a little in the past, between two views the room really sent, so that jitter does not show.</summary>
    public sealed class BufferedInterpolator
    {
        /// <summary>A late room runs up to this many ticks before it sends. A longer gap means that nothing changed.</summary>
        const int CatchUpTicks = 5;
        /// <summary>Drawing that has got this far ahead goes back. Less than that, it waits for the room.</summary>
        const double LongestWaitMs = 500;

        readonly RoomClient room;
        readonly string[] fields;
        readonly HashSet<string> snaps = new HashSet<string>();
        Dictionary<string, Track> tracks = new Dictionary<string, Track>(), spare = new Dictionary<string, Track>();
        Lateness lateness;
        long? latestTick;
        int timeline;
        /// <summary>The ping that asks whether the room has come to rest at `latestTick`.</summary>
        Task<bool>? restPing;
        double drawnTick = double.NegativeInfinity;
        /// <summary>When tick 0 would have arrived: the clock of a client that is sent none.</summary>
        double tickZeroAt;

        /// <summary>Makes an interpolator of these numeric fields.</summary>
        public BufferedInterpolator(RoomClient room, params string[] fields) => (this.room, this.fields) = (room, fields);

        /// <summary>The margin on top of measured lateness and jitter. The default is one send and a tick.</summary>
        public double? DelayTicks { get; set; }
        /// <summary>How far to guess when views are late. The default is one send and two ticks.</summary>
        public double? MaxExtrapolationTicks { get; set; }
        /// <summary>A longer step is a teleport, and is not blended.</summary>
        public double SnapDistance { get; set; } = double.PositiveInfinity;
        /// <summary>The fields that are in radians, and turn the short way.</summary>
        public string[] Angles { get; set; } = Array.Empty<string>();

        /// <summary>How many ticks behind the room it draws.</summary>
        public double Delay => TicksIn(lateness.Mean + 2 * lateness.Jitter) + (DelayTicks ?? TicksPerSend + 1);

        double TicksPerSend => room.PatchRate > 0 ? Math.Ceiling(room.TickRate / room.PatchRate) : 1;
        double ServerTick => room.ServerTick() ?? TicksIn(room.Now - tickZeroAt);
        bool IsAtRest => restPing is { IsCompleted: true, Result: true };

        /// <summary>Records the room's current tick from an object of objects by id. Call it for each new view.</summary>
        public void Update(JsonValue valuesById)
        {
            var (tick, msPerTick) = (room.Tick, 1000 / (room.TickRate > 0 ? room.TickRate : 1));
            if (latestTick != null && (tick < latestTick || timeline != room.Timeline)) Clear();
            var stillUntil = tick - TicksPerSend;
            var rested = stillUntil - latestTick > (IsAtRest ? 0 : CatchUpTicks);
            if (tick != latestTick)
            {
                // The earliest view is the best clock. One that is very late shows that the simulation had stopped.
                var lateMs = room.Now - tick * msPerTick - tickZeroAt;
                if (latestTick == null || lateMs < 0 || lateMs > LongestWaitMs) tickZeroAt += lateMs;
                lateness.Add((ServerTick - tick) * msPerTick, room.Now);
                (latestTick, timeline, restPing) = (tick, room.Timeline, null);
            }
            if (drawnTick - (ServerTick - Delay) > TicksIn(LongestWaitMs)) drawnTick = double.NegativeInfinity;

            if (valuesById.Map is { } sources)
            {
                foreach (var (id, source) in sources)
                {
                    if (source.IsNull) continue;
                    var track = spare[id] = tracks.GetValueOrDefault(id) ?? new Track(fields.Length);
                    var replacedJump = track.Count > 0 && track[^1].Tick == tick && track.Pop().Jump;
                    var previous = track.Count > 0 ? track[^1] : null;
                    if (previous != null && rested) previous.Values.CopyTo(track.Push(stillUntil).Values, 0);
                    var sample = track.Push(tick);
                    for (var i = 0; i < fields.Length; i++) sample.Values[i] = source[fields[i]].Kind == JsonKind.Number ? (double)source[fields[i]] : double.NaN;
                    sample.Jump = snaps.Contains(id) || replacedJump || (previous != null && IsTeleport(previous, sample));
                }
            }
            (tracks, spare) = (spare, tracks);
            spare.Clear();
            snaps.Clear();
        }

        /// <summary>The values to draw, in the order of the fields, or null for an unknown id.</summary>
        public double[]? At(string id)
        {
            var values = new double[fields.Length];
            return TryAt(id, values) ? values : null;
        }

        /// <summary>The same as <see cref="At"/>, with no allocation.</summary>
        public bool TryAt(string id, Span<double> values)
        {
            if (!tracks.TryGetValue(id, out var track)) return false;
            var (tick, newest) = (DrawnTick(), track[^1]);
            if (room.Ticking) room.Drew(tick);
            var after = track.Count;
            while (after > 0 && track[after - 1].Tick > tick) after--;

            if (!room.Ticking) newest.Values.CopyTo(values);
            else if (after == 0) track[0].Values.CopyTo(values);
            else if (after < track.Count && track[after].Jump) track[after - 1].Values.CopyTo(values);
            else if (after < track.Count) Blend(track[after - 1], track[after], tick, values);
            else if (track.Count < 2 || newest.Jump || IsAtRest) newest.Values.CopyTo(values);
            else
            {
                // A room in which nothing moves is as silent as a stalled link, and a guess held then would stay wrong
                // for good. A pong with no view ahead of it tells them apart.
                restPing ??= room.Ping();
                Blend(track[^2], newest, Math.Min(tick, newest.Tick + (MaxExtrapolationTicks ?? TicksPerSend + 2)), values);
            }
            return true;
        }

        /// <summary>The tick being drawn, with a fraction. It goes back only after a stall or a rollback.</summary>
        public double DrawnTick() => room.Ticking && latestTick != null ? drawnTick = Math.Max(drawnTick, ServerTick - Delay) : room.Tick;

        /// <summary>Makes the next update of this id a teleport.</summary>
        public void Snap(string id) => snaps.Add(id);

        /// <summary>Forgets everything.</summary>
        public void Clear()
        {
            tracks.Clear();
            snaps.Clear();
            (latestTick, restPing, lateness, drawnTick) = (null, null, default, double.NegativeInfinity);
        }

        double TicksIn(double ms) => ms * room.TickRate / 1000;

        bool IsAngle(int field) => Array.IndexOf(Angles, fields[field]) >= 0;

        bool IsTeleport(Sample from, Sample to)
        {
            var squares = 0.0;
            for (var i = 0; i < fields.Length; i++) squares += IsAngle(i) ? 0 : Math.Pow(to.Values[i] - from.Values[i], 2);
            return Math.Sqrt(squares) > SnapDistance;
        }

        void Blend(Sample from, Sample to, double tick, Span<double> values)
        {
            var progress = (tick - from.Tick) / (to.Tick - from.Tick);
            for (var i = 0; i < fields.Length; i++)
            {
                var step = to.Values[i] - from.Values[i];
                if (IsAngle(i)) step -= 2 * Math.PI * Math.Floor(step / (2 * Math.PI) + 0.5);
                values[i] = from.Values[i] + step * progress;
            }
        }

        sealed class Sample
        {
            public readonly double[] Values;
            public double Tick;
            public bool Jump;

            public Sample(int fields) => Values = new double[fields];
        }

        /// <summary>One id's latest samples, oldest first. A full track reuses its oldest.</summary>
        sealed class Track
        {
            readonly Sample?[] ring = new Sample?[64];
            readonly int fields;
            int first;

            public Track(int fields) => this.fields = fields;

            public int Count { get; private set; }

            public Sample this[int index] => ring[(first + index) % ring.Length] ??= new Sample(fields);

            public Sample Pop() => this[--Count];

            public Sample Push(double tick)
            {
                if (Count < ring.Length) Count++;
                else first = (first + 1) % ring.Length;
                (this[^1].Tick, this[^1].Jump) = (tick, false);
                return this[^1];
            }
        }
    }
}
