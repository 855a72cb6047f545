// How long a restart keeps players from playing, with socket activation and our JavaScript client.
//
//   cargo build --release --example probe && TICKSHARD_BIN=target/release node benches/deploy.mjs [PLAYERS] [RESTARTS]
import { setTimeout as sleep } from 'node:timers/promises';
import { startBots } from '../tests/ops/bots.js';
import { PROBE, Site } from '../tests/ops/site.js';
import { until } from '../tests/support/until.js';

const [count = 1000, restarts = 5] = process.argv.slice(2).map(Number);
const COMMAND_INTERVAL_MS = 200;

const site = new Site({ after() {} }, PROBE);
process.on('SIGINT', () => process.exit(1));
const unit = await site.activate();
const players = await startBots(site, count, COMMAND_INTERVAL_MS);
await players.arePlaying();

console.log(`${count} players; ms from SIGTERM until a command is acked by the new process`);
for (let restart = 0; restart < restarts; restart++) {
  await sleep(2000);
  const closes = players.bots.map((bot) => bot.closes.length);
  const backAt = () => players.bots.map((bot, i) => bot.backAt.slice(closes[i] + 1).find(Boolean));
  const stoppedAt = performance.now();
  await unit.restart();
  const exitMs = performance.now() - stoppedAt;
  await until(() => backAt().every(Boolean));
  const ms = backAt().map((at) => Math.round(at - stoppedAt)).sort((a, b) => a - b);
  console.log(`old process gone ${exitMs.toFixed()}, median ${ms[ms.length >> 1]}, slowest ${ms.at(-1)}`);
}

const { acked, miscounted, refusals, closes } = await players.finish();
console.log(`${acked} commands acked, ${miscounted} lost or repeated, ${refusals.length} failed [${[...new Set(refusals)]}]; close codes ${closes}`);
process.exit(miscounted || refusals.length ? 1 : 0);
