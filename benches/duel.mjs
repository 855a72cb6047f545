// What history and recording add to the server's CPU time for `duel`. The target is 10% at most.
// Two servers run at once, so that the machine treats both alike. One has those settings cut out of its rules.
//
//   cargo build --release && TICKSHARD_BIN=target/release node benches/duel.mjs [matches = 20] [seconds = 30]
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { Inputs, ServerClient } from '../client/src/index.js';
import { SECRET, signToken } from '../tests/rooms/server.mjs';
import { scope } from '../tests/support/scope.js';
import { startServer } from '../tests/support/server.js';
import { cpuMs, range } from './support.mjs';

const [matches = 20, seconds = 30] = process.argv.slice(2).map(Number);
const COUNTDOWN_MS = 4_000;
/** Delayed spectators are sent the recording, so their setting goes too. */
const CUTS = [
  [/protected override (rewindMs|replays|spectatorDelayMs) = .*/g, ''],
  [/protected override history\(/g, 'private targets('],
  [/(this\.seenBy\(id\) \?\? )?this\.history\(/g, 'this.targets('],
];

const run = scope();

function copyRules(cuts) {
  const folder = mkdtempSync(join(tmpdir(), 'tickshard-duel-'));
  run.after(() => rmSync(folder, { recursive: true }));
  cpSync(new URL('../src/bin/tickshard', import.meta.url), folder, { recursive: true });
  const file = join(folder, 'rooms/duel.ts');
  for (const [pattern, replacement] of cuts) {
    const source = readFileSync(file, 'utf8');
    assert.match(source, pattern);
    writeFileSync(file, source.replace(pattern, replacement));
  }
  return join(folder, 'rooms');
}

/** A player who changes course and shoots twice a second, and turns all the time. */
async function addPlayer(server, number) {
  const room = await new ServerClient(server.url, { token: signToken({ p: `p${number}` }), WebSocket }).queue('duel');
  let course = {};
  new Inputs(room, { read: () => ({ ...course, aim: Math.sin(performance.now() / 500 + number) * 3 }) });
  await sleep(Math.random() * 500);
  const timer = setInterval(() => {
    const [{ x, y }, goal] = [room.state.fighters[room.state.you], { x: Math.random() * 960, y: Math.random() * 600 }];
    course = { x: Math.sign(goal.x - x), y: Math.sign(goal.y - y) };
    room.send(goal).catch(() => {});
  }, 500);
  run.after(() => (clearInterval(timer), room.close()));
  return room;
}

async function start(cuts) {
  const options = { env: { TICKSHARD_TOKEN_SECRET: SECRET }, args: ['--rooms', copyRules(cuts)], cores: 1 };
  const server = await startServer(run, 'tickshard', options);
  const rooms = await Promise.all(range(matches * 4).map((number) => addPlayer(server, number)));
  return () => ({ ms: cpuMs(server.pid), ticks: rooms.reduce((sum, room) => sum + room.tick, 0) / 4 });
}

try {
  const readers = [await start(CUTS), await start([])];
  await sleep(COUNTDOWN_MS);
  const before = readers.map((read) => read());
  await sleep(seconds * 1000);
  const [without, whole] = readers.map((read, index) => {
    const { ms, ticks } = read();
    return ((ms - before[index].ms) * 1000) / (ticks - before[index].ticks);
  });
  console.log(`${matches} matches of four players for ${seconds} s. The server's CPU time for one tick of one match:`);
  console.log(`without history and recording: ${without.toFixed(0)} µs`);
  console.log(`with them: ${whole.toFixed(0)} µs, or ${((whole / without - 1) * 100).toFixed(1)}% more`);
} finally {
  await run.end();
}
