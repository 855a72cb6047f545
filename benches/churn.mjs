// The server's memory while players come and go: in Rust rooms, in a rated queue, and in the TypeScript game `duel`.
//
//   cargo build --release --workspace && TICKSHARD_BIN=target/release node benches/churn.mjs [MINUTES]
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryMb, Site } from '../tests/ops/site.js';
import { freePort } from '../tests/support/ports.js';
import { BINARIES } from '../tests/support/server.js';
import { range, total } from './support.mjs';

const minutes = Number(process.argv[2] ?? 30);
const DUEL = `
game = "duel"
room_size = 4
rate = 0
find.by = "queue"
input.data = { x = "$pick(-1, 0, 1)", y = "$pick(-1, 0, 1)" }`;
const COLUMNS = {
  Players: 'tickshard_connections',
  Rooms: 'tickshard_rooms',
  'Connections so far': 'tickshard_accepted_total',
  Scores: 'tickshard_ranked_players',
  'Stored bytes': 'tickshard_store_bytes',
};

process.on('SIGINT', () => process.exit(1));
const site = new Site({ after() {} });
site.adminPort = await freePort();
const server = await site.start({ cores: 1 });
const options = ['--url', `ws://127.0.0.1:${site.port}`, '--churn', '2', '--duration', `${60 * minutes}`, '--timeout', '30'];
const testers = Object.entries({ ticking: 300, queue: 200, [site.write('duel.toml', DUEL)]: 16 }).map(([scenario, players]) =>
  site.spawn([join(BINARIES, 'tickshard-loadtest'), 'run', scenario, '--players', `${players}`, ...options]),
);

console.log(`| Minute | MB | ${Object.keys(COLUMNS).join(' | ')} |`);
for (const minute of range(minutes)) {
  await sleep(60_000);
  const metrics = await (await fetch(`http://127.0.0.1:${site.adminPort}/metrics`)).text();
  const counts = Object.values(COLUMNS).map((name) => total(metrics, name));
  console.log(`| ${minute + 1} | ${memoryMb(server.pid, 'VmRSS').toFixed(1)} | ${counts.join(' | ')} |`);
}
for (const tester of testers) console.log(await tester.exited.then(() => tester.log));
process.exit(0);
