// The room's tick and the server's time, and that neither a pause nor one bad sample does them lasting harm.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BufferedInterpolator, Interpolator, Predictor } from '../src/index.js';
import { fakeRoom, welcome } from './fakes.js';

const RUNNING = { tickRate: 10, ms: 0, epoch: 1 };
const NOON = 1_800_000_000_000;

test('the clock follows its earliest reading, epochs and the round trip', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, null);
  assert.equal(room.serverTick(), undefined);
  socket.say(welcome({ ...RUNNING, tick: 100, ms: 50 }));
  assert.equal(room.serverTick(), 100.5);
  clock.tick(200);
  socket.say('pong');
  assert.deepEqual([room.rtt, room.serverTick()], [200, 103.5]);
  socket.say({ t: 'clock', tick: 106, ms: 50, epoch: 1 }, { t: 'clock', tick: 103, ms: 0, epoch: 1 });
  assert.equal(room.serverTick(), 107.5);
  socket.say({ t: 'clock', tick: 90, ms: 0, epoch: 2 });
  assert.equal(room.serverTick(), 91);
  socket.say({ t: 'clock', tick: 95 });
  assert.deepEqual([room.serverTick(1e6), room.ticking], [95, false]);
});

/** A room that has run since time 0, with no latency. `play` delivers the frames that are due or overdue. */
async function running(t) {
  const world = await fakeRoom(t, RUNNING);
  const { room, socket, clock } = world;
  const buffer = new BufferedInterpolator(room, ['x']);
  room.on('state', (view) => buffer.update({ dot: view }));
  const server = { tick: 0, epoch: 1, behindMs: 0, pongs: 1 };
  const play = (ms) => {
    for (const end = clock.now + ms; clock.now < end; buffer.at('dot')) {
      while (server.tick < (clock.now - server.behindMs) / 100) {
        const tick = ++server.tick;
        socket.say({ t: 'state', seq: tick, tick, state: { x: tick } });
        if (tick % 50 === 0) socket.say({ t: 'clock', tick, ms: 0, epoch: server.epoch });
      }
      for (; server.pongs < socket.pings; server.pongs++) socket.say('pong');
      clock.tick(100);
    }
  };
  /** The drawing is at its usual two ticks behind, on a clock that is right. */
  const assertSteady = () => {
    const errors = [room.serverTick() - server.tick - 1, buffer.delay - 2, buffer.at('dot').x - server.tick + 1];
    assert.ok(room.status === 'open' && errors.every((error) => Math.abs(error) < 0.5), `${errors}`);
  };
  play(2000);
  return { ...world, server, play, assertSteady };
}

for (const pauseMs of [700, 3000, 12_000, 90_000]) {
  test(`after a pause of ${pauseMs} ms the clock and the drawing are right within 2 s, and stay so`, async (t) => {
    const { room, clock, play, assertSteady } = await running(t);
    room.ping();
    clock.jump(pauseMs);
    play(2000);
    for (let second = 0; second < 30; second++) {
      assertSteady();
      play(1000);
    }
  });
}

test('after the server stood still and dropped ticks, the drawing does not wait for it to catch up', async (t) => {
  const { socket, server, play, assertSteady } = await running(t);
  Object.assign(server, { behindMs: 4100, epoch: 2 });
  play(4000);
  socket.say({ t: 'clock', tick: server.tick, ms: 0, epoch: 2 });
  play(500);
  assertSteady();
});

test('a lasting rise in latency is followed', async (t) => {
  const { server, play, assertSteady } = await running(t);
  server.behindMs = 2000;
  play(30_000);
  assertSteady();
});

test('a first reading and a first round trip that a busy page read late are mended at once', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, null);
  clock.jump(2000);
  socket.say(welcome(RUNNING));
  clock.jump(3000);
  socket.say('pong', { t: 'state', seq: 1, tick: 50, state: {} }, 'pong');
  assert.deepEqual([room.rtt, room.serverTick()], [0, 50]);
});

test('a command that met a stall is no measure of the lead', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, RUNNING);
  const predictor = new Predictor(room, { apply() {}, tick() {} });
  room.send(1);
  clock.tick(2000);
  socket.say({ t: 'state', seq: 1, tick: 20, c: 1, state: {} });
  assert.deepEqual([room.unconfirmed, predictor.lead], [[], 1]);
});

test('one value that is no number does not spoil later glides', () => {
  const glide = new Interpolator(100, ['x']);
  [0, undefined, 10, 20].forEach((x, step) => glide.update({ a: { x } }, step * 50));
  assert.deepEqual(glide.at('a', 200), { x: 15 });
});

test("the server's time comes with the greeting, and costs no request", async (t) => {
  const { room, socket, clock, http } = await fakeRoom(t, null);
  assert.equal(room.serverNow(), Date.now());
  clock.tick(100);
  socket.say(welcome({ now: NOON }));
  clock.tick(60);
  socket.say('pong');
  assert.deepEqual([room.serverNow(), http.requests], [NOON + 90, []]);
});

for (const [name, disturb] of [
  ['a busy page read its greeting late', ({ clock, socket }) => (clock.jump(5000), socket.say(welcome({ now: NOON })))],
  ['the device slept', ({ clock, socket }) => (socket.say(welcome({ now: NOON })), clock.setSystemTime(5000))],
]) {
  test(`the server's time is asked again if ${name}`, async (t) => {
    const world = await fakeRoom(t, null);
    world.http.answer = () => [200, NOON + 5000];
    disturb(world);
    world.room.serverNow();
    await world.clock.tickAsync(0);
    assert.equal(world.room.serverNow(), NOON + 5000);
    assert.deepEqual(
      world.http.requests.map(({ url }) => url),
      ['http://game.test/api/time'],
    );
  });
}

test('a server that does not tell its time is asked three times at most', async (t) => {
  const { room, clock, http } = await fakeRoom(t, { now: NOON });
  clock.setSystemTime(-60_000);
  for (let frame = 0; frame < 10; frame++) {
    assert.equal(room.serverNow(), NOON);
    await clock.tickAsync(0);
  }
  assert.equal(http.requests.length, 3);
});
