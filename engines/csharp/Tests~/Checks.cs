using System.Collections;
using System.Numerics;
using System.Reflection;
using System.Reflection.Emit;

/// <summary>What only the C# client has. A failure is an exception.</summary>
static class Checks
{
    enum Phase { Lobby, InPlay }

    record struct Point(float X, float Y);

    class View
    {
        public Dictionary<ulong, Point> Dots { get; set; } = new();
        public List<string?> Names { get; set; } = new();
        public int[] Scores { get; set; } = [];
        public Phase Phase { get; set; }
        public long BigId { get; set; }
        public int? HitPoints { get; private set; }
        public int Untouched { get; set; } = 7;
    }

    public static void ViewsAreReadIntoClasses()
    {
        var view = JsonValue.Parse("""
            {"dots":{"18446744073709551615":{"x":1.5,"y":2}},"names":["I",null],"scores":[1,2],"phase":"in_play",
             "bigId":"9007199254740993","hit_points":3,"unknown":{}}
            """).As<View>();
        Same(new Point(1.5f, 2), view.Dots[ulong.MaxValue]);
        Same("I,|1,2", $"{string.Join(',', view.Names)}|{string.Join(',', view.Scores)}");
        Same((Phase.InPlay, 9007199254740993, (int?)3, 7), (view.Phase, view.BigId, view.HitPoints, view.Untouched));
        Fails("bigId: ", () => JsonValue.Parse("""{"bigId":9007199254740994}""").As<View>());
        Fails("scores: 1.5 is not a whole number", () => JsonValue.Parse("""{"scores":[1.5]}""").As<View>());
        Fails("invalid JSON", () => JsonValue.Parse(new string('[', 100_000)));
    }

    public static void CommandsAreWrittenFromClasses()
    {
        var command = new { Type = Phase.InPlay, snake_case = 3.0, At = new Vector2(0.1f, -2), Not = double.NaN, Id = 1L << 53 };
        Same("""{"type":"inPlay","snake_case":3,"at":{"x":0.1,"y":-2},"not":null,"id":9007199254740992}""", JsonValue.From(command).ToString());
        Fails("send it as a string", () => JsonValue.From((1L << 53) + 1));
        var loop = new List<object>();
        loop.Add(loop);
        Fails("contains itself", () => JsonValue.From(loop));
    }

    public static void AnAnonymousCommandNeedsNoGetters()
    {
        // A copy of an anonymous type with only its fields, as a build that strips code leaves it.
        const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Instance;
        var whole = new { cell = 4 }.GetType();
        var field = whole.GetFields(Private).Single().Name;
        var copy = AssemblyBuilder.DefineDynamicAssembly(new("Stripped"), AssemblyBuilderAccess.Run).DefineDynamicModule("Stripped").DefineType(whole.Name);
        copy.DefineField(field, typeof(int), FieldAttributes.Private);
        var command = Activator.CreateInstance(copy.CreateType())!;
        command.GetType().GetField(field, Private)!.SetValue(command, 4);
        Same("""{"cell":4}""", JsonValue.From(command).ToString());
    }

    public static void AListenerThatThrowsHarmsNothing()
    {
        var (world, room) = Join("{}");
        var heard = 0;
        room.OnMessage += _ => throw new InvalidOperationException();
        room.OnMessage += _ => heard++;
        world.Say("""{"t":"msg","d":1}""");
        room.Poll();
        Same((1, 1, Status.Open), (heard, world.Reports.Count, room.Status));
    }

    public static void ASteadyPatchAllocatesNothing()
    {
        var (world, room) = Join("""{"dots":{"ann":{"x":200,"y":200},"bob":{"x":10.5,"y":7}},"round":1}""");
        var dots = new BufferedInterpolator(room, "x", "y");
        room.OnState += view => dots.Update(view["dots"]);
        // The example in docs/patches.md, and then its steps again and again.
        var first = Convert.FromHexString("b2040101060004646f74730505726f756e640103616e6e0403626f620201780301790e01000e020215020203545309010a");
        var again = Convert.FromHexString("b20001010e01000e020215020203545309010a");
        var (drawn, before) = (new double[2], 0L);
        for (byte tick = 1; tick <= 120; tick++)
        {
            // By now each track of the interpolator is full.
            if (tick == 70) before = GC.GetAllocatedBytesForCurrentThread();
            (again[3], world.Time) = (tick, 50 * tick);
            world.Events.Enqueue(new(SocketEventKind.Binary, tick == 1 ? first : again));
            room.Poll();
            dots.TryAt("ann", drawn);
        }
        Same(0, GC.GetAllocatedBytesForCurrentThread() - before);
        Same((704.0, 695.6), ((double)room.State["dots"]["ann"]["x"], Math.Round(drawn[0], 1)));
    }

