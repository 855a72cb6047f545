// How the client tells a dead link from a slow one, and an outage from a refusal.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { guest, RelayClient, RoomClient } from '../src/index.js';
import { seated } from './fake-relay.js';
import { fakeRoom, fakeWorld, outcome, record } from './fakes.js';

const ROOM = 'ws://game.test/rooms/arena/a';
const reasons = (statuses) => statuses.map(([status, cause]) => `${status} ${cause?.reason}`);

function assertLostAfter(ms, client, clock) {
  clock.tick(ms - 1);
  assert.equal(client.status, 'open');
  clock.tick(1);
  assert.equal(client.status, 'connecting');
}

for (const idleMs of [0, 500, 11_000]) {
  test(`a command to a silent server, ${idleMs} ms after a pong, is noticed in timeoutMs`, async (t) => {
    const { room, clock } = await fakeRoom(t);
    clock.tick(idleMs);
    outcome(room.send(1));
    assertLostAfter(10_000, room, clock);
  });
}

test('commands that are answered cost no pings, and a slow one keeps a live link', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  for (let id = 1; id <= 100; id++) {
    room.send(1);
    clock.tick(50);
    socket.say({ t: 'ack', id, seq: id });
  }
  assert.equal(socket.pings, 1);
  outcome(room.send('slow'));
  for (let round = 0; round < 6; round++) {
    clock.tick(2500);
    socket.say('pong');
  }
  assertLostAfter(10_000, room, clock);
});

test('a request to a silent relay is noticed in timeoutMs', async (t) => {
  const { relay, socket, clock } = await seated(t);
  clock.tick(2500);
  socket.say({ type: 'Pong' });
  relay.setReady(true);
  assertLostAfter(10_000, relay, clock);
});

test('a server that upgrades and says nothing is given up, and the next attempt allows it longer', async (t) => {
  const { socket, reconnect, clock } = await fakeRoom(t, null);
  clock.tick(10_000);
  assert.equal(socket.readyState, 3);
  const next = await reconnect(null);
  clock.tick(19_999);
  assert.equal(next.readyState, 1);
});

test('a pong that waited out a pause of the page is in time', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  room.ping();
  clock.jump(12_000);
  socket.say('pong');
  clock.tick(2000);
  assert.equal(room.status, 'open');
});

/** A room whose upgrades all fail, and whose server gives `answer` when it is asked why. */
async function refused(t, answer, options) {
  const world = fakeWorld(t);
  const report = t.mock.method(console, 'error', () => {});
  world.http.answer = () => answer;
  const room = new RoomClient(ROOM, { WebSocket: world.WebSocket, token: 'fixed', ...options });
  const statuses = record(room, 'status');
  await world.clock.tickAsync(0);
  world.sockets[0]?.hangUp();
  await world.clock.tickAsync(0);
  return { ...world, statuses: reasons(statuses), reports: report.mock.calls.map((call) => call.arguments[0]) };
}

test('a refusal that cannot mend closes the client, with its reason', async (t) => {
  const { statuses, reports, clock, http } = await refused(t, [401, { error: 'token_expired', message: 'too old' }]);
  assert.deepEqual([statuses, reports], [['closed token_expired'], ['tickshard: too old (token_expired)']]);
  assert.match(http.requests[0].url, /^http:\/\/game\.test\/rooms\/arena\/a\?token=fixed&/);
  assert.equal(clock.countTimers(), 0);
});

class Forbidden {
  constructor(url) {
    throw new Error(`no socket to ${url}`);
  }
}

for (const [name, answer, options, expected] of [
  [
    'a token function may do better',
    [401, { error: 'token_expired' }],
    { token: () => 't' },
    'connecting token_expired',
  ],
  ['no token mends a mistyped game', [404, { error: 'no_such_game' }], { token: () => 't' }, 'closed no_such_game'],
  ['a failing disk may mend', [503, { error: 'unavailable' }], {}, 'connecting unavailable'],
  ["a proxy's own 404 may mend", [404, { error: 'Not Found' }], {}, 'connecting '],
  [
    'without `reconnect` the reason is told too',
    [503, { error: 'unavailable' }],
    { reconnect: false },
    'closed unavailable',
  ],
  ['a server without guests is final', [404, { error: 'not_enabled' }], { token: guest() }, 'closed guests_off'],
  ['a socket that the page may not open is final', undefined, { WebSocket: Forbidden }, 'closed connect_failed'],
]) {
  test(name, async (t) => {
    const { statuses, reports } = await refused(t, answer, options);
    assert.deepEqual(statuses, [expected]);
    assert.doesNotMatch(reports.join(), /fixed/);
  });
}

test('a client that has been in the room outlasts a node without the game', async (t) => {
  const { room, socket, http, nextSocket, reconnect } = await fakeRoom(t);
  const statuses = record(room, 'status');
  http.answer = () => [404, { error: 'no_such_game' }];
  socket.hangUp(1012);
  (await nextSocket()).hangUp();
  await reconnect({});
  assert.deepEqual(reasons(statuses), ['connecting ', 'connecting no_such_game', 'open undefined']);
});

test('a relay that refuses the page fails the join', async (t) => {
  const { WebSocket, nextSocket, http } = fakeWorld(t);
  t.mock.method(console, 'error', () => {});
  http.answer = () => [403, { error: 'origin_not_allowed' }];
  const relay = new RelayClient('ws://game.test/v3/ws', { game: 'g', WebSocket });
  const joined = outcome(relay.join({ name: 'me' }));
  (await nextSocket()).hangUp();
  assert.deepEqual([await joined, relay.status], ['ORIGIN_NOT_ALLOWED', 'closed']);
});

/** A room in Firefox whose server has announced a restart, and has failed two sockets since. */
async function outageInFirefox(t) {
  const real = Object.getOwnPropertyDescriptor(globalThis, 'navigator');
  Object.defineProperty(globalThis, 'navigator', { value: { userAgent: 'Gecko Firefox/140.0' }, configurable: true });
  t.after(() => (real ? Object.defineProperty(globalThis, 'navigator', real) : delete globalThis.navigator));
  const world = await fakeRoom(t);
  world.socket.hangUp(1012);
  for (let failed = 0; failed < 2; failed++) (await world.nextSocket()).hangUp();
  return world;
}

test('Firefox opens no more sockets until HTTP answers', async (t) => {
  const { sockets, http, clock } = await outageInFirefox(t);
  http.answer = () => [502];
  await clock.tickAsync(20_000);
  assert.equal(sockets.length, 3);
  http.answer = () => [426, { error: 'upgrade_required' }];
  await clock.tickAsync(5000);
  assert.equal(sockets.length, 4);
});

test('Firefox gets back in the end where HTTP is forbidden', async (t) => {
  const { room, reconnect } = await outageInFirefox(t);
  await reconnect({});
  assert.equal(room.status, 'open');
});
