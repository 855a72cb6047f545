// What waits for a server's long timeouts. These tests use almost no CPU, so they may run beside others.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { add, later } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { join, startProbe } from './probe.js';

describe('a server', { concurrency: true }, () => {
  for (const crash of [false, true]) {
    test(`fires the timer of a room that nobody is in, ${crash ? 'after a crash' : 'once it has left memory'}`, async (t) => {
      const server = await startProbe(t);
      const ann = await join(t, server, 'a', 'ann');
      // Beyond what a shard keeps on its wheel, so only the store knows of it.
      await ann.does(later('far', 30_000));
      await ann.leave();
      if (crash) await server.restart('SIGKILL');
      await sleep(15_000);
      // Joining would load the room and fire the timer, so wait for the save that firing makes.
      const syncs = async () => (await (await fetch(`http://${server.admin}/metrics`)).text()).match(/^\w+_syncs_total.*/m)[0];
      const before = await syncs();
      await until(async () => (await syncs()) !== before);
      const bob = await join(t, server, 'a', 'bob');
      assert.deepEqual(bob.view.log, ['join:ann', 'leave:ann', 'timer:far', 'join:bob']);
    });
  }

  test('brings a room back that slept with its connections open', async (t) => {
    const server = await startProbe(t);
    const [ann, bob] = [await join(t, server, 'a', 'ann'), await join(t, server, 'a', 'bob')];
    await ann.does(add(1));
    await sleep(64_000);
    await ann.ping();
    await ann.does(add(1));
    await bob.sees({ count: 2, log: ['join:ann', 'join:bob'] });
    assert.equal(bob.updates().at(-1).t, 'state', 'a room that stayed in memory would have sent a patch');
  });

  test('ends a handshake that is never finished', async (t) => {
    const server = await startProbe(t);
    const socket = connectTcp(server.port, '127.0.0.1').on('error', () => {});
    socket.resume().write('GET /rooms/probe/a HTTP/1.1\r\nUpgrade: webs');
    await once(socket, 'close', { signal: AbortSignal.timeout(30_000) }).catch((error) => assert.equal(error.code, 'ECONNRESET'));
    assert.equal(socket.bytesRead, 0);
  });
});
