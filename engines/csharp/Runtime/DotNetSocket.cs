#nullable enable
using System;
using System.Buffers;
using System.Collections.Concurrent;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Tickshard
{
    /// <summary>.NET's WebSocket, which works on the thread pool, behind two queues.</summary>
    sealed class DotNetSocket : ISocket
    {
        const int MaxMessageBytes = 64 << 20;
        /// <summary>A game that stops polling is not read past this many messages, and the server sees a slow reader.</summary>
        const int MaxUnread = 4096;
        const int FirstBufferBytes = 4096;
        const int CloseTimeoutMs = 1000;

        readonly ClientWebSocket socket = new ClientWebSocket();
        readonly ConcurrentQueue<SocketEvent> events = new ConcurrentQueue<SocketEvent>();
        readonly SemaphoreSlim space = new SemaphoreSlim(MaxUnread);
        readonly CancellationTokenSource ended = new CancellationTokenSource();
        Task lastSend = Task.CompletedTask;
        /// <summary>The pooled buffer of the message that was taken last.</summary>
        byte[]? lent;

        public DotNetSocket(Uri url) => Task.Run(() => Receive(url));

        public bool TryReceive(out SocketEvent received)
        {
            if (lent != null) ArrayPool<byte>.Shared.Return(lent);
            lent = null;
            if (!events.TryDequeue(out received)) return false;
            if (received.Kind is SocketEventKind.Text or SocketEventKind.Binary)
            {
                lent = received.Bytes.Array;
                space.Release();
            }
            return true;
        }

        public void Send(byte[] message, bool isText) =>
            AfterLastSend(() => socket.SendAsync(message, isText ? WebSocketMessageType.Text : WebSocketMessageType.Binary, true, CancellationToken.None));

        public void Dispose()
        {
            AfterLastSend(() => socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", CancellationToken.None));
            ended.CancelAfter(socket.State == WebSocketState.Open ? CloseTimeoutMs : 0);
        }

        /// <summary>A WebSocket allows one send at a time.</summary>
        void AfterLastSend(Func<Task> send) => lastSend = After(lastSend, send);

        async Task After(Task earlier, Func<Task> send)
        {
            await earlier.ConfigureAwait(false);
            try
            {
                if (socket.State == WebSocketState.Open) await send().ConfigureAwait(false);
            }
            catch (Exception)
            {
                // The receiving side meets the same failure, and reports it.
            }
        }

        async Task Receive(Uri url)
        {
            try
            {
                using var abort = ended.Token.Register(socket.Abort);
                await socket.ConnectAsync(url, ended.Token).ConfigureAwait(false);
                events.Enqueue(new SocketEvent(SocketEventKind.Open));
                var (buffer, length) = (ArrayPool<byte>.Shared.Rent(FirstBufferBytes), 0);
                while (length < MaxMessageBytes)
                {
                    if (length == buffer.Length) Array.Resize(ref buffer, 2 * length);
                    var part = await socket.ReceiveAsync(buffer.AsMemory(length), CancellationToken.None).ConfigureAwait(false);
                    if (part.MessageType == WebSocketMessageType.Close) break;
                    length += part.Count;
                    if (!part.EndOfMessage) continue;
                    await space.WaitAsync(ended.Token).ConfigureAwait(false);
                    var kind = part.MessageType == WebSocketMessageType.Text ? SocketEventKind.Text : SocketEventKind.Binary;
                    events.Enqueue(new SocketEvent(kind, new ArraySegment<byte>(buffer, 0, length)));
                    (buffer, length) = (ArrayPool<byte>.Shared.Rent(FirstBufferBytes), 0);
                }
            }
            catch (Exception)
            {
                // Each runtime has exceptions of its own for a lost connection. All of them are the close below.
            }
            var reason = Encoding.UTF8.GetBytes(socket.CloseStatusDescription ?? "");
            events.Enqueue(new SocketEvent(SocketEventKind.Close, reason, (int?)socket.CloseStatus ?? CloseCause.Abnormal));
            socket.Dispose();
        }
    }
}
