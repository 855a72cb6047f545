#nullable enable
using System;
using System.Text.RegularExpressions;

namespace Tickshard
{
    /// <summary>Where a client's connection stands.</summary>
    public enum Status
    {
        /// <summary>It has no connection, and is getting one.</summary>
        Connecting,
        /// <summary>The server has let it in.</summary>
        Open,
        /// <summary>It will never connect again.</summary>
        Closed,
    }

    /// <summary>Why a connection ended.</summary>
    public sealed class CloseCause
    {
        internal const int Normal = 1000, Abnormal = 1006, TooLarge = 1009, Restart = 1012, Removed = 4003, Moved = 4004;

        internal CloseCause(int code, string reason, Exception? error = null) => (Code, Reason, Error) = (code, reason, error);

        /// <summary>The close code. It is 1006 if the server sent none.</summary>
        public int Code { get; }
        /// <summary>A word such as `room_full` or `timeout`. It is empty for a failure of the network.</summary>
        public string Reason { get; }
        /// <summary>What went wrong, if more is known.</summary>
        public Exception? Error { get; }

        internal bool IsFinal => Code >= 4000 && Code < 4100;
        internal bool IsMove => Code == Moved && Reason != "";
        /// <summary>Whether the same attempt would be refused again.</summary>
        internal bool IsLasting => Error is Refusal { Lasting: true };
        internal bool IsAboutToken => IsLasting && Reason.StartsWith("token_", StringComparison.Ordinal);

        /// <inheritdoc/>
        public override string ToString() => $"{Code} {Reason}";
    }

    /// <summary>Why a command or a leave failed.</summary>
    public sealed class CommandRejected : Exception
    {
        internal CommandRejected(string reason) : base($"the command was rejected: {reason}") => Reason = reason;

        /// <summary>The room's own; `not_connected` (never sent); `disconnected` (sent, but its fate is unknown); or `too_many_commands`.</summary>
        public string Reason { get; }
    }

    /// <summary>Why the server would not let a client in, or would not do what it asked.</summary>
    public sealed class Refusal : Exception
    {
        internal Refusal(string reason, string? message, bool lasting = true) : base($"tickshard: {message ?? "refused"} ({reason})") =>
            (Reason, Lasting) = (reason, lasting);

        /// <summary>A fixed word, such as `token_expired`.</summary>
        public string Reason { get; }

        internal bool Lasting { get; }

        /// <summary>Reads why an upgrade failed. Only the server's own words count: a proxy may answer 404 for as long as a deploy takes.</summary>
        internal static Refusal? Of((int Status, JsonValue Body) answer)
        {
            var reason = answer.Body["error"].Text ?? "";
            var known = Regex.IsMatch(reason, "^(token_|invalid_|no_such_|(bad_address|banned|not_enabled|demos_off|origin_not_allowed|unavailable)$)");
            return known ? new Refusal(reason, answer.Body["message"].Text, answer.Status != 429 && answer.Status < 500) : null;
        }
    }
}
