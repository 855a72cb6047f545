// The real client plays on while the server is killed at random moments and comes back on another number of cores.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { startProxy } from '../support/proxy.js';
import { until } from '../support/until.js';
import { Bot } from './bot.js';
import { startProbe } from './probe.js';

const KILLS = 20;
const ROOMS = 12;
const SEATS = 3;

const range = (length) => Array.from({ length }, (_, i) => i);

function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

test('kill -9 under load loses no event-mode ack, repeats no command and leaks no secret', async (t) => {
  const server = await startProbe(t);
  const { url } = await startProxy(t, server);
  const rooms = range(ROOMS).map((room) => range(SEATS).map((seat) => new Bot(url, room, seat)));
  const bots = rooms.flat();
  t.after(() => bots.forEach((bot) => bot.client.close()));
  await Promise.all(bots.map((bot) => bot.client.send({ type: 'secret', text: bot.secret })));
  const ticking = rooms.filter((_, room) => room % 3 === 0);
  const run = (running) => ticking.map(([first]) => first.client.send({ type: 'run', running, whileEmpty: true }));
  await Promise.all(run(true));

  let over = false;
  const playing = Promise.all(bots.map((bot) => bot.play(() => over)));
  const random = seeded(1);
  for (const kill of range(KILLS)) {
    // Most kills come in full play, and the others while clients reconnect and rooms load.
    if (kill % 4 > 0) await until(() => bots.every((bot) => bot.client.status === 'open'));
    await sleep(400 * random());
    server.cores = 1 + Math.floor(4 * random());
    await server.restart('SIGKILL');
  }
  over = true;
  await playing;
  await until(() => bots.every((bot) => bot.client.status === 'open'));
  await Promise.all(run(false));

  for (const room of rooms) {
    await Promise.all(room.map((bot) => bot.client.send({ type: 'add', n: 0 })));
    await until(() =>
      room.every((bot) => isDeepStrictEqual(bot.client.state, { ...room[0].client.state, secret: bot.secret })),
    );
    for (const bot of room) {
      assert.deepEqual(bot.faults, []);
      assert.ok(bot.acked > KILLS, `only ${bot.acked} commands were acked`);
      assert.ok(bot.applied <= bot.acked + bot.unknown, `${bot.applied} ran, of ${bot.acked} + ${bot.unknown}`);
      if (!ticking.includes(room)) assert.ok(bot.applied >= bot.acked, `${bot.applied} ran, of ${bot.acked} acked`);
    }
  }
  t.diagnostic(`${bots.reduce((sum, bot) => sum + bot.acked, 0)} acked, ${bots.reduce((sum, bot) => sum + bot.unknown, 0)} unknown`);
});
