// Nothing that was closed or left acts again, whatever it was waiting for.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Predictor, RelayClient, RoomClient } from '../src/index.js';
import { failed, message, seated, snapshot, types } from './fake-relay.js';
import { fakeRoom, fakeWorld, outcome, record, welcome } from './fakes.js';

const later = (value) => new Promise((resolve) => setTimeout(resolve, 3000, value));

/** Each brings a client that has just been made to one of its waits. */
const WAITS = {
  'its first attempt': () => {},
  'its token': ({ clock }) => clock.tickAsync(1000),
  'the upgrade': ({ nextSocket }) => nextSocket(),
  'its greeting': async ({ nextSocket }) => (await nextSocket()).accept(),
  'the reason for a refusal': async ({ nextSocket, http }) => {
    http.answer = () => later([404, { error: 'no_such_game' }]);
    (await nextSocket()).hangUp();
  },
  'its next attempt': async ({ nextSocket }) => (await nextSocket()).hangUp(1012),
};

for (const [wait, reach] of Object.entries(WAITS)) {
  for (const [name, make, end] of [
    ['a room is closed', makeRoom, 'close'],
    ['a room is left', makeRoom, 'leave'],
    ['a relay client is closed', makeRelay, 'close'],
  ]) {
    test(`${name} while it waits for ${wait}`, async (t) => {
      const world = fakeWorld(t);
      const token = t.mock.fn(() => later('token'));
      const { client, asked } = make(world.WebSocket, token);
      await reach(world);
      const activity = () => [world.sockets.length, world.http.requests.length, token.mock.callCount()];
      const [before, statuses] = [activity(), record(client, 'status')];
      await client[end]();
      await world.clock.tickAsync(120_000);
      assert.deepEqual([activity(), statuses.map(([status]) => status)], [before, ['closed']]);
      assert.match(await asked, /^(not_connected|CANCELLED)$/);
      assert.ok(world.sockets.every(({ readyState }) => readyState === 3));
      assert.equal(world.clock.countTimers(), 0);
    });
  }
}

function makeRoom(WebSocket, token) {
  const client = new RoomClient('ws://game.test/rooms/arena/a', { WebSocket, token });
  return { client, asked: outcome(client.send(1)) };
}

function makeRelay(WebSocket, connectToken) {
  const client = new RelayClient('ws://game.test/v3/ws', { game: 'g', WebSocket, connectToken });
  return { client, asked: outcome(client.join({ name: 'me' })) };
}

for (const [name, answer] of [
  ['is confirmed', (socket) => socket.say({ t: 'ack', id: 1, seq: 1 })],
  ['loses its connection', (socket) => socket.hangUp()],
  ['meets a handover', (socket) => socket.hangUp(4004, 'cave')],
  ['crashes the hook', (socket) => socket.say({ t: 'reject', id: 1, reason: 'internal_error' })],
  ['is never answered', () => {}],
]) {
  test(`a leave that ${name} closes the client`, async (t) => {
    const { room, socket, sockets, clock } = await fakeRoom(t);
    const statuses = record(room, 'status');
    const outcomes = Promise.all([room.leave(), room.leave(), room.send(1)].map(outcome));
    assert.deepEqual(socket.take(), [{ t: 'leave', id: 1 }]);
    answer(socket);
    await clock.tickAsync(10_000);
    assert.deepEqual(await outcomes, ['ok', 'ok', 'not_connected']);
    assert.deepEqual([statuses, sockets.length], [[['closed', { code: 4003, reason: 'left' }]], 1]);
    assert.equal(clock.countTimers(), 0);
  });
}

test('a leave waits out the rate limit, and only the game can refuse it', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  const left = outcome(room.leave());
  socket.say({ t: 'reject', id: 1, reason: 'rate_limited' });
  await clock.tickAsync(250);
  socket.say({ t: 'reject', id: 2, reason: 'in_combat' });
  assert.deepEqual([await left, room.status], ['in_combat', 'open']);
  room.send(1);
  assert.deepEqual(
    socket.take().map(({ t }) => t),
    ['leave', 'leave', 'cmd'],
  );
});

test('`closed` is the last event, also when a listener closes the room', async (t) => {
  const { room, socket } = await fakeRoom(t, null);
  room.on('status', () => room.close());
  const events = ['status', 'presence', 'state'].map((event) => record(room, event));
  socket.say(welcome());
  assert.deepEqual(events, [[['closed', { code: 1000, reason: 'closed' }]], [], []]);
});

test('a predictor that a listener closes says no more', async (t) => {
  const { room, socket } = await fakeRoom(t);
  room.on('state', () => predictor.close());
  const onState = t.mock.fn();
  const predictor = new Predictor(room, { apply() {}, onState });
  socket.say({ t: 'state', seq: 1, tick: 0, state: {} });
  assert.equal(onState.mock.callCount(), 0);
});

test('a lobby that is left during an outage is not entered again', async (t) => {
  const { relay, socket, reconnect, clock } = await seated(t);
  socket.hangUp();
  const next = await reconnect();
  next.say(failed('ReconnectionFailed', 'PLAYER_ALREADY_CONNECTED'));
  relay.leave();
  const last = await reconnect();
  clock.tick(5000);
  assert.deepEqual([types(next), types(last)], [['Reconnect', 'LeaveRoom'], []]);
  assert.deepEqual([relay.lobby, relay.seat, relay.status], [undefined, undefined, 'open']);
});

for (const news of [
  message('GameStarting', {}),
  message('Reconnected', snapshot({ lobby_state: 'finalized', sender_watermarks: [] })),
]) {
  test(`a lobby that a listener leaves on ${news.type} does not start`, async (t) => {
    const { relay, socket } = await seated(t);
    relay.on('lobby', (lobby) => lobby && relay.leave());
    const starts = record(relay, 'start');
    socket.say(news);
    assert.deepEqual([starts, relay.lobby], [[], undefined]);
  });
}
