// What the input stream of our JavaScript client costs on the wire, and whether the room sends any more because of it.
//   cargo build --release --example range && TICKSHARD_BIN=target/release node benches/inputs.mjs [SECONDS]
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { BufferedInterpolator, Inputs, ServerClient } from '../client/src/index.js';
import { until } from '../tests/support/until.js';
import { withServer } from './support.mjs';

const SECONDS = Number(process.argv[2] ?? 10);
/** The room sets each player's pace at first. */
const SETTLE_MS = 3000;

const keys = () => ({ x: Math.floor(Date.now() / 500) % 2 ? 1 : -1 });
const PLAYERS = {
  'no inputs': undefined,
  'nothing held': () => ({ x: 0 }),
  'keys, changed twice a second': keys,
  'a stick, moved at every tick': () => ({ x: Math.sin(Date.now() / 300) }),
};

/** Counts what a player sends and gets. Bytes are those that the TCP socket was given, so they include the header and mask. */
async function play(server, read) {
  const seen = { sizes: [], down: {} };
  class Counting extends WebSocket {
    constructor(url) {
      super(url, { perMessageDeflate: false });
      this.on('upgrade', ({ socket }) => (this.tcp = socket));
      this.on('message', (data, isBinary) => {
        const kind = isBinary ? 'patch' : (/"t":"(\w+)"/.exec(data)?.[1] ?? `${data}`);
        seen.down[kind] = (seen.down[kind] ?? 0) + 1;
      });
    }

    send(data) {
      const before = this.tcp.bytesWritten;
      super.send(data);
      if (typeof data !== 'string') seen.sizes.push(this.tcp.bytesWritten - before);
    }
  }
  const room = await new ServerClient(server.url, { WebSocket: Counting }).join('range', 'bench');
  // Drawing the others is what puts a stamp for rewinding on each input.
  const others = new BufferedInterpolator(room, ['x']);
  room.on('state', ({ places }) => others.update(Object.fromEntries(Object.entries(places).map(([id, x]) => [id, { x }]))));
  const drawing = setInterval(() => others.at(room.you), 16);
  if (read) new Inputs(room, { read });
  await until(() => room.seenTick);
  const end = () => {
    clearInterval(drawing);
    room.close();
    return seen;
  };
  return { seen, end };
}

// All are in one room, where the stick keeps something moving, so each is owed the same patches.
await withServer('examples/range', async (server) => {
  const players = await Promise.all(Object.values(PLAYERS).map((read) => play(server, read)));
  await sleep(SETTLE_MS);
  players.forEach(({ seen }) => Object.assign(seen, { sizes: [], down: {} }));
  await sleep(SECONDS * 1000);
  console.log(`${SECONDS} s at 20 ticks a second`);
  for (const [i, name] of Object.keys(PLAYERS).entries()) {
    const { sizes, down } = players[i].end();
    const mean = sizes.reduce((sum, size) => sum + size, 0) / sizes.length;
    const up = sizes.length ? `${sizes.length} inputs of ${mean.toFixed(1)} bytes, ${Math.max(...sizes)} at most` : 'none';
    console.log(`${name}\n  up: ${up}\n  down: ${Object.entries(down).map(([kind, count]) => `${count} ${kind}`).join(', ')}`);
  }
});
