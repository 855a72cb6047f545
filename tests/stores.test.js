// What released binaries stored opens whole. stores/README.md says what that is.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROBE, api } from './admin/support.js';
import { SECRET } from './rooms/server.mjs';
import { checkHandovers, checkPlay } from './stores/checks.js';
import { RELEASES, checkClock, configure, enter, notesOf } from './stores/support.js';
import { pathOf, startOn, startWebhook } from './stores/support.js';
import { clockAt } from './support/preload.js';
import { until } from './support/until.js';

const YEAR_MS = 365.25 * 24 * 3_600_000;
const ROOMS_WRITTEN_AT = Date.parse('2026-12-31T19:10Z');
const NUMBERS = Array.from({ length: 12 }, (_, index) => index + 1);

async function startAt(t, atMs, file, program, { args, env } = {}) {
  const clock = clockAt(t, atMs).env;
  const server = await startOn(t, pathOf(file), program, { args, env: { ...env, ...clock }, cores: 3 });
  await checkClock(server, clock);
  return server;
}

const stateOf = async (server, number) => (await api(server, `GET /api/rooms/probe/r${number}`)).state;

for (const extension of ['tar.gz', 'backup']) {
  const rooms = `b537366/rooms.${extension}`;

  test(`${rooms} has every room, seat and secret, and a result to deliver`, async (t) => {
    const webhook = await startWebhook(t);
    const options = { args: configure(t, webhook), env: { TICKSHARD_TOKEN_SECRET: SECRET } };
    const server = await startAt(t, ROOMS_WRITTEN_AT, rooms, PROBE, options);
    assert.equal((await api(server, 'GET /api/rooms?search=probe/')).total, NUMBERS.length);
    // A seat is kept for 2 s only, so its end is what shows that it was there.
    for (const number of NUMBERS) await until(async () => (await stateOf(server, number)).log.includes('leave:ann'));
    const { ticks } = await stateOf(server, 12);
    await until(async () => (await stateOf(server, 12)).ticks > ticks);

    for (const number of NUMBERS) {
      const { running, while_empty, log } = await stateOf(server, number);
      assert.deepEqual([running, while_empty, log.includes('timer:far')], [number % 2 === 0, number === 12, false]);
      const { view } = await enter(t, server, `probe/r${number}`, 'ann');
      assert.deepEqual([view.count, view.doc, view.secret], [number, { text: 'é'.repeat(500 * number) }, `s${number}`]);
    }
    await until(() => webhook.taken.length);
    assert.deepEqual(webhook.taken.map(({ game, room, result }) => [game, room, result.winner]), [['ranked', 'final', 'ann']]);
  });

  test(`${rooms} has timers that fire after a century`, async (t) => {
    const server = await startAt(t, ROOMS_WRITTEN_AT + 101 * YEAR_MS, rooms, PROBE);
    for (const number of NUMBERS) await until(async () => (await stateOf(server, number)).log.includes('timer:far'));
  });

  for (const release of RELEASES) {
    const [busy, notes] = [`${release}/busy.${extension}`, notesOf(`${release}/busy`)];
    const opener = (t) => (program, args) => startAt(t, notes.writtenAt, busy, program, { args });
    test(`${busy} has handovers that arrive once`, (t) => checkHandovers(t, opener(t)));
    test(`${busy} has its seats, lobbies, results and token secret`, (t) => checkPlay(t, opener(t), notes));
  }
}
