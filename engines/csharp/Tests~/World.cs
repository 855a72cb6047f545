using System.Text;
using System.Text.RegularExpressions;

/// <summary>Virtual time, and a network whose far end a script plays.</summary>
class World : Platform, ISocket
{
    public readonly List<string> Entries = new();
    public readonly Queue<SocketEvent> Events = new();
    public readonly List<Exception> Reports = new();
    public int Time;
    JsonValue answer;

    public static List<string> Play(JsonValue steps)
    {
        var world = new World();
        var puppet = new Puppet(world, world.Note);
        foreach (var step in steps.Items)
        {
            for (; world.Time < (int)step[0]; puppet.Frame()) world.Time++;
            switch ((string)step[1])
            {
                case "pause": world.Time += (int)step[2]; break;
                case "open": world.Events.Enqueue(new(SocketEventKind.Open)); break;
                case "text":
                    foreach (var text in step.Items.Skip(2)) world.Say((string)text);
                    break;
                case "binary": world.Events.Enqueue(new(SocketEventKind.Binary, Convert.FromHexString((string)step[2]))); break;
                case "close":
                    world.Events.Enqueue(new(SocketEventKind.Close, Encoding.UTF8.GetBytes((string)step[3]), (int)step[2]));
                    world.answer = step[4];
                    break;
                default: puppet.Do(step.Items.Skip(1).ToArray()); break;
            }
            puppet.Frame();
        }
        foreach (var error in world.Reports.Where(error => error is not Refusal)) Console.Error.WriteLine(error);
        return world.Entries;
    }

    public void Note(params object?[] entry) => Entries.Add(JsonValue.From(entry.Prepend(Time)).ToString());

    public void Say(string text) => Events.Enqueue(new(SocketEventKind.Text, Encoding.UTF8.GetBytes(text)));

    public override double Now => Time;

    public override double Random() => 1;

    public override void Report(Exception error) => Reports.Add(error);

    public override ISocket Connect(Uri url)
    {
        var query = Regex.Replace(url.Query[1..], @"client=\w+", "client=NAME").Split('&').Order(StringComparer.Ordinal);
        Note("connect", $"{url.AbsolutePath}?{string.Join('&', query)}");
        Events.Clear();
        return this;
    }

    public override Task<(int Status, string Body)> Request(string method, Uri url, string? token, string? json) =>
        Task.FromResult((answer.IsNull ? 0 : (int)answer[0], answer[1].ToString()));

    public bool TryReceive(out SocketEvent received) => Events.TryDequeue(out received);

    public void Send(byte[] message, bool isText)
    {
        var text = Encoding.UTF8.GetString(message);
        if (isText) Note("text", text == "ping" ? text : JsonValue.Parse(text));
        else Note("binary", Convert.ToHexString(message).ToLowerInvariant());
    }

    public void Dispose() { }
}
