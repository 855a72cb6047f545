#nullable enable
using System;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>Asks the server for a guest's next pass, or for a new guest if there is no old pass that it accepts.</summary>
    sealed class Renewal
    {
        public readonly TokenRequest Request;
        public readonly TaskCompletionSource<string> Outcome = new TaskCompletionSource<string>();

        Pass? old;
        Task<(int Status, JsonValue Body)> answer;

        public Renewal(TokenRequest request, Pass? old)
        {
            (Request, this.old) = (request, old);
            answer = Ask();
        }

        Uri Endpoint => new Uri(Request.Server, "api/accounts/guest");

        /// <summary>Gives the pass, or null while it waits. It throws if there will be none.</summary>
        public Pass? Poll()
        {
            if (!answer.IsCompleted) return null;
            var (status, body) = answer.GetAwaiter().GetResult();
            if (body["token"].Text != null) return Pass.FromAnswer(body);
            var reason = body["error"].Text;
            if (old != null)
            {
                // An outage, a rate limit or a proxy's refusal must not cost players their identity.
                if (status != 400 || reason != "invalid_token") return old;
                old = null;
                answer = Ask();
                return null;
            }
            if (reason == "not_enabled") throw new Refusal("guests_off", body["message"].Text);
            var problem = $"{Endpoint} gave no guest token, but HTTP {status}";
            throw reason == "bad_address" ? new Refusal(reason, problem) : new Refusal("token_failed", problem, lasting: false);
        }

        Task<(int Status, JsonValue Body)> Ask() =>
            Request.Platform.Ask("POST", Endpoint, body: old == null ? default : JsonValue.Object(("token", old.Token)));
    }
}
