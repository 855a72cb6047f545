import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RoomClient } from '../src/index.js';
import { bytes, fakeRoom, fakeWorld, record, welcome } from './fakes.js';

test('the address keeps its prefix and query, and says what the client speaks', async (t) => {
  const { WebSocket, nextSocket } = fakeWorld(t);
  new RoomClient('https://game.test/play/rooms/arena/a?region=eu#top', { WebSocket, token: (id) => `for ${id}&` });
  const { url } = await nextSocket();
  const { client, ...query } = Object.fromEntries(url.searchParams);
  assert.equal(url.origin + url.pathname + url.hash, 'wss://game.test/play/rooms/arena/a');
  assert.deepEqual(query, { region: 'eu', token: 'for a&', v: '5', patches: 'b2' });
  assert.match(client, /^[\w-]{16,64}$/);

  new RoomClient('ws://game.test/rooms/arena/a', { WebSocket, binary: false, spectate: true });
  assert.equal((await nextSocket()).url.search, '?v=5&spectate=1');
});

test('a mistake in setting up is named at once', (t) => {
  const { WebSocket } = fakeWorld(t);
  assert.throws(() => new RoomClient('ws://game.test/rooms/arena/a', { WebSocket: null }), /npm install ws/);
  assert.throws(() => new RoomClient('rooms/arena/a', { WebSocket }), /ws:\/\//);
  assert.throws(() => new RoomClient('localhost:3536/rooms/arena/a', { WebSocket }), /ws:\/\//);
  assert.throws(() => new RoomClient('ws://game.test/rooms/arena/my room', { WebSocket }), /room id/);
});

test('views, presence and messages reach their listeners', async (t) => {
  const seen = [];
  const note = (value) => seen.push(value);
  const { room, socket } = await fakeRoom(t, {}, { onState: note, onMessage: note, onStatus: note });
  socket.say(
    { t: 'patch', seq: 1, tick: 0, from: 0, p: { n: [1] } },
    { t: 'future', n: 9 },
    bytes('b1 05 02 00 01 01 016e 01 01 0302'),
    { t: 'msg', d: 'hello' },
    { t: 'state', seq: 3, tick: 0, state: 7 },
    {
      t: 'presence',
      set: [
        { id: 'b', connected: true },
        { id: 'c', connected: true },
      ],
    },
    {
      t: 'presence',
      gone: ['me'],
      set: [
        { id: 'b', connected: false },
        { id: 'me', connected: true },
      ],
    },
  );
  assert.deepEqual(seen, ['open', { n: 0 }, { n: 1 }, { n: 2 }, 'hello', 7]);
  assert.deepEqual(
    room.players.map(({ id, connected }) => `${id} ${connected}`),
    ['b false', 'c true', 'me true'],
  );
  assert.deepEqual([room.you, room.seq], ['me', 3]);
});

test('a listener that throws is reported and harms nothing', async (t) => {
  const report = t.mock.method(console, 'error', () => {});
  const { room, socket } = await fakeRoom(t);
  room.on('message', () => assert.fail('broken'));
  const messages = record(room, 'message');
  socket.say({ t: 'msg', d: 1 });
  assert.deepEqual([messages, room.status, report.mock.callCount()], [[[1]], 'open', 1]);
});

for (const [name, frame, reason] of [
  ['a patch of another view', { t: 'patch', seq: 5, tick: 0, from: 4, p: {} }, 'missed_patch'],
  ['damaged bytes', bytes('b1 04'), 'bad_frame'],
  ['text that is not JSON', '{', 'bad_frame'],
]) {
  test(`${name} leads to a fresh connection`, async (t) => {
    const { room, socket, reconnect } = await fakeRoom(t);
    const statuses = record(room, 'status');
    socket.say(frame, { t: 'state', seq: 9, tick: 0, state: 'from the abandoned socket' });
    assert.deepEqual([room.state, statuses[0][1].reason], [{ n: 0 }, reason]);
    await reconnect({ state: { n: 5 } });
    assert.deepEqual([room.state, room.status], [{ n: 5 }, 'open']);
  });
}

test('close codes decide between stopping and retrying', async (t) => {
  const { WebSocket, nextSocket, clock } = fakeWorld(t);
  const final = [4000, 4001, 4002, 4003, 4004, 4099];
  for (const code of [...final, 1000, 1001, 1006, 1011, 1012, 1013, 4100]) {
    const room = new RoomClient('ws://game.test/rooms/arena/a', { WebSocket });
    (await nextSocket()).hangUp(code);
    await clock.tickAsync(0);
    assert.equal(room.status, final.includes(code) ? 'closed' : 'connecting', `code ${code}`);
    room.close();
    assert.equal(clock.countTimers(), 0);
  }
  const once = new RoomClient('ws://game.test/rooms/arena/a', { WebSocket, reconnect: false });
  (await nextSocket()).hangUp();
  await clock.tickAsync(0);
  assert.equal(once.status, 'closed');
});

test('retries back off to five seconds, and start over after a welcome', async (t) => {
  let { socket, nextSocket, clock } = await fakeRoom(t);
  for (const longestMs of [250, 500, 1000, 2000, 4000, 5000, 5000, 'welcome', 250]) {
    if (longestMs === 'welcome') {
      socket.accept();
      socket.say(welcome());
      continue;
    }
    const lostAt = clock.now;
    socket.hangUp();
    socket = await nextSocket();
    const waitMs = socket.madeAt - lostAt;
    assert.ok(waitMs >= longestMs / 2 && waitMs <= longestMs, `${waitMs} of ${longestMs}`);
  }
});

test('after an announced restart it tries four times a second for a while', async (t) => {
  let { socket, nextSocket, clock } = await fakeRoom(t);
  const waits = [];
  for (let code = 1012; waits.length < 26; code = 1006) {
    const lostAt = clock.now;
    socket.hangUp(code);
    socket = await nextSocket();
    waits.push(socket.madeAt - lostAt);
  }
  assert.ok(waits.slice(0, 20).every((waitMs) => waitMs <= 250));
  assert.ok(waits.at(-1) >= 2500);
});

test('a token source that fails or hangs is asked again', async (t) => {
  const { WebSocket, nextSocket } = fakeWorld(t);
  const answers = [() => Promise.reject(new Error('down')), () => new Promise(() => {}), () => 'good'];
  const room = new RoomClient('ws://game.test/rooms/arena/a', {
    WebSocket,
    token: (_, { failures }) => answers[failures](),
  });
  const statuses = record(room, 'status');
  assert.equal((await nextSocket()).url.searchParams.get('token'), 'good');
  assert.deepEqual(
    statuses.map(([, { reason }]) => reason),
    ['token_failed', 'timeout'],
  );
});

test('patches do not hide that pings go unanswered', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  for (let second = 1; second <= 34; second++) {
    clock.tick(1000);
    socket.say({ t: 'patch', seq: second, tick: second, p: {} });
  }
  assert.equal(room.status, 'open');
  clock.tick(1000);
  assert.equal(room.status, 'connecting');
});

test('an idle link that answers its pings stays', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  for (let round = 0; round < 5; round++) {
    clock.tick(25_000);
    socket.say('pong');
  }
  assert.deepEqual([room.status, socket.pings], ['open', 6]);
});

test('a handover goes to the named room at once, with a token for it', async (t) => {
  const { room, socket, reconnect, clock } = await fakeRoom(t, {}, { token: (id) => id });
  const moves = record(room, 'moved');
  socket.hangUp(4004, 'cave');
  const next = await reconnect({});
  assert.deepEqual(
    [next.url.pathname, next.url.searchParams.get('token'), clock.now],
    ['/rooms/arena/cave', 'cave', 0],
  );
  assert.deepEqual([moves, room.roomId], [[['cave']], 'cave']);
});

test('handovers that go round in a circle slow down', async (t) => {
  let { socket, nextSocket, clock } = await fakeRoom(t);
  for (let hop = 0; hop < 10; hop++) {
    socket.hangUp(4004, `room${hop % 2}`);
    socket = await nextSocket();
  }
  assert.ok(clock.now > 10_000);
});

test('a spectator is open before it has a view', async (t) => {
  const { room, socket } = await fakeRoom(t, null, { spectate: true });
  socket.say({ t: 'spectating', v: 5, you: 'me', tickRate: 20, delay: 3000, players: [] });
  assert.deepEqual([room.status, room.state, room.delayMs], ['open', undefined, 3000]);
  await room.leave();
  assert.equal(room.status, 'closed');
});
