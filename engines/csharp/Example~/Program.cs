// The stock arena: walks to one corner after another, and prints where everyone is.
using Tickshard;

using var room = new RoomClient(args.FirstOrDefault("ws://127.0.0.1:3536/rooms/arena/lobby"));
var dots = new BufferedInterpolator(room, "x", "y");
room.OnStatus += (status, cause) => Console.WriteLine($"{status} {cause}");
room.OnState += view => dots.Update(view["dots"]);

for (var frame = 0; room.Status != Status.Closed; frame++, Thread.Sleep(16))
{
    room.Poll();
    var corner = frame / 180;
    if (frame % 180 == 0) _ = room.Send(new { type = "move", x = corner % 4 < 2 ? 350 : 50, y = (corner + 1) % 4 < 2 ? 50 : 350 });
    if (frame % 30 != 0) continue;
    foreach (var id in room.State["dots"].Fields.Keys)
    {
        if (dots.At(id) is [var x, var y]) Console.WriteLine($"{(id == room.You ? "you" : id)} at {x:F0}, {y:F0}");
    }
}
