#nullable enable
using System;

namespace Tickshard
{
    /// <summary>A guest's token for one server.</summary>
    sealed class Pass
    {
        /// <summary>A token is renewed at least this often, so that a guest lasts from their last visit, whatever the device's date.</summary>
        const long RenewAfterMs = 24 * 3600 * 1000;

        public readonly string Token;
        readonly long renewAt, receivedAt;

        Pass(JsonValue json, long receivedAt) => (Token, renewAt, this.receivedAt) = ((string)json["token"], (long)json["renewAt"], receivedAt);

        public bool IsFresh => UnixNow < renewAt && Math.Abs(UnixNow - receivedAt) < RenewAfterMs;

        static long UnixNow => DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();

        public static Pass FromAnswer(JsonValue answer) => new Pass(answer, UnixNow);

        public static Pass FromJson(JsonValue saved) => new Pass(saved, (long)saved["receivedAt"]);

        public JsonValue ToJson() => JsonValue.Object(("token", Token), ("renewAt", renewAt), ("receivedAt", receivedAt));
    }
}
