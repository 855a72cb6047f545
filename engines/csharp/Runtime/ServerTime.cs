#nullable enable
using System;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>Estimates the server's Unix time, whatever the device's clock says.</summary>
    sealed class ServerTime
    {
        /// <summary>A reading that may be further out than this, as after loading a level, is taken again.</summary>
        const double ToleranceMs = 1000;
        const int MaxRequests = 3;

        readonly Uri url;
        readonly Platform platform;
        /// <summary>From the platform's clock to the server's.</summary>
        double? offset;
        double doubtMs, askedAt;
        int requestsLeft;
        Task<(int Status, JsonValue Body)>? answer;

        public ServerTime(Uri server, Platform platform) => (url, this.platform) = (new Uri(server, "api/time"), platform);

        /// <summary>Takes the time from a greeting that has just arrived. The server read its clock at some moment after `since`.</summary>
        public void Read(double serverMs, double since) => (offset, doubtMs, requestsLeft) = (serverMs - platform.Now, platform.Now - since, MaxRequests);

        public double Now(double rtt)
        {
            if (offset == null) return DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
            if (doubtMs > ToleranceMs && answer == null && requestsLeft > 0)
                (askedAt, requestsLeft, answer) = (platform.Now, requestsLeft - 1, platform.Ask("GET", url));
            return platform.Now + offset.Value + Math.Min(rtt, doubtMs) / 2;
        }

        public void Poll()
        {
            if (answer is not { IsCompleted: true }) return;
            if (answer.IsCompletedSuccessfully && answer.Result.Body.Kind == JsonKind.Number && platform.Now - askedAt < doubtMs)
                (offset, doubtMs) = ((double)answer.Result.Body - platform.Now, platform.Now - askedAt);
            answer = null;
        }
    }
}
