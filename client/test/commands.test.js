import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fakeRoom, outcome, seededRandom, welcome } from './fakes.js';

const sendAll = (room, ...commands) => Promise.all(commands.map((command) => outcome(room.send(command))));
const ids = (socket) => socket.take().map(({ id }) => id);

test('a command leaves `unconfirmed` in the step that shows it', async (t) => {
  const { room, socket } = await fakeRoom(t);
  const outcomes = sendAll(room, 'a', 'b', 'c', 'd');
  assert.deepEqual(socket.take()[0], { t: 'cmd', id: 1, data: 'a' });
  const seen = [];
  for (const event of ['state', 'settled']) room.on(event, () => seen.push([room.state.n, room.unconfirmed.length]));
  socket.say({ t: 'reject', id: 2, reason: 'no_gold' }, { t: 'patch', seq: 1, tick: 0, c: 3, p: { n: [2] } });
  socket.say({ t: 'ack', id: 1, seq: 1 }, { t: 'ack', id: 4, seq: 1 });
  assert.deepEqual(seen, [
    [0, 3],
    [2, 1],
    [2, 1],
    [2, 1],
    [2, 0],
  ]);
  assert.deepEqual(await outcomes, ['ok', 'no_gold', 'ok', 'ok']);
});

test('a welcome tells the fate of each command in flight', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t);
  const outcomes = sendAll(room, 1, 2, 3, 4);
  socket.hangUp();
  const later = sendAll(room, 5);
  const next = await reconnect({ c: 3, from: 1, refused: [[2, 'no_gold']] });
  assert.deepEqual(ids(next), [4, 5]);
  assert.equal(next.url.searchParams.get('client'), socket.url.searchParams.get('client'));
  next.say({ t: 'state', seq: 1, tick: 0, c: 5, state: {} });
  assert.deepEqual([await outcomes, await later], [['disconnected', 'no_gold', 'ok', 'ok'], ['ok']]);
});

test('with no record in the room, nothing is sent twice', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t);
  const first = sendAll(room, 1);
  socket.hangUp();
  const second = sendAll(room, 2);
  const next = await reconnect({});
  assert.deepEqual(ids(next), [2]);
  next.say(welcome());
  assert.deepEqual([await first, await second, ids(next)], [['disconnected'], ['disconnected'], []]);
});

test('commands wait for a connection only so long', async (t) => {
  const { room, socket, clock } = await fakeRoom(t);
  const sent = sendAll(room, 1);
  socket.hangUp();
  await clock.tickAsync(5000);
  const unsent = sendAll(room, 2);
  await clock.tickAsync(5000);
  assert.deepEqual([await sent, room.unconfirmed], [['disconnected'], [{ id: 2, command: 2 }]]);
  await clock.tickAsync(5000);
  assert.deepEqual(await unsent, ['not_connected']);
});

test('keepCommandsMs 0 neither waits nor resends', async (t) => {
  const { room, socket } = await fakeRoom(t, {}, { keepCommandsMs: 0 });
  const sent = sendAll(room, 1);
  socket.hangUp();
  assert.deepEqual([await sent, await sendAll(room, 2)], [['disconnected'], ['not_connected']]);
  assert.equal(socket.url.searchParams.has('client'), false);
});

test('closing and handovers fail what is pending', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t);
  const beforeMove = sendAll(room, 1);
  socket.hangUp(4004, 'cave');
  assert.deepEqual(ids(await reconnect({ c: 0 })), []);
  const beforeClose = sendAll(room, 2);
  room.close();
  assert.deepEqual([await beforeMove, await beforeClose], [['disconnected'], ['disconnected']]);
  assert.deepEqual(await sendAll(room, 3), ['not_connected']);
});

test('the queue has a limit, and takes only JSON', async (t) => {
  const { room } = await fakeRoom(t, null);
  await assert.rejects(room.send(1n), TypeError);
  sendAll(room, ...Array(1024).keys());
  assert.deepEqual(await sendAll(room, 'one more'), ['too_many_commands']);
});

test('a command that the room could not read never passes for a success', async (t) => {
  const { room, socket } = await fakeRoom(t);
  const tooLarge = { t: 'error', reason: 'message_too_large' };
  const alone = sendAll(room, 'big');
  socket.say(tooLarge);
  assert.deepEqual(await alone, ['message_too_large']);

  const mixed = sendAll(room, 'small', 'big', 'small', 'big');
  socket.say(tooLarge, tooLarge, { t: 'patch', seq: 1, tick: 1, c: 4, p: {} });
  socket.say({ t: 'ack', id: 2, seq: 1 }, { t: 'ack', id: 4, seq: 1 });
  assert.deepEqual(await mixed, ['ok', 'message_too_large', 'ok', 'message_too_large']);
});

test('a command that got the connection closed is not sent again', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t);
  const outcomes = sendAll(room, 'x'.repeat(1e6), 'small');
  socket.hangUp(1009);
  const next = await reconnect({ c: 0 });
  assert.deepEqual(ids(next), [2]);
  next.say({ t: 'ack', id: 2, seq: 1 });
  assert.deepEqual(await outcomes, ['message_too_large', 'ok']);
});

test('over a link that loses both commands and answers, each runs once and is reported truly', async (t) => {
  let { room, socket, reconnect } = await fakeRoom(t);
  const random = seededRandom(7);
  const ran = [];
  const outcomes = [];
  const record = { c: 0, refused: [] };
  const serve = ({ id, data }) => {
    record.c = id;
    if (data % 5 === 0) record.refused.push([id, 'fifth']);
    else ran.push(data);
    return data % 5 === 0 ? { t: 'reject', id, reason: 'fifth' } : { t: 'ack', id, seq: id };
  };
  while (outcomes.length < 1000) {
    for (let left = random(5); left > 0; left--) outcomes.push(outcome(room.send(outcomes.length)));
    const answers = socket.take().slice(0, random(8)).map(serve);
    socket.say(...answers.slice(0, random(4)));
    socket.hangUp();
    socket = await reconnect(record);
  }
  socket.say(...socket.take().map(serve));
  assert.deepEqual(
    await Promise.all(outcomes),
    outcomes.map((_, n) => (n % 5 ? 'ok' : 'fifth')),
  );
  assert.deepEqual(
    ran,
    [...outcomes.keys()].filter((n) => n % 5),
  );
});
