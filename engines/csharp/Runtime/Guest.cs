#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>A player with no account, whose token comes from the server and is renewed there. Use one for all of a player's clients.</summary>
    public sealed class Guest : Token
    {
        readonly Func<string?> load;
        readonly Action<string> save;
        /// <summary>By the server's address. Clients that ask at once share one, so that they do not make two guests.</summary>
        readonly Dictionary<string, Renewal> renewals = new Dictionary<string, Renewal>();
        /// <summary>By the server's address.</summary>
        Dictionary<string, Pass>? passes;

        /// <summary>A new guest, who lasts as long as this object.</summary>
        public Guest() : this(() => null, _ => { }) { }

        /// <summary>A guest who is kept in this file, and so is the same player at the next launch.</summary>
        public Guest(string path) : this(() => File.Exists(path) ? File.ReadAllText(path) : null, text => Replace(path, text)) { }

        /// <summary>A guest who is kept as one string, in a place such as Unity's `PlayerPrefs`. Both functions are called on the game's thread.</summary>
        public Guest(Func<string?> load, Action<string> save) => (this.load, this.save) = (load, save);

        internal override Task<string> For(TokenRequest request)
        {
            // Clients that share a guest may each have a thread of their own.
            lock (renewals)
            {
                passes ??= Load(request.Platform);
                passes.TryGetValue(request.Server.AbsoluteUri, out var old);
                if (renewals.TryGetValue(request.Server.AbsoluteUri, out var underWay)) return underWay.Outcome.Task;
                if (old != null && !request.InDoubt && old.IsFresh) return Task.FromResult(old.Token);
                return (renewals[request.Server.AbsoluteUri] = new Renewal(request, old)).Outcome.Task;
            }
        }

        // An answer is polled for, because an await would go on, and save, on the thread pool.
        internal override bool HasGiven(Task<string> asked)
        {
            lock (renewals)
            {
                if (renewals.Values.FirstOrDefault(one => one.Outcome.Task == asked) is { } renewal) Advance(renewal);
                return asked.IsCompleted;
            }
        }

        void Advance(Renewal renewal)
        {
            var server = renewal.Request.Server.AbsoluteUri;
            try
            {
                if (renewal.Poll() is not { } pass) return;
                passes![server] = pass;
                renewal.Outcome.SetResult(pass.Token);
            }
            catch (Exception error)
            {
                renewal.Outcome.SetException(error);
            }
            renewals.Remove(server);
            if (renewal.Outcome.Task.IsCompletedSuccessfully) Save(renewal.Request.Platform);
        }

        /// <summary>Storage that fails is reported, and the game goes on with a guest who does not last.</summary>
        Dictionary<string, Pass> Load(Platform platform)
        {
            try
            {
                if (load() is { Length: > 0 } text)
                    return JsonValue.Parse(text).Expect(JsonKind.Object).Fields.ToDictionary(saved => saved.Key, saved => Pass.FromJson(saved.Value));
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
                save(new JsonValue(passes!.ToDictionary(kept => kept.Key, kept => kept.Value.ToJson())).ToString());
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
    }
}
