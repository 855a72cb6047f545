/// <summary>The C# client, doing what a script's game steps say. docs/writing-a-client.md describes the steps and the log.</summary>
class Puppet(Platform platform, Action<object?[]> log)
{
    RoomClient room = null!;
    ServerClient? server;
    CancellationTokenSource cancel = new();
    BufferedInterpolator? others;
    string key = "";
    string[] fields = [];
    Inputs<JsonValue, Own>? inputs;
    JsonValue controls;

    class Own
    {
        public double X { get; set; }
    }

    /// <summary>What a game does for every frame.</summary>
    public void Frame()
    {
        if (server != null) server.Poll();
        else room?.Poll();
        _ = inputs?.State;
    }

    public void Do(JsonValue[] step)
    {
        switch ((string)step[0])
        {
            case "join": Listen(new RoomClient((string)step[1], Options(step[2]))); break;
            case "send": Await("outcome", room.Send(step[1])); break;
            case "leave": Await("left", room.Leave()); break;
            case "quit": room.Close(); break;
            case "interpolate": Interpolate((string)step[1], step[2].As<string[]>(), step[3]); break;
            case "predict": Predict(step[1].As<GlideOptions>()); break;
            case "controls": controls = step[1]; break;
            case "draw": Draw(); break;
            case "look": Look(); break;
            // The steps from here on are for engines/tests alone.
            case "useServer":
                server = new ServerClient((string)step[1], Options(step[2]));
                server.OnWaiting += (count, missing) => Log("waiting", count, missing);
                break;
            case "find": Find((string)step[1], step[2]); break;
            case "joinThenListen": Find("join", JsonValue.From(step[1..])); break;
            case "sendAtClose":
                room.OnStatus += (status, _) =>
                {
                    if (status == Status.Closed) Await("outcome", room.Send(1));
                };
                break;
            case "ask": Ask((string)step[1], step[2]); break;
            case "cancel": cancel.Cancel(); break;
            case "time": Log("time", room.ServerNow()); break;
            default: throw new ArgumentException($"unknown step {step[0]}");
        }
    }

    void Log(params object?[] entry) => log(entry);

    RoomOptions Options(JsonValue given)
    {
        var options = JsonValue.From(given.Fields.Where(field => field.Key != "token").ToDictionary()).As<RoomOptions>();
        options.Platform = platform;
        if (!given["token"].IsNull) options.Token = (string)given["token"];
        if (!given["guest"].IsNull) options.Token = new Guest((string)given["guest"]);
        var tokens = new Queue<JsonValue>(given["tokens"].Items);
        if (tokens.Count == 0) return options;
        options.Token = Token.From(async roomId =>
        {
            Log("token", roomId);
            var token = (string)(tokens.Count > 1 ? tokens.Dequeue() : tokens.Peek());
            await Task.Yield();
            return token != "" ? token : throw new IOException("the backend is down");
        });
        return options;
    }

    void Listen(RoomClient joined)
    {
        room = joined;
        room.OnStatus += (status, cause) => log(cause == null ? ["status", status] : ["status", status, cause.Code, cause.Reason]);
        room.OnState += view => Log("state", room.Seq, room.Tick, view);
        room.OnSettled += (id, reason) => Log("settled", id, reason ?? "");
        room.OnPresence += players => Log("presence", players);
        room.OnMessage += data => Log("message", data);
        room.OnMoved += roomId => Log("moved", roomId);
        room.OnRollback += ticks => Log("rollback", ticks);
        room.OnOutdated += version => Log("outdated", version);
        room.OnRules += () => Log("rules");
    }

    async void Await(string kind, Task task)
    {
        try
        {
            await task;
            Log(kind, "");
        }
        catch (CommandRejected rejected)
        {
            Log(kind, rejected.Reason);
        }
    }

    void Interpolate(string key, string[] fields, JsonValue options)
    {
        (this.key, this.fields) = (key, fields);
        others = new BufferedInterpolator(room, fields)
        {
            DelayTicks = options["delayTicks"].As<double?>(),
            MaxExtrapolationTicks = options["maxExtrapolationTicks"].As<double?>(),
            SnapDistance = options["snapDistance"].As<double?>() ?? double.PositiveInfinity,
            Angles = options["angles"].As<string[]?>() ?? [],
        };
        room.OnState += view => others.Update(view[key]);
    }

    void Predict(GlideOptions options)
    {
        options.Fields = ["x"];
        inputs = new(room, () => controls,
            (view, you) => view["places"][you] is { Kind: JsonKind.Number } x ? JsonValue.From(new { x }) : default,
            (own, input, _, _) => own.X = Math.Clamp(own.X + Math.Clamp((double)input["x"], -1, 1) * 10, -400, 400), options);
    }

    void Draw()
    {
        var drawn = new Dictionary<string, object?> { ["serverTick"] = room.ServerTick() };
        if (others != null) drawn["others"] = room.State[key].Fields.Keys.ToDictionary(id => id, id => others.At(id) is { } at ? fields.Zip(at).ToDictionary() : null);
        if (inputs != null) (drawn["own"], drawn["corrections"]) = (inputs.State?.X, inputs.Corrections);
        Log("draw", drawn);
    }

    void Look()
    {
        var unconfirmed = room.Unconfirmed.Select(one => new { one.Id, one.Command });
        Log("look", new { room.You, room.Game, room.RoomId, room.Tick, room.Ticking, room.TickRate, room.PatchRate, room.DelayMs, room.Rtt, unconfirmed, room.State });
    }

    async void Find(string way, JsonValue arguments)
    {
        var (name, token) = ((string)arguments[0], (cancel = new()).Token);
        object? options = arguments[1].IsNull ? null : arguments[1];
        try
        {
            Listen(await (way switch
            {
                "quickJoin" => server!.QuickJoin(name, options, cancel: token),
                "join" => server!.Join(name, (string)arguments[1], new RoomOptions { GameVersion = 1 }, token),
                "create" => server!.Create(name, options, arguments[2].As<bool>(), cancel: token),
                "joinCode" => server!.JoinCode(name, (string)arguments[1], cancel: token),
                _ => server!.Queue(name, options, cancel: token),
            }));
            Log("found", "", room.Code ?? "");
        }
        catch (Exception error) when (error is Refusal or OperationCanceledException)
        {
            Log("found", (error as Refusal)?.Reason ?? "cancelled", "");
        }
    }

    async void Ask(string method, JsonValue arguments)
    {
        try
        {
            Log("answer", await (method switch
            {
                "listRooms" => server!.ListRooms((string)arguments[0], arguments[1]),
                "createParty" => server!.CreateParty(),
                "joinParty" => server!.JoinParty((string)arguments[0]),
                "party" => server!.Party(),
                "leaveParty" => server!.LeaveParty(),
                "setName" => server!.SetName((string)arguments[0]),
                "leaderboard" => server!.Leaderboard((string)arguments[0]),
                _ => server!.Profile(),
            }));
        }
        catch (Refusal refusal)
        {
            Log("answer", refusal.Reason);
        }
    }
}
