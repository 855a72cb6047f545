#nullable enable
using System;
using System.Diagnostics;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>All that the library needs of the world. Override it where .NET's sockets are missing, as in WebGL, or to test with virtual time.</summary>
    public class Platform
    {
        /// <summary>The one that is used unless another is given.</summary>
        public static Platform Default { get; set; } = new Platform();

        static readonly Lazy<HttpClient> Http = new Lazy<HttpClient>(
            () => new HttpClient { Timeout = TimeSpan.FromSeconds(10), MaxResponseContentBufferSize = 16 << 20 });

        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly Random random = new Random(Guid.NewGuid().GetHashCode());

        /// <summary>Milliseconds on a clock that never goes back.</summary>
        public virtual double Now => clock.Elapsed.TotalMilliseconds;

        /// <summary>A number from 0 to 1, which spreads out retries.</summary>
        public virtual double Random()
        {
            lock (random) return random.NextDouble();
        }

        /// <summary>Starts to open a WebSocket. A failure is a close with the code 1006.</summary>
        public virtual ISocket Connect(Uri url) => new DotNetSocket(url);

        /// <summary>Makes an HTTP request, with a bearer token and a JSON body if they are given. The status is 0 if no answer comes.</summary>
        public virtual async Task<(int Status, string Body)> Request(string method, Uri url, string? token, string? json)
        {
            using var request = new HttpRequestMessage(new HttpMethod(method), url);
            if (token != null) request.Headers.Authorization = new AuthenticationHeaderValue("Bearer", token);
            if (json != null) request.Content = new StringContent(json, Encoding.UTF8, "application/json");
            try
            {
                using var response = await Http.Value.SendAsync(request).ConfigureAwait(false);
                return ((int)response.StatusCode, await response.Content.ReadAsStringAsync().ConfigureAwait(false));
            }
            catch (Exception error) when (error is HttpRequestException or OperationCanceledException)
            {
                return (0, "");
            }
        }

        /// <summary>Shows an exception of a listener, or a mistake that has closed a client.</summary>
        public virtual void Report(Exception error)
        {
#if UNITY_5_3_OR_NEWER
            UnityEngine.Debug.LogException(error);
#else
            Console.Error.WriteLine(error is Refusal ? error.Message : error.ToString());
#endif
        }

        /// <summary>A request to the HTTP address that a WebSocket address stands for. A body that is not JSON is null.</summary>
        internal async Task<(int Status, JsonValue Body)> Ask(string method, Uri url, string? token = null, JsonValue body = default)
        {
            var http = new Uri(url.Scheme.Replace("ws", "http") + url.AbsoluteUri.Substring(url.Scheme.Length));
            var (status, text) = await Request(method, http, token, body.IsNull ? null : body.ToString());
            try
            {
                return (status, JsonValue.Parse(text));
            }
            catch (FormatException)
            {
                return (status, default);
            }
        }
    }

    /// <summary>A WebSocket that is polled. It is used from one thread, and no method may block.</summary>
    public interface ISocket : IDisposable
    {
        /// <summary>Takes the next event, if there is one. Its bytes need only last until the next call.</summary>
        bool TryReceive(out SocketEvent received);

        /// <summary>Queues a message. Text is UTF-8. The socket may keep the array.</summary>
        void Send(byte[] message, bool isText);
    }

    /// <summary>What can happen to a WebSocket.</summary>
    public enum SocketEventKind
    {
        /// <summary>The handshake is done.</summary>
        Open,
        /// <summary>A text message has come.</summary>
        Text,
        /// <summary>A binary message has come.</summary>
        Binary,
        /// <summary>The connection or the attempt is over. This comes after every message.</summary>
        Close,
    }

    /// <summary>One thing that has happened to a WebSocket.</summary>
    public readonly struct SocketEvent
    {
        /// <summary>What happened.</summary>
        public readonly SocketEventKind Kind;
        /// <summary>The message, or the reason of a close. Text is UTF-8.</summary>
        public readonly ArraySegment<byte> Bytes;
        /// <summary>The code of a close.</summary>
        public readonly int Code;

        /// <summary>Makes an event.</summary>
        public SocketEvent(SocketEventKind kind, ArraySegment<byte> bytes = default, int code = 0) => (Kind, Bytes, Code) = (kind, bytes, code);

        /// <summary>The bytes as text.</summary>
        public string Text => Encoding.UTF8.GetString(Bytes.AsSpan());
    }
}
