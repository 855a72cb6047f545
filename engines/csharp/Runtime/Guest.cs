#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>A player with no account, whose token comes from the server and is renewed there. Use one for all of a player's clients.</summary>
    public sealed class Guest : Token
    {
        /// <summary>A token is renewed at least this often, so that a guest lasts from their last visit, whatever the device's date.</summary>
        const long RenewAfterMs = 24 * 3600 * 1000;

        readonly Func<string?> load;
        readonly Action<string> save;
        /// <summary>Two clients that ask at once must not make two guests.</summary>
        readonly SemaphoreSlim turn = new SemaphoreSlim(1);
        /// <summary>By the server's address.</summary>
        Dictionary<string, Pass>? passes;

        /// <summary>A new guest, who lasts as long as this object.</summary>
        public Guest() : this(() => null, _ => { }) { }

        /// <summary>A guest who is kept in this file, and so is the same player at the next launch.</summary>
        public Guest(string path) : this(() => File.Exists(path) ? File.ReadAllText(path) : null, text => Replace(path, text)) { }

        /// <summary>A guest who is kept as one string, in a place such as Unity's `PlayerPrefs`.</summary>
        public Guest(Func<string?> load, Action<string> save) => (this.load, this.save) = (load, save);

        static long UnixNow => DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();

        internal override async Task<string> For(TokenRequest request)
        {
            await turn.WaitAsync();
            try
            {
                passes ??= Load(request.Platform);
                passes.TryGetValue(request.Server.AbsoluteUri, out var old);
                if (old != null && !request.InDoubt && UnixNow < old.RenewAt && Math.Abs(UnixNow - old.ReceivedAt) < RenewAfterMs) return old.Token;
                var pass = passes[request.Server.AbsoluteUri] = await Fetch(request, old);
                Save(request.Platform);
                return pass.Token;
            }
            finally
            {
                turn.Release();
            }
        }

        static async Task<Pass> Fetch(TokenRequest request, Pass? old)
        {
            var endpoint = new Uri(request.Server, "api/accounts/guest");
            var (status, body) = await request.Platform.Ask("POST", endpoint, body: old == null ? null : new { token = old.Token });
            if (body["token"].Text is { } token) return new Pass { Token = token, RenewAt = (long)body["renewAt"], ReceivedAt = UnixNow };
            var reason = body["error"].Text;
            // An outage, a rate limit or a proxy's refusal must not cost players their identity.
            if (old != null) return status == 400 && reason == "invalid_token" ? await Fetch(request, null) : old;
            if (reason == "not_enabled") throw new Refusal("guests_off", body["message"].Text);
            var problem = $"{endpoint} gave no guest token, but HTTP {status}";
            throw reason == "bad_address" ? new Refusal(reason, problem) : new Refusal("token_failed", problem, lasting: false);
        }

        /// <summary>Storage that fails is reported, and the game goes on with a guest who does not last.</summary>
        Dictionary<string, Pass> Load(Platform platform)
        {
            try
            {
                if (load() is { Length: > 0 } text) return JsonValue.Parse(text).Expect(JsonKind.Object).As<Dictionary<string, Pass>>();
            }
            catch (Exception error)
            {
                platform.Report(new IOException("tickshard: the saved guest could not be read", error));
            }
            return new Dictionary<string, Pass>();
        }

        void Save(Platform platform)
        {
            try
            {
                save(JsonValue.From(passes).ToString());
            }
            catch (Exception error)
            {
                platform.Report(new IOException("tickshard: the guest could not be saved", error));
            }
        }

        /// <summary>A crash while writing leaves the old file whole.</summary>
        static void Replace(string path, string text)
        {
            Directory.CreateDirectory(Path.GetDirectoryName(Path.GetFullPath(path))!);
            File.WriteAllText($"{path}.new", text);
            if (File.Exists(path)) File.Replace($"{path}.new", path, null);
            else File.Move($"{path}.new", path);
        }

        sealed class Pass
        {
            public string Token = "";
            public long RenewAt, ReceivedAt;
        }
    }
}
