// What the client makes of a room that has crashed, or has been deployed anew.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BufferedInterpolator, Predictor } from '../src/index.js';
import { fakeRoom, outcome, record } from './fakes.js';

const RUNNING = { tickRate: 10, ms: 0, epoch: 1 };

test('a rollback is reported once, and only if it took ticks that this client saw in this room', async (t) => {
  let { room, socket, reconnect } = await fakeRoom(t, null);
  const rollbacks = record(room, 'rollback');
  for (const [why, close, tick, rollback, expected] of [
    ['before the first greeting', [1012], 50, { at: 1, tick: 0 }, []],
    ['known already', [1012], 60, { at: 1, tick: 0 }, []],
    ['new', [1012], 57, { at: 2, tick: 56 }, [[4]]],
    ['to a tick not yet seen', [1012], 90, { at: 3, tick: 80 }, []],
    ['in another room', [4004, 'cave'], 9, { at: 4, tick: 5 }, []],
  ]) {
    socket.hangUp(...close);
    socket = await reconnect({ ...RUNNING, tick, rollback });
    assert.deepEqual(rollbacks.splice(0), expected, why);
  }
});

for (const [name, close] of [
  ['a rollback', [1012]],
  ['a handover', [4004, 'cave']],
]) {
  test(`nothing is blended across ${name}, even if the room is at a later tick`, async (t) => {
    const { room, socket, reconnect } = await fakeRoom(t, RUNNING);
    const buffer = new BufferedInterpolator(room, ['x']);
    room.on('state', (view) => buffer.update({ dot: view }));
    socket.say({ t: 'state', seq: 1, tick: 8, state: { x: 80 } });
    socket.hangUp(...close);
    await reconnect({ ...RUNNING, tick: 9, rollback: { at: 1, tick: 4 }, state: { x: 5 } });
    assert.deepEqual(buffer.at('dot'), { x: 5 });
  });
}

test('a command that waits through a rollback is predicted from the tick that the room went back to', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t, { ...RUNNING, tick: 50, state: { x: 0, speed: 0 } });
  const predictor = new Predictor(room, {
    apply: (draft, speed) => (draft.speed = speed),
    tick: (draft) => (draft.x += draft.speed),
  });
  outcome(room.send(3));
  socket.hangUp();
  await reconnect({ ...RUNNING, tick: 45, c: 0, rollback: { at: 1, tick: 45 }, state: { x: 0, speed: 0 } });
  assert.deepEqual(predictor.state, { x: 3, speed: 3 });
});

for (const [gameVersion, expected] of [
  [undefined, [3, 4]],
  [1, [2, 3, 4]],
  [3, [4]],
]) {
  test(`with gameVersion ${gameVersion}, each newer version is reported once, before its view`, async (t) => {
    let { room, socket, reconnect } = await fakeRoom(t, {}, { gameVersion });
    const events = [];
    room.on('outdated', (version) => events.push(version));
    room.on('state', (view) => events.push(`view ${view}`));
    for (const version of [2, 1, 3, 3, undefined, 4]) {
      socket.hangUp(1012);
      socket = await reconnect({ gameVersion: version, state: version ?? 0 });
    }
    assert.deepEqual(events.filter(Number.isInteger), expected);
    assert.deepEqual(events.slice(-2), [4, 'view 4']);
  });
}

test('an unreadable room is tried again with backoff, and the page is told why', async (t) => {
  let { room, socket, reconnect, clock } = await fakeRoom(t, null);
  const statuses = record(room, 'status');
  for (let attempt = 0; attempt < 6; attempt++) {
    socket.hangUp(1013, 'room_unreadable');
    socket = await reconnect(attempt === 5 ? {} : null);
  }
  assert.deepEqual(statuses, [...Array(6).fill(['connecting', { code: 1013, reason: 'room_unreadable' }]), ['open']]);
  assert.ok(clock.now > 6000);
});

test('an outcome that the room no longer knows is not taken for a refusal', async (t) => {
  const { room, socket } = await fakeRoom(t);
  const sent = outcome(room.send(1));
  socket.say({ t: 'reject', id: 1, reason: 'outcome_unknown' });
  assert.equal(await sent, 'disconnected');
});
