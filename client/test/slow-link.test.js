import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RoomClient, SlowLink } from '../src/index.js';
import { fakeWorld, outcome, record, welcome } from './fakes.js';

async function connect(t, settings) {
  const world = fakeWorld(t);
  const link = new SlowLink(settings);
  const room = new RoomClient('ws://game.test/rooms/arena/lobby', { WebSocket: link.socketClass(world.WebSocket) });
  const socket = await world.nextSocket();
  socket.accept();
  socket.say(welcome());
  await world.clock.tickAsync(500);
  return { ...world, link, room, socket };
}

test('messages are late in both directions, and keep their order through jitter', async (t) => {
  const { room, socket, clock } = await connect(t, { roundTripMs: 200, jitterMs: 50 });
  const messages = record(room, 'message');
  const numbers = [...Array(50).keys()];
  for (const n of numbers) {
    outcome(room.send(n));
    socket.say({ t: 'msg', d: n });
  }
  await clock.tickAsync(99);
  assert.deepEqual([socket.take(), messages], [[], []]);
  await clock.tickAsync(51);
  assert.deepEqual([socket.take().map(({ data }) => data), messages.flat()], [numbers, numbers]);
});

test('a cut loses what is on its way, and lets nothing connect until it is mended', async (t) => {
  const { room, socket, sockets, clock, link, nextSocket } = await connect(t, { roundTripMs: 200 });
  const messages = record(room, 'message');
  outcome(room.send('up'));
  socket.say({ t: 'msg', d: 'down' });
  link.cut();
  const request = assert.rejects(link.carry(assert.fail), /cut/);
  await clock.tickAsync(5000);
  await request;
  assert.deepEqual(
    [room.status, socket.readyState, socket.take(), messages, sockets.length],
    ['connecting', 3, [], [], 1],
  );
  link.mend();
  const next = await nextSocket();
  next.accept();
  next.say(welcome());
  await clock.tickAsync(100);
  assert.equal(room.status, 'open');
});

test("the server's last words come before its close", async (t) => {
  const { room, socket, clock } = await connect(t, { roundTripMs: 100, jitterMs: 100 });
  const [messages, statuses] = [record(room, 'message'), record(room, 'status')];
  socket.say({ t: 'msg', d: 'bye' });
  socket.hangUp(4003, 'kicked');
  await clock.tickAsync(150);
  assert.deepEqual([messages, statuses], [[['bye']], [['closed', { code: 4003, reason: 'kicked' }]]]);
});
