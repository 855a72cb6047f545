import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PANIC, add, run, say, set } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { join, startProbe } from './probe.js';

const readiness = async (server) => (await fetch(`${server.url}readyz`)).status;
const limitFileSize = (server, bytes) => execFileSync('prlimit', ['--pid', `${server.pid}`, `--fsize=${bytes}:`]);

describe('a server', { concurrency: true }, () => {
  test('confirms nothing while its disk is full, and then carries on', async (t) => {
    const server = await startProbe(t);
    const ann = await join(t, server, 'a', 'ann');
    await ann.does(add(1));
    limitFileSize(server, 1);
    const id = ann.send(add(10));
    await until(async () => (await readiness(server)) === 503);
    await ann.ping();
    assert.deepEqual([ann.view.count, ann.all('ack').length], [1, 1]);
    await until(() => /File too large/.test(server.log));

    limitFileSize(server, 'unlimited');
    await ann.acked(id);
    await until(async () => (await readiness(server)) === 200);
    await server.restart('SIGKILL');
    assert.equal((await join(t, server, 'a', 'ann')).view.count, 11);
  });

  test('refuses a data directory that is in use', async (t) => {
    const server = await startProbe(t);
    const addresses = ['--listen', '127.0.0.1:0', '--admin-listen', '127.0.0.1:0'];
    const second = spawnSync(server.binary, addresses, { cwd: server.directory, timeout: 30_000, encoding: 'utf8' });
    assert.equal(second.status, 1);
    assert.match(second.stderr, /another tickshard is using the data directory/);
    await (await join(t, server, 'a', 'ann')).does(add(1));
  });

  test('logs the room and the hook of a panic', async (t) => {
    const server = await startProbe(t);
    await (await join(t, server, 'unlucky', 'ann')).isRefused(PANIC, 'internal_error');
    const line = await until(() => server.log.split('\n').find((line) => line.includes('asked to')));
    const place = process.env.TICKSHARD_ROOMS ? /rooms\/probe\.ts:\d+/ : /examples\/probe\.rs:\d+/;
    for (const part of [/probe\/unlucky/, /command/, place]) assert.match(line, part);
  });

  test('resumes an unattended match after a crash, with nobody connected', async (t) => {
    const server = await startProbe(t);
    const ann = await join(t, server, 'a', 'ann');
    await ann.does(run(true, true));
    await ann.leave();
    await server.restart('SIGKILL');
    await sleep(3000);
    const { ticks } = (await join(t, server, 'a', 'bob')).view;
    assert.ok(ticks > ann.tick + 10, `tick ${ticks}, after ${ann.tick} before the crash`);
  });

  test('lets a player who stopped reading skip to a fresh view', async (t) => {
    const server = await startProbe(t);
    const [ann, bob] = [await join(t, server, 'a', 'ann'), await join(t, server, 'a', 'bob')];
    bob.ws.pause();
    const rounds = 600;
    for (let round = 0; round < rounds; round++) await Promise.all([ann.does(set(`${round}`.padEnd(16_000))), sleep(6)]);
    await ann.does(say('caught up'));
    bob.ws.resume();
    assert.equal((await bob.frame('msg', 0)).view.doc, ann.view.doc);
    assert.ok(bob.updates().length < rounds, 'nothing was skipped');
  });
});
