import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BufferedInterpolator, Interpolator, Predictor } from '../src/index.js';
import { fakeRoom, outcome } from './fakes.js';

const RUNNING = { tickRate: 10, ms: 0, epoch: 1 };
const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-9, `${actual} is not ${expected}`);

test('a glide starts from what is drawn', () => {
  const glide = new Interpolator(100, ['x']);
  glide.update({ a: { x: 0 } }, 0);
  glide.update({ a: { x: 10 } }, 100);
  glide.update({ a: { x: 25 }, b: { x: 1 } }, 150);
  assert.deepEqual([glide.at('a', 140), glide.at('a', 200), glide.at('a', 999)], [{ x: 5 }, { x: 15 }, { x: 25 }]);
  glide.update({ b: { x: 1 } }, 200);
  assert.equal(glide.at('a', 200), undefined);
});

/** A room at ten ticks a second with no latency; `arrive` brings the view of a tick on time. */
async function buffered(t, options, greeting = RUNNING) {
  const world = await fakeRoom(t, greeting);
  const buffer = new BufferedInterpolator(world.room, ['x'], options);
  world.room.on('state', (view) => buffer.update(view));
  const arrive = (tick, x, lateMs = 0) => {
    world.clock.tick(Math.max(0, tick * 100 + lateMs - world.clock.now));
    world.socket.say({ t: 'state', seq: tick, tick, state: { a: { x } } });
  };
  return { ...world, buffer, arrive, xAt: (ms) => buffer.at('a', ms).x };
}

test('others are drawn two ticks back, then guessed for three, then held', async (t) => {
  const { buffer, arrive, xAt } = await buffered(t);
  for (const tick of [1, 2, 3]) arrive(tick, tick * 10);
  assert.equal(buffer.delay, 2);
  assert.deepEqual([350, 450, 600, 800, 5000].map(xAt), [15, 25, 40, 60, 60]);
  assert.equal(buffer.drawnTick(0), 48);
});

test('a guess is taken back once a pong shows that the room is merely at rest', async (t) => {
  const { arrive, xAt, socket, clock } = await buffered(t);
  for (const tick of [1, 2, 3]) arrive(tick, tick * 10);
  assert.equal(xAt(600), 40);
  socket.say('pong');
  await clock.tickAsync(0);
  assert.equal(xAt(700), 30);
  arrive(50, 40);
  assert.deepEqual([5000, 5100, 5150].map(xAt), [30, 30, 35]);
});

test('jitter widens the delay, and the drawing stays smooth', async (t) => {
  const { buffer, arrive, xAt, clock } = await buffered(t, { maxExtrapolationTicks: 0 });
  for (let tick = 1; tick < 60; tick++) {
    arrive(tick, tick, tick % 4 === 0 ? 180 : 0);
    if (tick > 10) near(xAt(clock.now), buffer.drawnTick());
  }
  assert.ok(buffer.delay > 3 && buffer.delay < 5, `${buffer.delay}`);
});

test('teleports are not blended', async (t) => {
  const { buffer, arrive, xAt } = await buffered(t, { snapDistance: 50 });
  arrive(1, 0);
  arrive(2, 100);
  buffer.snap('a');
  arrive(3, 110);
  assert.deepEqual([399, 400, 499, 500, 700].map(xAt), [0, 100, 100, 110, 110]);
});

test('angles turn the short way', async (t) => {
  const { arrive, xAt } = await buffered(t, { angles: ['x'] });
  arrive(1, 3);
  arrive(2, -3);
  near(xAt(350), Math.PI);
});

test('a room that went back, or stopped, is shown as it is', async (t) => {
  const { arrive, xAt, socket } = await buffered(t);
  arrive(8, 80);
  arrive(9, 90);
  assert.equal(xAt(1050), 85);
  arrive(2, 20);
  assert.equal(xAt(1050), 20);
  arrive(3, 30);
  socket.say({ t: 'clock', tick: 3 });
  assert.equal(xAt(0), 30);
});

test('with no clock it goes by arrivals', async (t) => {
  const { arrive, xAt } = await buffered(t, {}, { tickRate: 10 });
  for (const tick of [1, 2, 3]) arrive(tick, tick * 10, 70);
  near(xAt(420), 15);
});

const walker = {
  apply: (draft, to) => (draft.to = to),
  tick: (draft) => (draft.x += Math.sign(draft.to - draft.x)),
};

test('a prediction shows at once, and goes with a refusal', async (t) => {
  const { room, socket } = await fakeRoom(t);
  const shown = [];
  const apply = (draft, n) => {
    draft.n += n;
    if (n < 0) throw new Error('a guess that breaks halfway');
  };
  const predictor = new Predictor(room, { apply, onState: ({ n }) => shown.push(n) });
  for (const n of [1, 10, -5]) outcome(predictor.send(n));
  socket.say({ t: 'reject', id: 2, reason: 'no' }, { t: 'patch', seq: 1, tick: 0, c: 1, p: { n: [1] } });
  assert.deepEqual(shown, [1, 11, 11, 1, 1]);
  assert.equal(predictor.state, room.state);
  predictor.close();
  outcome(room.send(1));
  assert.equal(shown.length, 5);
});

test('once the lead is measured, a walk over a slow link is never corrected', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, { ...RUNNING, state: { x: 0, to: 0 } });
  const predictor = new Predictor(room, walker);
  const truth = { x: 0, to: 0 };
  const inFlight = new Map();
  const path = [];
  for (let tick = 1; tick <= 30; tick++) {
    clock.tick(100);
    const command = inFlight.get(tick);
    if (command) walker.apply(truth, command.data);
    walker.tick(truth);
    socket.say({ t: 'state', seq: tick, tick, c: command?.id, state: truth });
    if (tick === 1 || tick === 10) outcome(predictor.send(tick === 1 ? 0 : 12));
    for (const sent of socket.take()) inFlight.set(tick + 4, sent);
    if (tick >= 10) path.push(predictor.state.x);
  }
  assert.equal(predictor.lead, 4);
  assert.deepEqual(
    path,
    path.map((_, step) => Math.min(step + 1, 12)),
  );
});

test('it does not run ahead of a stopped room, and an outage is no measure of the lead', async (t) => {
  const { room, socket, clock, reconnect } = await fakeRoom(t, { ...RUNNING, state: { x: 0, to: 5 } });
  const predictor = new Predictor(room, walker);
  assert.equal(predictor.state.x, 1);
  socket.say({ t: 'clock', tick: 0 });
  clock.tick(1000);
  assert.equal(predictor.state.x, 0);
  const sent = predictor.send(9);
  socket.hangUp();
  await reconnect({ ...RUNNING, tick: 15, c: 1, state: { x: 3, to: 9 } });
  await sent;
  assert.deepEqual([predictor.lead, predictor.state.x], [1, 4]);
});
