// How long a server's players take to come back after a deploy, with and without TLS, and how late ticks are meanwhile.
// The server has CPU 0, and the load tester's bots, who each make a whole handshake, have the others.
//
//   cargo build --release --workspace && TICKSHARD_BIN=target/release node benches/return.mjs [PLAYERS]
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Site } from '../tests/ops/site.js';
import { makeCertificate } from '../tests/support/front.js';
import { statusOf } from '../tests/support/http.js';
import { freePort } from '../tests/support/ports.js';
import { scope } from '../tests/support/scope.js';
import { BINARIES } from '../tests/support/server.js';
import { until } from '../tests/support/until.js';
import { series, total } from './support.mjs';

const players = Number(process.argv[2] ?? 10_000);
const POLL_MS = 100;

/** The bound of the bucket that holds this share of the ticks. */
function latenessMs(metrics, share) {
  const buckets = series(metrics, 'tickshard_tick_lateness_seconds_bucket');
  return 1000 * /le="(.*?)"/.exec(buckets.find(({ value }) => value >= share * buckets.at(-1).value).labels)[1];
}

async function measure(t, usesTls) {
  const site = new Site(t);
  const certificate = usesTls ? makeCertificate(site.directory, 'test', 'basicConstraints=critical,CA:FALSE') : undefined;
  if (certificate) site.status = (path) => statusOf(`https://127.0.0.1:${site.port}${path}`, { ca: certificate.pem });
  site.adminPort = await freePort();
  const unit = await site.activate({ cores: 1, wrap: ['taskset', '-c', '0'], env: certificate?.env });

  const url = [`--url=${usesTls ? 'wss' : 'ws'}://127.0.0.1:${site.port}`, ...(usesTls ? ['--ca-file', certificate.file] : [])];
  const load = ['--players', `${players}`, '--rate', '0', '--duration', '120', '--timeout', '60'];
  site.spawn([join(BINARIES, 'tickshard-loadtest'), 'run', ...url, ...load]);
  const allSeated = () =>
    until(async () => {
      await sleep(POLL_MS);
      const metrics = await fetch(`http://127.0.0.1:${site.adminPort}/metrics`).then((answer) => answer.text(), String);
      return total(metrics, 'tickshard_connections') === players && metrics;
    });
  await allSeated();
  await sleep(2000);

  const stoppedMs = performance.now();
  await unit.restart();
  const metrics = await allSeated();
  const back = `all are back ${((performance.now() - stoppedMs) / 1000).toFixed(1)} s after SIGTERM`;
  return `${back}; ticks are at most ${latenessMs(metrics, 0.99)} ms late at p99, and ${latenessMs(metrics, 1)} ms at worst`;
}

process.on('SIGINT', () => process.exit(1));
for (const usesTls of [false, true]) {
  const t = scope();
  console.log(`${players} players ${usesTls ? 'with' : 'without'} TLS: ${await measure(t, usesTls).finally(t.end)}`);
}
