/// <summary>A world whose HTTP answers come later and on another thread, as real ones do.</summary>
class SlowHttp : World
{
    public readonly List<string?> Bodies = new();
    /// <summary>The thread of each request and each report.</summary>
    public readonly List<int> Threads = new();
    readonly Queue<TaskCompletionSource<(int, string)>> unanswered = new();

    /// <summary>Answers the oldest request, and then gives the client a frame.</summary>
    public void Answer(int status, string body, Action poll)
    {
        var network = new Thread(() => unanswered.Dequeue().SetResult((status, body)));
        network.Start();
        network.Join();
        poll();
    }

    public override Task<(int Status, string Body)> Request(string method, Uri url, string? token, string? json)
    {
        Threads.Add(Environment.CurrentManagedThreadId);
        Bodies.Add(json);
        var answer = new TaskCompletionSource<(int, string)>();
        unanswered.Enqueue(answer);
        return answer.Task;
    }

    public override void Report(Exception error) => Threads.Add(Environment.CurrentManagedThreadId);
}
