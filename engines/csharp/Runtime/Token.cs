#nullable enable
using System;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>Says who the player is: a join token as a string, a function that gives one, or a <see cref="Guest"/>.</summary>
    public abstract class Token
    {
        /// <summary>A join token that is used for every attempt.</summary>
        public static implicit operator Token(string token) => new Given(_ => Task.FromResult(token), canChange: false);

        /// <summary>A function of the room id, which is asked before every attempt. The id is empty while finding a game.</summary>
        public static Token From(Func<string, Task<string>> source) => new Given(source, canChange: true);

        internal virtual bool CanChange => true;

        internal abstract Task<string> For(TokenRequest request);

        /// <summary>Whether a task of `For` has completed. A client asks in each `Poll`, which lends the token the game's thread.</summary>
        internal virtual bool HasGiven(Task<string> asked) => asked.IsCompleted;

        sealed class Given : Token
        {
            readonly Func<string, Task<string>> source;

            public Given(Func<string, Task<string>> source, bool canChange) => (this.source, CanChange) = (source, canChange);

            internal override bool CanChange { get; }

            internal override async Task<string> For(TokenRequest request) => await source(request.RoomId);
        }
    }

    /// <summary>What a token is wanted for.</summary>
    sealed class TokenRequest
    {
        /// <summary>The address that `api/`, `queues/` and `rooms/` are under.</summary>
        public readonly Uri Server;
        public readonly string RoomId;
        /// <summary>The token may be why the last attempt failed.</summary>
        public readonly bool InDoubt;
        public readonly Platform Platform;

        public TokenRequest(Uri server, string roomId, bool inDoubt, Platform platform) =>
            (Server, RoomId, InDoubt, Platform) = (server, roomId, inDoubt, platform);
    }
}
