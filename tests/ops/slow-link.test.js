// A slow reader on a shaped link, since loopback alone is too fast to show one. The test runs itself in a network of its own.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { networkInterfaces } from 'node:os';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { each, later, range, run } from '../rooms/harness.mjs';
import { BINARIES } from '../support/server.js';
import { until } from '../support/until.js';
import { PROBE, Site } from './site.js';

const VIEW_BYTES = 500_000;

async function readSlowly(t) {
  execSync('ip link set lo up mtu 1500');
  const site = new Site(t, PROBE);
  await site.start();
  // Each timer adds its name to the log in the view. A player may send 200 commands a second.
  const hosts = await each(range(3), (n) => site.play('probe/a', `host${n}`));
  while (JSON.stringify(hosts[0].state).length < VIEW_BYTES) {
    const timers = hosts.flatMap((host) => range(40).map(() => host.send(later(randomBytes(180).toString('base64'), 0))));
    await Promise.all([...timers, sleep(210)]);
  }
  await hosts[0].send(run(true, true));
  await each(hosts, (host) => host.leave());
  execSync('tc qdisc add dev lo root tbf rate 10mbit burst 32k latency 50ms');

  const seen = { views: 0, patches: 0 };
  site.socket(`${site.path('probe/a', 'bob')}&patches=b1`).on('message', (frame, isBinary) => {
    if (frame.length > VIEW_BYTES) seen.views++;
    else if (isBinary) seen.patches++;
  });
  await until(() => seen.patches >= 60 || seen.views > 2);
  assert.ok(seen.views === 1 || seen.views === 2, `${seen.views} whole views came before ${seen.patches} patches`);
}

test('a player with a 500 KB view on a 10 Mbit/s link gets back to patches', async (t) => {
  if (process.argv.includes('--isolated')) {
    assert.deepEqual(networkInterfaces(), {}, 'this would slow down a network that others use');
    return readSlowly(t);
  }
  const command = ['unshare', '--map-root-user', '--net', process.execPath, fileURLToPath(import.meta.url), '--isolated'];
  const inner = new Site(t).spawn(command, { TICKSHARD_BIN: BINARIES });
  assert.equal(await inner.exited, 0, inner.log);
});