    public static void AGuestIsKeptOnTheGamesThread()
    {
        var http = new SlowHttp();
        var threads = new List<int>();
        var guest = new Guest(
            () =>
            {
                threads.Add(Environment.CurrentManagedThreadId);
                return """{"ws://game.test/":{"token":"old","renewAt":0,"receivedAt":0}}""";
            },
            _ =>
            {
                threads.Add(Environment.CurrentManagedThreadId);
                throw new IOException("the disk is full");
            });
        RoomClient Enter() => new("ws://game.test/rooms/arena/lobby", new RoomOptions { Token = guest, Platform = http });
        var (first, second) = (Enter(), Enter());
        first.Poll();
        second.Poll();
        // The second goes on with the request that the first has made.
        first.Close();
        http.Answer(400, """{"error":"invalid_token"}""", second.Poll);
        http.Answer(200, """{"token":"new","renewAt":9000000000000}""", second.Poll);
        Same(true, http.Entries.Single().Contains("token=new"));
        // A load and a save, two requests, and the report of the failed save.
        Same(string.Join(',', Enumerable.Repeat(Environment.CurrentManagedThreadId, 5)), string.Join(',', threads.Concat(http.Threads)));
    }

    public static void EachLeaveEndsOnTheGamesThread()
    {
        var (world, room) = Join("{}");
        async Task<int> Leave()
        {
            await room.Leave();
            return Environment.CurrentManagedThreadId;
        }
        var leaves = new[] { Leave(), Leave() };
        world.Say("""{"t":"ack","id":1,"seq":1}""");
        room.Poll();
        foreach (var leave in leaves) Same(Environment.CurrentManagedThreadId, leave.Result);
    }

    public static void AJoinThatIsNotAwaitedLosesNothing()
    {
        var world = new World();
        var server = new ServerClient("http://game.test", new ConnectionOptions { Token = "ann", Platform = world });
        var joining = server.Join("arena", "lobby");
        server.Poll();
        Welcome(world, "{}");
        world.Say("""{"t":"msg","d":"hello"}""");
        server.Poll();
        Same(true, joining.IsCompleted);
        var heard = new List<JsonValue>();
        joining.Result.OnState += heard.Add;
        joining.Result.OnMessage += heard.Add;
        server.Poll();
        Same("{} \"hello\"", string.Join(' ', heard));
    }

    public static void TheLibraryReflectsOnNoTypeOfItsOwn()
    {
        var (http, saved) = (new SlowHttp(), """{"ws://game.test/":{"token":"old","renewAt":0,"receivedAt":0}}""");
        var server = new ServerClient("http://game.test", new ConnectionOptions { Token = new Guest(() => saved, text => saved = text), Platform = http });
        var options = JsonValue.Parse("""{"map":"desert"}""");
        _ = (server.QuickJoin("cards", options), server.Create("cards", isPrivate: true), server.JoinCode("cards", "AB"), server.JoinParty("CD"), server.SetName("Ann"));
        http.Answer(200, """{"token":"new","renewAt":9000000000000}""", server.Poll);
        Same("""{"token":"old"} {"options":{"map":"desert"}} {"private":true} {"code":"AB"} {"code":"CD"} {"name":"Ann"}""", string.Join(' ', http.Bodies));
        Same("new", (string)JsonValue.Parse(saved)["ws://game.test/"]["token"]);

        var library = typeof(JsonValue).Assembly;
        var reflected = (IDictionary)library.GetType("Tickshard.JsonMapper")!.GetField("MembersByType", BindingFlags.NonPublic | BindingFlags.Static)!.GetValue(null)!;
        Same("", string.Join(' ', reflected.Keys.Cast<Type>().Concat(library.GetTypes().Where(type => type.Name.Contains("AnonymousType")))));
    }

    static (World, RoomClient) Join(string view)
    {
        var world = new World();
        var room = new RoomClient("ws://game.test/rooms/arena/lobby", new RoomOptions { Token = "ann", Platform = world });
        room.Poll();
        Welcome(world, view);
        room.Poll();
        return (world, room);
    }

    static void Welcome(World world, string view)
    {
        world.Events.Enqueue(new(SocketEventKind.Open));
        world.Say($$"""{"t":"welcome","you":"ann","seq":0,"tick":0,"ms":0,"tickRate":20,"players":[],"state":{{view}}}""");
        world.Say("pong");
    }

    static void Same<T>(T expected, T actual)
    {
        if (!Equals(expected, actual)) throw new Exception($"expected {expected}, and found {actual}");
    }

    static void Fails(string expected, Action action)
    {
        try
        {
            action();
        }
        catch (Exception error) when (error.Message.Contains(expected))
        {
            return;
        }
        throw new Exception($"expected a failure with \"{expected}\"");
    }
}
