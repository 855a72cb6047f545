import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { until } from '../support/until.js';
import { startBots } from './bots.js';
import { PROBE, Site, range } from './site.js';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const STUCK_SOON = { TICKSHARD_LIMITS__STUCK_AFTER_MS: '3000' };

test('systemd accepts the units', (t) => {
  const site = new Site(t);
  const units = ['tickshard.service', 'tickshard.socket'].map((name) => {
    const text = readFileSync(beside(`../../config/${name}`), 'utf8');
    return site.write(name, text.replace('/usr/bin/tickshard', site.binary));
  });
  const { status, output } = site.exec(['sh', '-c', 'chmod 644 "$@" && systemd-analyze verify "$@"', '-', ...units]);
  assert.doesNotMatch(output, /tickshard/);
  assert.equal(status, 0, output);
});

test('the service loads every credential that the sample config names', () => {
  const [config, service] = ['toml', 'service'].map((ending) => readFileSync(beside(`../../config/tickshard.${ending}`), 'utf8'));
  const named = [...config.matchAll(/credential = "(tickshard\..+?)"/g)].map(([, name]) => name);
  assert.ok(named.length > 0);
  assert.deepEqual(named.filter((name) => !service.includes(`\nLoadCredential=${name}\n`)), []);
});

test('it reports ready and stopping, and feeds the watchdog only while every shard moves', async (t) => {
  const site = new Site(t, PROBE);
  const NOTIFY_SOCKET = join(site.directory, 'notify');
  const systemd = site.spawn(['python3', beside('notify-socket.py'), NOTIFY_SOCKET]);
  await systemd.says(/listening/);
  const wrap = ['sh', '-c', 'WATCHDOG_PID=$$ exec "$@"', '-'];
  const server = await site.start({ wrap, env: { NOTIFY_SOCKET, WATCHDOG_USEC: '16000000' } });
  await systemd.says(/READY=1/);
  assert.equal(await site.status('/readyz'), 200);
  await systemd.says(/(WATCHDOG=1\n){3}/);

  const ann = await site.play('probe/a', 'ann', { reconnect: false });
  const fed = () => systemd.log.split('WATCHDOG=1').length;
  ann.send({ type: 'spin', ms: 3_600_000 }).catch(() => {});
  const before = fed();
  assert.equal(await server.exited, 1);
  // It was stuck for eight rounds.
  assert.ok(fed() - before <= 4, systemd.log);
  await systemd.says(/STOPPING=1\n$/);
  assert.match(server.log, /hook is stuck.* room=probe\/a hook=command/);
});

test('a stuck room is set aside with its save, and can be let back', async (t) => {
  const site = new Site(t, PROBE);
  const first = await site.start({ env: STUCK_SOON });
  const ann = await site.play('probe/a', 'ann', { reconnect: false });
  await ann.send({ type: 'add', n: 7 });
  ann.send({ type: 'spin', ms: 3_600_000 }).catch(() => {});
  assert.equal(await first.exited, 1);

  const second = await site.start();
  assert.equal((await site.visit('probe/a', 'ann')).outcome, '4002 room_set_aside');
  assert.equal(statSync(join(site.directory, 'data/set-aside')).mode & 0o777, 0o700);
  assert.equal((await site.visit('probe/b', 'ann')).outcome, 'welcome');
  rmSync(join(site.directory, (await second.says(/set aside.* file=(\S+)/))[1]));
  await second.stop();
  await site.start();
  assert.equal((await site.play('probe/a', 'ann')).state.count, 7);
});

test('a timer that hangs takes the server down only once', async (t) => {
  const site = new Site(t, PROBE);
  const first = await site.start({ env: STUCK_SOON });
  const ann = await site.play('probe/a', 'ann', { reconnect: false });
  ann.send({ type: 'later', name: 'hang', ms: 1000 }).catch(() => {});
  assert.equal(await first.exited, 1);
  assert.match(first.log, /room=probe\/a hook=timer/);

  const second = await site.start({ env: STUCK_SOON });
  for (const room of range(16)) await site.play(`probe/other-${room}`, 'bob');
  assert.equal(await second.stop(), 0);
});

test('a pause of the whole process is blamed on nobody', async (t) => {
  const site = new Site(t, PROBE);
  const server = await site.start({ env: STUCK_SOON });
  server.child.kill('SIGSTOP');
  await sleep(4000);
  server.child.kill('SIGCONT');
  await site.play('probe/a', 'ann');
  assert.equal(await server.stop(), 0);
});

test('a hook is not blamed while the process runs only in snatches', async (t) => {
  const site = new Site(t, PROBE);
  const server = await site.start({ env: STUCK_SOON });
  const ann = await site.play('probe/a', 'ann', { reconnect: false });
  ann.send({ type: 'spin', ms: 3_600_000 }).catch(() => {});
  for (let snatch = 0; snatch < 7; snatch++) {
    await sleep(50);
    server.child.kill('SIGSTOP');
    await sleep(1200);
    server.child.kill('SIGCONT');
  }
  assert.doesNotMatch(server.log, /stuck/);
  assert.equal(await server.exited, 1);
});

test('a hook is not blamed while the process is traced', async (t) => {
  const site = new Site(t, PROBE);
  const server = await site.start({ env: STUCK_SOON, wrap: ['strace', '-o', '/dev/null', '-e', 'trace=none'] });
  const ann = await site.play('probe/a', 'ann', { reconnect: false });
  await ann.send({ type: 'spin', ms: 5000 });
  assert.doesNotMatch(server.log, /stuck/);
});

test('restarts refuse no connection and lose no command', async (t) => {
  const site = new Site(t, PROBE);
  const unit = await site.activate();
  const players = await startBots(site, 40, 100);
  let knocking = true;
  const outcomes = new Set();
  const knockers = range(4).map(async (knocker) => {
    for (let i = 0; knocking; i++) {
      const { outcome, socket } = await site.visit(`probe/knock-${i % 50}`, `k${knocker}`);
      socket?.close();
      outcomes.add(outcome);
      await sleep(5);
    }
  });
  for (const restarts of range(3)) {
    await players.arePlaying(restarts);
    const before = players.bots.map((bot) => bot.closes.length);
    assert.equal(await unit.restart(), 0);
    await until(() => players.bots.every((bot, i) => bot.backAt.length > before[i] + 1));
  }
  knocking = false;
  await Promise.all(knockers);
  const { acked, ...faults } = await players.finish();
  assert.deepEqual(faults, { miscounted: 0, refusals: [], closes: [1012] }, `of ${acked}`);
  outcomes.delete('1012 restarting');
  // A connection that was on its way to a core that had stopped is also told to retry.
  outcomes.delete('1013 overloaded');
  assert.deepEqual([...outcomes], ['welcome']);
});

test('whoever connected just before the stop is told to come back', async (t) => {
  const site = new Site(t);
  const unit = await site.activate();
  const early = range(2).map(() => connect(site.port, '127.0.0.1'));
  await Promise.all(early.map((socket) => once(socket, 'connect')));
  await site.status('/health');
  const restarted = unit.restart();
  await unit.says(/stopping/);
  const room = site.visit('arena/a', 'ann', { createConnection: () => early[0] });
  const relay = site.socket('/v3/ws', { createConnection: () => early[1] });
  const [{ outcome }, [code]] = await Promise.all([room, once(relay, 'close')]);
  assert.deepEqual([outcome, code, await restarted], ['1012 restarting', 4000, 0]);
});
