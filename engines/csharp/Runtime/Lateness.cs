#nullable enable
using System;

namespace Tickshard
{
    /// <summary>How late a room's views arrive, and how much that varies, in milliseconds.</summary>
    struct Lateness
    {
        /// <summary>A view this much later or earlier than usual says nothing about jitter.</summary>
        const double OutlierMs = 500;
        /// <summary>Views that stay that late for this long show a lasting change.</summary>
        const double LastingMs = 500;

        public double Mean, Jitter;
        bool measured;
        /// <summary>When the present run of very late views began.</summary>
        double? lateSince;

        public void Add(double sample, double now)
        {
            var deviation = sample - Mean;
            // The views that waited during a pause arrive all at once, and so are left out.
            if (measured && deviation > OutlierMs && now - (lateSince ??= now) < LastingMs) return;
            lateSince = null;
            if (measured && Math.Abs(deviation) <= OutlierMs) (Jitter, Mean) = (Jitter + (Math.Abs(deviation) - Jitter) / 4, Mean + deviation / 8);
            else (measured, Mean) = (true, sample);
        }
    }
}
