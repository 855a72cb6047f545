#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickshard
{
    /// <summary>The pings of one connection after another. Only an answer proves a link alive, since that needs both directions.</summary>
    sealed class Heartbeat
    {
        const int SamplesKept = 5;
        /// <summary>With fewer samples than this, the median cannot outvote a bad one.</summary>
        const int SamplesTrusted = 3;
        /// <summary>A round trip this long may have measured a pause of the game.</summary>
        const double SuspectMs = 500;
        /// <summary>The share of its time that an answer gets before a ping asks whether the link is alive.</summary>
        const double ShareBeforePing = 0.25;

        readonly ConnectionOptions options;
        readonly Action sendPing;
        readonly Queue<double> samples = new Queue<double>();
        readonly Queue<(double sentAt, double dueAt, Action<bool>? done)> pings = new Queue<(double, double, Action<bool>?)>();
        /// <summary>Null while there is no connection.</summary>
        double? regularAt;
        (double at, double timeoutMs)? pingForAnswer;

        public Heartbeat(ConnectionOptions options, Action sendPing) => (this.options, this.sendPing) = (options, sendPing);

        /// <summary>The median of the last few round trips, in milliseconds.</summary>
        public double? Rtt { get; private set; }

        double Now => options.Platform.Now;

        public void Start() => regularAt = Now + options.PingIntervalMs;

        public void Stop()
        {
            regularAt = null;
            Answered();
            while (pings.TryDequeue(out var ping)) ping.done?.Invoke(false);
        }

        /// <summary>Sends the pings that are due. False means that the link has been silent for too long.</summary>
        public bool Poll()
        {
            foreach (var ping in pings)
            {
                if (Now >= ping.dueAt) return false;
            }
            if (Now >= regularAt)
            {
                Start();
                Ping();
            }
            if (pingForAnswer is var (at, timeoutMs) && Now >= at)
            {
                Answered();
                Ping(null, timeoutMs);
            }
            return true;
        }

        public void Ping(Action<bool>? done = null, double? timeoutMs = null)
        {
            if (regularAt == null)
            {
                done?.Invoke(false);
                return;
            }
            pings.Enqueue((Now, Now + (timeoutMs ?? options.TimeoutMs), done));
            sendPing();
        }

        public void Pong()
        {
            if (!pings.TryDequeue(out var ping)) return;
            samples.Enqueue(Now - ping.sentAt);
            if (samples.Count > SamplesKept) samples.Dequeue();
            Rtt = samples.OrderBy(sample => sample).ElementAt((samples.Count - 1) / 2);
            if (Rtt > SuspectMs && samples.Count < SamplesTrusted) Ping();
            ping.done?.Invoke(true);
        }

        /// <summary>The link is silent unless `Answered` is called, or a pong comes, in time. A quick answer costs no ping.</summary>
        public void ExpectAnswer(double timeoutMs)
        {
            if (regularAt != null) pingForAnswer ??= (Now + timeoutMs * ShareBeforePing, timeoutMs * (1 - ShareBeforePing));
        }

        public void Answered() => pingForAnswer = null;
    }
}
