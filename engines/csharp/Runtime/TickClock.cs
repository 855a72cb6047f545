#nullable enable
using System;
using System.Collections.Generic;

namespace Tickshard
{
    /// <summary>Estimates the room's tick. A reading can arrive late but never early, so the earliest of the last few is the best.</summary>
    sealed class TickClock
    {
        /// <summary>At one every 5 s, a lasting change of latency is followed within 20 s.</summary>
        const int ReadingsKept = 4;
        /// <summary>Readings that arrive this close together, as after a pause, count as one.</summary>
        const double BurstMs = 1000;

        /// <summary>When tick 0 would have arrived, by each recent reading of this epoch.</summary>
        readonly List<double> tickZeroAt = new List<double>();
        double lastReadingAt;
        double? stoppedAt;
        long? epoch;

        /// <summary>Says whether the clock has stopped or started afresh.</summary>
        public bool Read(double tick, double? ms, long? newEpoch, double tickRate, double now)
        {
            var stopped = ms == null || tickRate == 0;
            var restarted = stopped || newEpoch != epoch || tickZeroAt.Count == 0;
            if (restarted) tickZeroAt.Clear();
            (stoppedAt, epoch) = (stopped ? tick : (double?)null, newEpoch);
            if (stopped) return true;
            if (tickZeroAt.Count == 0 || now - lastReadingAt >= BurstMs)
            {
                if (tickZeroAt.Count == ReadingsKept) tickZeroAt.RemoveAt(0);
                tickZeroAt.Add(double.PositiveInfinity);
                lastReadingAt = now;
            }
            Reached(tick + ms!.Value * tickRate / 1000, tickRate, now);
            return restarted;
        }

        /// <summary>Carries on from the present tick at another rate, until the next reading.</summary>
        public void ChangeRate(double oldRate, double tickRate, double now)
        {
            if (tickZeroAt.Count == 0) return;
            var tick = TickAt(now, oldRate, 0)!.Value;
            tickZeroAt.Clear();
            Read(tick, 0, null, tickRate, now);
        }

        /// <summary>The room is at this tick or past it. Views say so, and mend a late reading before the next one comes.</summary>
        public void Reached(double tick, double tickRate, double now)
        {
            if (tickZeroAt.Count > 0) tickZeroAt[^1] = Math.Min(tickZeroAt[^1], now - tick * 1000 / tickRate);
        }

        public double? TickAt(double now, double tickRate, double rtt)
        {
            if (tickZeroAt.Count == 0) return stoppedAt;
            var earliest = double.PositiveInfinity;
            foreach (var at in tickZeroAt) earliest = Math.Min(earliest, at);
            return (now - earliest + rtt / 2) * tickRate / 1000;
        }
    }
}
