// A panic in each of a game's hooks, as the dashboard shows it. The game is examples/panics.rs.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { SECRET } from '../rooms/server.mjs';
import { startOn } from '../stores/support.js';
import { shows } from '../support/browser.js';
import { openDashboard } from './browser.js';
import { connect, play, scrape, start, succeed } from './support.js';

const PANICS = 'examples/panics';

test('a panic in each hook is listed with its room, message and place in the source', async (t) => {
  const server = await start(t, PANICS);
  const page = await openDashboard(t, server);
  const visit = (room, player, options) => connect(t, server, `panics/${room}`, player, options);
  const ignore = () => {};

  /** What makes each hook run, once it is set to panic. Those with `null` run as part of that command. */
  const triggers = {
    command: (ann) => ann.send('setTimer'),
    join: () => visit('join', 'bob'),
    arrive: async () => (await play(t, server, 'panics/elsewhere', 'bob', { reconnect: true })).send({ moveTo: 'arrive' }),
    spectate: () => visit('spectate', 'eve', { spectate: true }),
    spectator_view: () => visit('spectator_view', 'eve', { spectate: true }),
    leave: (ann) => ann.leave(),
    empty: (ann) => ann.leave(),
    disconnect: (ann) => ann.close(),
    reconnect: (ann) => (ann.close(), shows(page, '#rooms tr', 'panics/reconnectawake0').then(() => visit('reconnect', 'ann'))),
    ticks_while_empty: (ann) => ann.close(),
    timer: (ann) => ann.send('setTimer'),
    defer: (ann) => ann.send('defer'),
    work: (ann) => ann.send('defer'),
    tick: null,
    should_tick: null,
    view: null,
    serialize: null,
    clone: null,
  };
  /** Code that is no hook of its own is reported under what it was run for. */
  const reportedAs = { work: 'defer', serialize: 'command', clone: 'room', migrate: 'load' };
  const isListed = (page, hook) => {
    const source = String.raw`<b>${hook}</b> was asked to panic at examples/panics\.rs:\d+`;
    return shows(page, '#faults li', new RegExp(`^panics/${hook}${reportedAs[hook] ?? hook}[ ,].*${source}`));
  };

  await page.fill('#search', 'reconnect');
  for (const [hook, trigger] of Object.entries(triggers)) {
    const ann = await play(t, server, `panics/${hook}`, 'ann');
    const chosen = ann.send({ panicIn: hook }).catch(ignore);
    if (trigger) await chosen.then(() => trigger(ann)).catch(ignore);
  }
  await Promise.all(Object.keys(triggers).map((hook) => isListed(page, hook)));
  assert.equal(await page.locator('#faults b').count(), 0);

  await (await play(t, server, 'panics/migrate', 'ann')).send({ panicIn: 'migrate' });
  await succeed(server, 'backup', 'saved.backup');
  const env = { TICKSHARD_TOKEN_SECRET: SECRET, NEXT_VERSION: 'yes' };
  const next = await startOn(t, join(server.directory, 'saved.backup'), PANICS, { env });
  connect(t, next, 'panics/migrate', 'ann');
  await isListed(await openDashboard(t, next), 'migrate');
});

test('a lost timer stays at the top, however many other faults follow', async (t) => {
  const server = await start(t, PANICS);
  server.cores = 1;
  await server.restart('SIGTERM');
  const ann = await play(t, server, 'panics/final', 'ann');
  await ann.send({ panicIn: 'timer' });
  await ann.send('setTimer');
  const page = await openDashboard(t, server);
  await shows(page, '#faults li', 'is lost');
  const others = Array.from({ length: 50 }, async (_, number) => {
    const bob = await play(t, server, `panics/other-${number}`, 'bob');
    await bob.send({ panicIn: 'command' });
    await assert.rejects(bob.send('setTimer'));
  });
  await Promise.all(others);
  await shows(page, '#problems li', '51 panics or faults');
  assert.doesNotMatch(await page.innerText('#faults'), /is lost/);
  await shows(page, '#problems .problem', /^panics\/final: It may wait for ever.*the timer "soon" is lost/);
  assert.equal((await scrape(server))('tickshard_lost_timers_total', 'game="panics"'), 1);
});
