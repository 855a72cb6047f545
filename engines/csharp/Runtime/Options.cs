#nullable enable
namespace Tickshard
{
    /// <summary>The options of anything that keeps a connection to the server.</summary>
    public class ConnectionOptions
    {
        /// <summary>Who plays. The default is a new guest, who lasts as long as these options.</summary>
        public Token Token { get; set; } = new Guest();
        /// <summary>Between pings.</summary>
        public double PingIntervalMs { get; set; } = 25_000;
        /// <summary>How long the server may stay silent when an answer is due.</summary>
        public double TimeoutMs { get; set; } = 10_000;
        /// <summary>The clock, sockets and HTTP to use.</summary>
        public Platform Platform { get; set; } = Platform.Default;
    }

    /// <summary>The options of a <see cref="RoomClient"/>.</summary>
    public sealed class RoomOptions : ConnectionOptions
    {
        /// <summary>False closes at the first loss.</summary>
        public bool Reconnect { get; set; } = true;
        /// <summary>False asks for JSON patches, which are easier to read in a capture.</summary>
        public bool Binary { get; set; } = true;
        /// <summary>Watch without a seat.</summary>
        public bool Spectate { get; set; }
        /// <summary>The game's version that this build was written for. The default is the first that the client meets.</summary>
        public long? GameVersion { get; set; }
        /// <summary>How long a command waits for a connection. 0 turns off waiting and resending.</summary>
        public double KeepCommandsMs { get; set; } = 10_000;

        internal RoomOptions For(ConnectionOptions player)
        {
            var copy = (RoomOptions)MemberwiseClone();
            (copy.Token, copy.Platform) = (player.Token, player.Platform);
            return copy;
        }
    }
}
