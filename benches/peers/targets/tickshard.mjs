import { createHmac, randomBytes } from "node:crypto";
import { PatchDecoder } from "../../../client/src/binary-patch.js";
import { InputEncoder } from "../../../client/src/input-encoder.js";
import { applyPatch } from "../../../client/src/patch.js";
import { connect, fail, HOST, PORT, tally } from "../src/client.mjs";
import { joinRelay } from "../src/relay.mjs";

const { TICKSHARD_BIN } = process.env;
const SECRET = randomBytes(16).toString("hex");
const PATCH = Buffer.from('"t":"patch"');
const TICKS_AHEAD = 3;

export const workloads = ["rooms", "inputs", "stream", "crowd", "near", "swarm", "relay"];

// The server inherits this process's environment, so TICKSHARD_IO chooses its driver.
export const server = ({ options, dir }) => ({
  command: [
    options.bin ?? (TICKSHARD_BIN ? `${TICKSHARD_BIN}/tickshard` : fail("tickshard needs --bin, or TICKSHARD_BIN")),
    ...["serve", "--listen", HOST, "--admin-listen", `127.0.0.1:${PORT + 1}`],
    ...["--data-dir", `${dir}/data`, "--cores", "1"],
  ],
  env: { TICKSHARD_TOKEN_SECRET: SECRET },
});

export const join = (seat) => (seat.workload.game === "relay" ? joinRelay(seat) : joinRoom(seat));

function token(player) {
  const claims = JSON.stringify({ p: player, e: Math.floor(Date.now() / 1000) + 3600 });
  const signed = `v1.${Buffer.from(claims).toString("base64url")}`;
  return `${signed}.${createHmac("sha256", SECRET).update(signed).digest("base64url")}`;
}

/** Gives a function that encodes the input of the next tick. The room cannot pace these bots, so they keep well ahead. */
function inputEncoder(welcome, tickHz) {
  const [encoder, welcomedMs] = [new InputEncoder(welcome.input), performance.now()];
  const firstTick = () => welcome.tick + Math.floor(((performance.now() - welcomedMs) * tickHz) / 1000) + TICKS_AHEAD;
  return (input) => encoder.encode(encoder.lastTick ? encoder.lastTick + 1 : firstTick(), input);
}

async function joinRoom({ workload, options, room, player, witness }) {
  const welcomed = Promise.withResolvers();
  const decoder = new PatchDecoder();
  let view, encodeInput;
  const query = `token=${token(`p${room * workload.players + player}`)}&${options.query ?? "v=5&patches=b2&client=bot"}`;
  const ws = await connect(`/rooms/${workload.game}/r${room}?${query}`, (frame, binary) => {
    if (!witness && (binary || frame.includes(PATCH))) return tally.frame();
    const message = binary ? decoder.decode(frame, view) : JSON.parse(frame);
    if (message.t === "reject" || message.t === "error") fail(`the room answered ${frame}`);
    if (message.t === "welcome") {
      view = message.state;
      if (message.input) encodeInput = inputEncoder(message, workload.frameHz);
      welcomed.resolve();
    }
    if (message.t !== "patch" && message.t !== "state") return;
    tally.frame();
    if (!witness) return;
    view = message.t === "state" ? message.state : applyPatch(view, message.p);
    tally.view(Object.entries(view.dots ?? view.units));
  });
  await welcomed.promise;
  if (encodeInput) return (target) => ws.send(encodeInput({ held: true, ...target }));
  let id = 0;
  return (target) => ws.send(JSON.stringify({ t: "cmd", id: ++id, data: { type: "move", ...target } }));
}
