// What slow downloads of a large file cost the server, and a player whose room ticks meanwhile.
//   cargo build --release && TICKSHARD_BIN=target/release node benches/downloads.mjs [downloads = 500] [megabytes = 30] [seconds = 20]
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { SECRET } from '../tests/rooms/server.mjs';
import { emptyFolder } from '../tests/support/commands.js';
import { startServer } from '../tests/support/server.js';
import { cpuMs, range, rssMb } from './support.mjs';

const [count = 500, megabytes = 30, seconds = 20] = process.argv.slice(2).map(Number);
const BYTES_PER_SECOND = 100_000;

/** Reads at `BYTES_PER_SECOND`, and adds what it reads to `totals`. */
async function download(t, url, headers, totals) {
  const request = get(url, { headers, agent: false }).on('error', () => {});
  t.after(() => request.destroy());
  const [response] = await once(request, 'response');
  if (response.statusCode !== 200) throw new Error(`the server answered ${response.statusCode}`);
  response.on('error', () => totals.broken++);
  response.on('data', (chunk) => {
    totals.bytes += chunk.length;
    response.pause();
    setTimeout(() => response.resume(), (1000 * chunk.length) / BYTES_PER_SECOND);
  });
}

async function measure(t, downloads, encoding) {
  const folder = emptyFolder(t);
  // Hexadecimal noise shrinks to a little over half.
  writeFileSync(join(folder, 'game.wasm'), randomBytes(megabytes * 500_000).toString('hex'));
  const options = { cores: 1, args: ['--pages', folder], env: { TICKSHARD_TOKEN_SECRET: SECRET } };
  const server = await startServer(t, 'tickshard', options);
  const player = new Worker(new URL('neighbour.mjs', import.meta.url), { workerData: { port: server.port } });
  t.after(() => player.terminate());
  await once(player, 'message');

  const [idleMb, startCpuMs, totals] = [rssMb(server.pid), cpuMs(server.pid), { bytes: 0, broken: 0 }];
  let peakMb = idleMb;
  const sampler = setInterval(() => (peakMb = Math.max(peakMb, rssMb(server.pid))), 100);
  t.after(() => clearInterval(sampler));
  await Promise.all(range(downloads).map(() => download(t, `${server.url}game.wasm`, { 'accept-encoding': encoding }, totals)));
  await sleep(1000 * seconds);
  player.postMessage('report');
  const [lateMs] = await once(player, 'message');
  console.log(
    `${downloads} downloads, ${encoding}: memory ${idleMb} -> ${peakMb} MB, latest patch ${lateMs.toFixed(1)} ms late,`,
    `${Math.round(totals.bytes / 1e6)} MB read, ${Math.round(cpuMs(server.pid) - startCpuMs)} ms of CPU, ${totals.broken} broken`,
  );
}

for (const [downloads, encoding] of [[0, 'identity'], [count, 'identity'], [count, 'gzip']]) {
  const endings = [];
  try {
    await measure({ after: (ending) => endings.unshift(ending) }, downloads, encoding);
  } finally {
    for (const ending of endings) await ending();
  }
}
