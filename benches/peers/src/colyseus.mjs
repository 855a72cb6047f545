// A player of Colyseus. Only the witness uses its SDK, whose `Client` the caller passes.
import { pack } from "msgpackr";
import { connect, fail, HTTP, tally, WS } from "./client.mjs";

const [JOIN_ROOM, ROOM_DATA, ROOM_STATE_PATCH] = [10, 13, 15];
const MOVE = Buffer.concat([Buffer.of(ROOM_DATA), pack("move")]);
const roomIds = [];

export async function joinColyseus(Client, { workload, room, player, witness }) {
  if (witness) return joinWithSdk(Client, roomIds[room]);
  const method = player === 0 ? `create/${workload.game}` : `joinById/${roomIds[room]}`;
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };
  const seat = await (await fetch(`${HTTP}/matchmake/${method}`, request)).json();
  roomIds[room] = seat.roomId ?? fail(`no seat: ${JSON.stringify(seat)}`);

  const greeted = Promise.withResolvers();
  const ws = await connect(`/${seat.processId}/${seat.roomId}?sessionId=${seat.sessionId}`, (frame) => {
    const code = frame[0] & 0x1f;
    if (code === ROOM_STATE_PATCH) tally.frame();
    else if (code === JOIN_ROOM) greeted.resolve();
  });
  await greeted.promise;
  ws.send(Buffer.of(JOIN_ROOM));
  return (target) => ws.send(Buffer.concat([MOVE, pack(target)]));
}

async function joinWithSdk(Client, roomId) {
  const room = await new Client(WS).joinById(roomId);
  room.connection.transport.ws.addEventListener("message", ({ data }) => tally.bytes(data.byteLength));
  room.onLeave((code) => fail(`the server closed the witness: ${code}`));
  room.onStateChange((state) => {
    tally.frame();
    tally.view(state.dots?.entries() ?? []);
  });
  return (target) => room.send("move", target);
}
