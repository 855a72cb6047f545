import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BufferedInterpolator, Inputs, RoomClient, ServerClient } from '../src/index.js';
import { fakeRoom, fakeWorld, outcome, record, seededRandom } from './fakes.js';

const SEATS = [{ id: 'a', connected: true }];

/** Ten ticks a second for nine seconds, in three parts. A dot's x is the tick, and each frame is a little late. */
function recording(tickAt = (step) => step) {
  const random = seededRandom(3);
  const parts = [];
  for (let step = 0; step < 90; step++) {
    const [ms, tick] = [step * 100 + (step % 30 && random(8)), tickAt(step)];
    if (step % 30 === 0) {
      parts.push([[ms, { t: 'presence', players: SEATS }]]);
      parts.at(-1).push([ms, { t: 'state', seq: step, tick, state: { a: { x: tick } } }]);
    } else parts.at(-1).push([ms, { t: 'patch', seq: step, tick, p: { a: { x: [tick] } } }]);
    if (step % 20 === 10) parts.at(-1).push([ms, { t: 'msg', d: step }]);
  }
  return parts;
}

async function watch(t, { parts = recording(), ...settings } = {}) {
  const { clock, http } = fakeWorld(t);
  const about = {
    id: 'x',
    game: 'duel',
    tickRate: 10,
    endedAt: 1e6,
    durationMs: 9000,
    parts: [0, 3000, 6000],
  };
  const serve = (url) => [200, parts[url.split('/api/replays/x/')[1]] ?? about];
  http.answer = serve;
  const replay = await new ServerClient('https://game.test', { token: 'T' }).replay('x', settings);
  return { clock, http, serve, replay, draw: drawing(replay, clock) };
}

/** A page's code, which is the same for a room and a replay. */
function drawing(room, clock) {
  const others = new BufferedInterpolator(room, ['x']);
  room.on('state', (view) => others.update(view));
  return async (ms) => {
    const path = [];
    for (; ms > 0; ms -= 20) path.push((await clock.tickAsync(20), others.at('a')?.x));
    return path;
  };
}

function movesEvenly(path, perFrame) {
  for (let i = 1; i < path.length; i++) {
    const step = path[i] - path[i - 1];
    assert.ok(Math.abs(step - perFrame) < perFrame / 3, `a step of ${step} at ${path[i]}`);
  }
}

test('a replay has every member of a room', async (t) => {
  const { replay } = await watch(t);
  const members = Object.getOwnPropertyNames(RoomClient.prototype);
  assert.deepEqual(
    members.filter((name) => !(name in replay)),
    ['opened'],
  );
  assert.equal(await outcome(replay.send('fire')), 'spectator');
  const inputs = new Inputs(replay, { read: assert.fail, own: (view, you) => view[you], step: assert.fail });
  assert.equal(inputs.state, undefined);
});

test('it plays every frame once, smoothly across its parts, and then ends', async (t) => {
  const { replay, draw, http, clock } = await watch(t);
  const [views, messages, ends] = ['state', 'message', 'ended'].map((event) => record(replay, event));
  const path = await draw(8900);
  movesEvenly(path.slice(15), 0.2);
  assert.deepEqual([replay.serverNow(), replay.players, ends.length], [1e6 - 100, SEATS, 0]);
  assert.equal((await draw(500)).at(-1), 89);
  assert.deepEqual(
    views.map(([view]) => view.a.x),
    [...Array(90).keys()],
  );
  assert.deepEqual([messages.flat(), ends.length, http.requests.length], [[10, 30, 50, 70], 1, 4]);
  assert.deepEqual([replay.ended, replay.paused, replay.positionMs, clock.countTimers()], [true, true, 9000, 0]);
  replay.play();
  await draw(1050);
  assert.equal(replay.tick, 10);
});

test('pause holds the picture, and speed changes its pace', async (t) => {
  const { replay, draw } = await watch(t);
  const before = (await draw(1040)).at(-1);
  replay.pause();
  assert.deepEqual(new Set(await draw(2000)), new Set([before]));
  replay.play();
  for (const speed of [0.25, 4]) {
    replay.speed = speed;
    movesEvenly(await draw(1000), 0.2 * speed);
  }
  // It stands at the end of a part until its timer fires, within a millisecond.
  assert.ok(Math.abs(replay.positionMs - (1040 + 250 + 4000)) <= 4);
  for (const speed of [0, -1, NaN, 1000]) assert.throws(() => (replay.speed = speed), RangeError);
});

test('seeking shows that moment at once, and skips the messages on the way', async (t) => {
  const { replay, draw } = await watch(t, { paused: true });
  const messages = record(replay, 'message');
  for (const [ms, x] of [
    [7550, 75],
    [3000, 30],
    [2999, 29],
    [-5, 0],
    [1e9, 89],
    [4020, 40],
  ]) {
    await replay.seek(ms);
    assert.deepEqual(new Set(await draw(300)), new Set([x]));
  }
  await Promise.all([replay.seek(8000), replay.seek(1250)]);
  assert.deepEqual([replay.tick, messages], [12, []]);
  replay.play();
  movesEvenly((await draw(1000)).slice(15), 0.2);
});

test('ticks that a crash took back are a rollback', async (t) => {
  const { replay, draw } = await watch(t, { parts: recording((step) => (step < 30 ? step : step - 5)) });
  const rollbacks = record(replay, 'rollback');
  movesEvenly((await draw(5000)).slice(165), 0.2);
  assert.deepEqual(rollbacks, [[4]]);
});

test('it waits for a slow part, and closes if a part is gone', async (t) => {
  const { replay, draw, http, serve } = await watch(t);
  const statuses = record(replay, 'status');
  http.answer = () => undefined;
  await draw(7000);
  assert.deepEqual([replay.positionMs, replay.tick], [6000, 59]);
  http.answer = serve;
  await draw(5000);
  assert.ok(replay.tick > 60);
  http.answer = () => [404, { error: 'no_such_replay', message: 'gone' }];
  await replay.seek(0);
  assert.deepEqual([replay.status, statuses[0][1].reason], ['closed', 'no_such_replay']);
});

test('a server with no guests is asked without a token', async (t) => {
  const { http, serve } = await watch(t);
  http.answer = (url) => (url.endsWith('/guest') ? [404, { error: 'not_enabled' }] : serve(url));
  const replay = await new ServerClient('https://game.test').replay('x');
  assert.deepEqual([replay.state, http.requests.at(-1).headers?.authorization], [{ a: { x: 0 } }, undefined]);
});

test('a delayed spectator is drawn smoothly from the first burst on, whatever the clock says', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, null, { spectate: true });
  const draw = drawing(room, clock);
  const show = (tick) => socket.say({ t: 'state', seq: tick, tick, state: { a: { x: tick } } });
  socket.say({ t: 'spectating', tickRate: 10, delay: 5000, players: [] }, 'pong');
  for (let tick = 0; tick < 4; tick++) show(tick);
  const path = [];
  for (let tick = 4; tick < 60; tick++) {
    path.push(...(await draw(100)));
    if (tick === 20) socket.say({ t: 'clock', tick: 70 });
    show(tick);
  }
  movesEvenly(path, 0.2);
  assert.ok(path.at(-1) > 56.9);
});
