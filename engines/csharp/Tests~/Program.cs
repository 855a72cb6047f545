// The tests in engines/tests run this program, and judge what it prints.
using System.Collections.Concurrent;
using System.Globalization;
using System.Net.Sockets;

// A decimal comma and a dotless i must change nothing.
CultureInfo.DefaultThreadCurrentCulture = CultureInfo.CurrentCulture = new CultureInfo("tr-TR");

switch (args)
{
    case ["play", .. var files]:
        foreach (var file in files) Console.WriteLine($"[{string.Join(',', World.Play(JsonValue.Parse(File.ReadAllText(file))["steps"]))}]");
        break;
    case ["live", var port]:
        Live(int.Parse(port));
        break;
    case ["check", var name]:
        typeof(Checks).GetMethod(name)!.CreateDelegate<Action>()();
        break;
    default:
        throw new ArgumentException("the first argument must be play, live or check");
}

// Takes steps from a loopback port, and sends back the log, as lines of JSON.
static void Live(int port)
{
    using var driver = new TcpClient("127.0.0.1", port) { NoDelay = true };
    var (input, output) = (new StreamReader(driver.GetStream()), new StreamWriter(driver.GetStream()) { AutoFlush = true });
    var steps = new ConcurrentQueue<string>();
    var reading = Task.Run(() =>
    {
        while (input.ReadLine() is { } line) steps.Enqueue(line);
    });
    var gameThread = Environment.CurrentManagedThreadId;
    var puppet = new Puppet(Platform.Default, entry =>
    {
        if (Environment.CurrentManagedThreadId != gameThread) Environment.FailFast($"{entry[0]} came on another thread");
        output.WriteLine(JsonValue.From(entry));
    });
    for (; !reading.IsCompleted; Thread.Sleep(8))
    {
        while (steps.TryDequeue(out var line)) puppet.Do(JsonValue.Parse(line).Items.ToArray());
        puppet.Frame();
    }
}
