#nullable enable
using System;

namespace Tickshard
{
    // What `Inputs` and `BufferedInterpolator` need of a room.
    public sealed partial class RoomClient
    {
        /// <summary>What was drawn longer ago than this is no longer taken to be on the screen.</summary>
        const double DrawnForMs = 1000;

        bool rewinds;
        (double tick, double at, int timeline)? drawn;

        internal event Action? OnPolled;
        internal event Action? OnClockRestart;
        /// <summary>The input with this stamp should have been sent so many milliseconds earlier.</summary>
        internal event Action<long, double>? OnPace;

        /// <summary>This connection's, in a game with inputs.</summary>
        internal InputEncoder? InputEncoder { get; private set; }

        /// <summary>The tick on the screen, which goes with each command and input; null if the game does not rewind.</summary>
        public double? SeenTick =>
            !rewinds ? (double?)null : drawn is var (tick, at, timeline) && timeline == Timeline && Now - at < DrawnForMs ? tick : Tick;

        /// <summary>Notes the tick that the game has drawn others at. <see cref="BufferedInterpolator"/> calls this.</summary>
        public void Drew(double tick) => drawn = (tick, Now, Timeline);

        internal void SendInput(long tick, JsonValue[] input, double? seenTick)
        {
            if (InputEncoder == null || tick <= InputEncoder.LastTick) return;
            link.Send(InputEncoder.Encode(tick, input, seenTick));
            // A player who acts and sees nothing happen may have a dead link.
            if (!input.AsSpan().SequenceEqual(InputEncoder.Neutral)) link.Heartbeat.ExpectAnswer(options.TimeoutMs);
        }
    }
}
