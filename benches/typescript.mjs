// The memory that awake TypeScript rooms take, and how much a reload delays the ticks of those who play.
//
//   cargo build --release && TICKSHARD_BIN=target/release node benches/typescript.mjs [ROOMS] [PLAYERS]
import { once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { SECRET, signToken } from '../tests/rooms/server.mjs';
import { emptyFolder } from '../tests/support/commands.js';
import { scope } from '../tests/support/scope.js';
import { startServer } from '../tests/support/server.js';
import { until } from '../tests/support/until.js';
import { inParallel, rssMb, spread } from './support.mjs';

const [rooms = 10_000, players = 1_000] = process.argv.slice(2).map(Number);
const ARENA = readFileSync(process.env.ARENA_TS ?? new URL('../tests/script/rooms/arena.ts', import.meta.url), 'utf8');
const TICK_MS = 50;
const RELOADS = 10;

async function withArena(tickRate, measure) {
  const run = scope();
  const folder = emptyFolder(run);
  writeFileSync(`${folder}/arena.ts`, ARENA.replace(/tickRate = \d+/, `tickRate = ${tickRate}`));
  const server = await startServer(run, 'tickshard', { cores: 1, args: ['--rooms', folder], env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const join = async (room, player) => {
    const url = `ws://127.0.0.1:${server.port}/rooms/arena/r${room}?v=5&patches=b2&token=${signToken({ p: `p${player}` })}`;
    const socket = new WebSocket(url, { perMessageDeflate: false }).on('error', () => {});
    run.after(() => socket.terminate());
    const refused = once(socket, 'close').then(([code, reason]) => new Error(`a player was refused: ${code} ${reason}`), (error) => error);
    const first = await Promise.race([once(socket, 'message'), refused]);
    if (first instanceof Error) throw first;
    return socket;
  };
  await measure(server, join, `${folder}/arena.ts`).finally(() => run.end());
}

// Each room has a connected player, so it ticks and cannot leave memory. One core could not tick them all 20 times a second.
await withArena(1, async (server, join) => {
  const idleMb = rssMb(server.pid);
  await inParallel(rooms, 100, (room) => join(room, room));
  await sleep(3_000);
  console.log(`${rooms} ticking rooms of one player: ${rssMb(server.pid)} MB, of which ${idleMb} MB before the first`);
});

// Every dot walks all the time, so every tick sends a patch. One player in each room times them.
await withArena(1000 / TICK_MS, async (server, join, file) => {
  let [delays, closes] = [[], 0];
  await inParallel(players, 50, async (player) => {
    const socket = await join(Math.floor(player / 10), player);
    socket.on('close', () => closes++).send(JSON.stringify({ t: 'cmd', id: 1, data: { type: 'move', x: 1e6, y: 0 } }));
    if (player % 10 !== 0) return;
    let lastMs;
    socket.on('message', (_, isPatch) => {
      if (!isPatch) return;
      if (lastMs) delays.push(Math.max(0, performance.now() - lastMs - TICK_MS));
      lastMs = performance.now();
    });
  });
  await sleep(2_000);
  delays = [];
  await sleep(RELOADS * 500);
  console.log(`${players} players in rooms of 10; a tick's delay without reloads: ${spread(delays)}`);
  delays = [];
  for (let reload = 1; reload <= RELOADS; reload++) {
    appendFileSync(file, `\nexport const RELOAD_${reload} = true;`);
    process.kill(server.pid, 'SIGHUP');
    await until(() => server.log.split('have new rules').length > reload);
    await sleep(500);
  }
  console.log(`with ${RELOADS} reloads: ${spread(delays)}; ${closes} connections closed`);
});
