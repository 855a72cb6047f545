#nullable enable
using System;

namespace Tickshard
{
    /// <summary>The player's own time, in ticks. The input stamped N is due when it reaches N. It never goes back.</summary>
    sealed class InputClock
    {
        /// <summary>The clock runs this much faster or slower while it is off its schedule.</summary>
        const double Slew = 0.2;
        /// <summary>Further behind its schedule than this, the clock jumps. Further ahead, it waits.</summary>
        const double FarMs = 250;

        /// <summary>The schedule that the room has asked for.</summary>
        public (long tick, double dueAt)? Pace;

        double tick, lastNow;

        public void Start(double tick, double now) => (this.tick, lastNow) = (tick, now);

        /// <summary>Gives the tick, with a fraction. The estimate is the tick to aim at while there is no pace.</summary>
        public double Advance(double now, double tickMs, double estimate)
        {
            var wanted = Pace is { } pace ? pace.tick + (now - pace.dueAt) / tickMs : estimate;
            var (elapsed, far) = ((now - lastNow) / tickMs, FarMs / tickMs);
            var gap = wanted - (tick + elapsed);
            lastNow = now;
            if (gap > far) return tick = wanted;
            if (gap < -far) return tick = Math.Max(tick, wanted + far);
            return tick += elapsed + Math.Max(-elapsed * Slew, Math.Min(gap, elapsed * Slew));
        }
    }
}
