import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BufferedInterpolator, Inputs } from '../src/index.js';
import { InputEncoder, toInput } from '../src/input-encoder.js';
import { inputDecoder, simulate, walk, WALL } from './fake-simulation.js';
import { fakeRoom, outcome, record, seededRandom } from './fakes.js';

const FRAME_MS = 16;

/** A page that has played for long enough to be on the room's schedule. `draw` gives the x of each frame. */
async function page(t, settings, options) {
  const world = await simulate(t, settings);
  const keys = {};
  const inputs = new Inputs(world.room, { read: () => keys, own: (view) => view.me, step: walk, ...options });
  const draw = (ms, each) =>
    Array.from({ length: Math.ceil(ms / FRAME_MS) }, () => {
      world.clock.tick(FRAME_MS);
      each?.();
      return inputs.state?.x;
    });
  /** As `draw`, for times in which the client connects. */
  const drawAsync = async (ms) => {
    const path = [];
    for (; ms > 0; ms -= FRAME_MS) path.push(...(await world.clock.tickAsync(0), draw(FRAME_MS)));
    return path;
  };
  draw(4000);
  return { ...world, keys, inputs, draw, drawAsync };
}

const steps = (path) => path.slice(1).map((x, i) => x - path[i]);
const neverBack = (path) => assert.ok(Math.min(...steps(path)) >= 0, `it went back by ${-Math.min(...steps(path))}`);

/** Walks for a while, and checks that prediction and room agree all the way. */
function playsWell({ keys, draw, inputs, game }) {
  const [before, corrections] = [inputs.state.x, inputs.corrections];
  keys.x = 1;
  const path = draw(500);
  keys.x = 0;
  path.push(...draw(1000));
  assert.ok(path[0] > before, 'it moves in the next frame');
  neverBack(path);
  assert.ok(Math.abs(path.at(-1) - game.state.me.x) < 1e-6, `drawn at ${path.at(-1)}, but is at ${game.state.me.x}`);
  assert.equal(inputs.corrections, corrections);
}

for (const rates of [{ tickRate: 30 }, { tickRate: 60, patchRate: 20 }, { tickRate: 10 }]) {
  test(`at ${JSON.stringify(rates)}, 100 presses show at once and 100 releases never go back`, async (t) => {
    const { keys, draw, inputs, game, random } = await page(t, rates);
    const path = [0];
    for (let i = 0; i < 100; i++) {
      keys.x = 1;
      const held = draw(1 + random(400));
      assert.ok(held[0] > path.at(-1), `press ${i}`);
      keys.x = 0;
      path.push(...held, ...draw(250 + random(700)));
    }
    path.push(...draw(500));
    neverBack(path);
    assert.equal(inputs.corrections, 0);
    assert.equal(path.at(-1), game.state.me.x);
  });
}

test('there is one small input for each tick, and a steady walk is drawn evenly', async (t) => {
  const { keys, draw, game } = await page(t);
  keys.x = 1;
  draw(5000);
  const [count, paces] = [game.received.length, game.paces];
  const path = draw(3000, () => (keys.aim = Math.sin(performance.now() / 500) * 3));
  const received = game.received.slice(count);
  assert.deepEqual(new Set(steps(received.map(({ tick }) => tick))), new Set([1]));
  assert.ok(received.every(({ bytes, earlyMs }) => bytes <= 5 && earlyMs >= 0));
  assert.equal(game.paces, paces);
  for (const step of steps(path)) assert.ok(Math.abs(step - (6 * 30 * FRAME_MS) / 1000) < 1e-6, `${step}`);
});

test('against a wall it does not shake', async (t) => {
  const { keys, draw, game, inputs } = await page(t);
  game.state.me.x = WALL - 100;
  draw(1000);
  Object.assign(keys, { x: 1, y: 0.3 });
  const path = draw(3000);
  neverBack(path);
  assert.deepEqual(new Set(path.slice(60)), new Set([WALL]));
  assert.equal(inputs.corrections, 1);
});

test('with momentum and a stick, it predicts with the numbers that the room decodes', async (t) => {
  const step = (player, { x }) => (player.x += player.speed = (player.speed ?? 0) * 0.8 + x);
  const { keys, draw, inputs, random } = await page(t, { step }, { step });
  neverBack(draw(10_000, () => random(5) || (keys.x = random(3) && random(1e6) / 999_983)));
  assert.equal(inputs.corrections, 0);
});

test('a difference in the last bits is no wrong guess', async (t) => {
  const step = (player, input) => (walk(player, input), (player.x *= input.x ? 1 - 2 ** -50 : 1));
  playsWell(await page(t, { step }));
});

test('a wrong guess is blended out, and a teleport snaps', async (t) => {
  const { draw, game, inputs } = await page(t, {}, { snapDistance: 50 });
  game.state.me.x = 30;
  const path = draw(600);
  neverBack(path);
  assert.ok(Math.max(...steps(path)) < 4);
  assert.deepEqual([path.at(-1), inputs.corrections], [30, 1]);
  game.state.me.x = 500;
  assert.deepEqual(new Set(draw(600)), new Set([30, 500]));
});

test('a player who goes and comes back is not blended from where they were', async (t) => {
  const { draw, game } = await page(t);
  game.state.me = null;
  const path = draw(400);
  game.state.me = { x: 20, y: 0 };
  assert.deepEqual(new Set([...path, ...draw(400)]), new Set([0, undefined, 20]));
});

test('a wrong guess is taken back although the room has nothing to send', async (t) => {
  const { keys, draw } = await page(t, { step() {} });
  keys.x = 1;
  assert.ok(Math.max(...draw(5000)) < 6 * 35);
  keys.x = 0;
  assert.equal(draw(1500).at(-1), 0);
});

test('a tap between two ticks is not lost', async (t) => {
  const { keys, draw, game } = await page(t, { tickRate: 10 });
  for (let i = 0; i < 20; i++) {
    keys.fire = true;
    draw(FRAME_MS);
    keys.fire = false;
    draw(330);
  }
  draw(500);
  assert.equal(game.used.filter(({ fire }, tick) => fire && !game.used[tick - 1].fire).length, 20);
});

test('it follows the pace when the latency changes, and never goes back for that', async (t) => {
  const world = await page(t);
  for (const roundTripMs of [300, 40, 900, 150]) {
    world.game.link.roundTripMs = roundTripMs;
    world.draw(14_000);
    for (const { earlyMs } of world.game.received.slice(-30)) assert.ok(earlyMs >= 0 && earlyMs <= 100, `${earlyMs}`);
    playsWell(world);
  }
  world.keys.x = 1;
  world.game.link.roundTripMs = 40;
  assert.ok(Math.min(...steps(world.draw(3000))) > 0);
});

test('a hidden page sends nothing, and plays on when it is shown', async (t) => {
  const world = await page(t);
  world.keys.x = 1;
  world.draw(200);
  globalThis.document = { hidden: true };
  t.after(() => delete globalThis.document);
  world.clock.tick(1000);
  const [count, { x }] = [world.game.received.length, world.game.state.me];
  world.clock.tick(10_000);
  assert.deepEqual([world.game.received.length, world.game.state.me.x], [count, x]);
  world.keys.x = 0;
  globalThis.document.hidden = false;
  assert.equal(world.draw(500).at(-1), x);
  playsWell(world);
});

test('a page that stood still sends no burst of stale inputs', async (t) => {
  const { room, socket, clock } = await fakeRoom(t, { tickRate: 30, ms: 0, input: [['x', 0]] });
  new Inputs(room, { read: () => ({ x: 1 }) });
  clock.tick(1000);
  assert.equal(socket.take().length, 30);
  clock.jump(3000);
  clock.tick(100);
  assert.equal(socket.take().length, 3);
  assert.equal(room.lastInputTick, Math.floor(4.15 * 30));
});

test('the pace allows for a busy page, but hardly for one stall', async (t) => {
  for (const [lateMs, earlierMs, shiftMs] of [
    [30, 40, 40],
    [30, -40, -40],
    [200, 190, 40],
    [240, 150, 0],
  ]) {
    await t.test(`an input that was ${lateMs} ms late should have been sent ${earlierMs} ms earlier`, async (t) => {
      const { room, socket, clock } = await fakeRoom(t, { tickRate: 10, ms: 0, input: [['x', 0]] });
      new Inputs(room, { read: () => ({}) });
      clock.tick(1049);
      const tick = room.lastInputTick + 1;
      clock.jump(1 + lateMs);
      clock.tick(0);
      socket.say({ t: 'pace', tick, ms: earlierMs });
      while (room.lastInputTick < tick + 20) clock.tick(1);
      assert.ok(Math.abs(clock.now - (3050 - shiftMs)) <= 1, `${clock.now}`);
    });
  }
});

test('it recovers from a link that stalls', async (t) => {
  const world = await page(t);
  world.keys.x = 1;
  world.draw(300);
  world.game.link.stalledUntil = world.clock.now + 2000;
  assert.ok(Math.max(...world.draw(1900)) < 6 * 45);
  world.keys.x = 0;
  world.draw(8000);
  playsWell(world);
});

test('a player who acts on a dead link gets a new one', async (t) => {
  const { keys, draw, game, room } = await page(t);
  game.link.stalledUntil = 1e6;
  keys.x = 1;
  draw(10_200);
  assert.equal(room.status, 'connecting');
});

test('it stands still without a connection, and plays on after a rollback', async (t) => {
  const world = await page(t);
  const { game, keys, room } = world;
  const rollbacks = record(room, 'rollback');
  keys.x = 1;
  const last = world.draw(1000).at(-1);
  game.cut();
  Object.assign(game, { tick: game.tick - 20, state: { me: { x: 50, y: 0 } } });
  game.rules.rollback = { at: 1, tick: game.tick };
  game.start();
  keys.x = 0;
  assert.deepEqual(new Set(await world.drawAsync(200)), new Set([last]));
  assert.equal((await world.drawAsync(4000)).at(-1), 50);
  assert.equal(rollbacks.length, 1);
  playsWell(world);
});

test('a stopped simulation gets no inputs and is shown as it is', async (t) => {
  const world = await page(t);
  const { game, keys, draw } = world;
  keys.x = 1;
  draw(500);
  game.stop();
  draw(500);
  const count = game.received.length;
  assert.deepEqual(new Set(draw(2000)), new Set([game.state.me.x]));
  assert.equal(game.received.length, count);
  keys.x = 0;
  game.start();
  draw(3000);
  playsWell(world);
});

test('new rules change the rate, and can outdate the page', async (t) => {
  const world = await page(t, { gameVersion: 1 });
  const { game, room } = world;
  const [outdated, swaps] = [record(room, 'outdated'), record(room, 'rules')];
  Object.assign(game.rules, { gameVersion: 2, tickRate: 60, rewind: 200 });
  game.say({ t: 'rules', ...game.rules });
  game.start();
  world.draw(4000);
  assert.deepEqual([outdated, room.tickRate, room.patchRate, room.rewindMs], [[[2]], 60, 60, 200]);
  assert.equal(swaps.length, 1);
  playsWell(world);
});

test('inputs and commands say what was drawn, in a game that rewinds', async (t) => {
  const { room, game, keys, draw, inputs } = await page(t, { rewind: 500 });
  game.onTick = (state) => (state.target = { x: game.tick });
  const others = new BufferedInterpolator(room, ['x']);
  room.on('state', ({ target }) => others.update({ target }));
  let drawn;
  const frames = (ms) => draw(ms, () => (drawn = others.at('target')?.x));
  frames(2000);
  for (let shot = 1; shot <= 20; shot++) {
    const aimedAt = drawn;
    outcome(room.send('shoot'));
    keys.aim = shot;
    assert.ok(inputs.state);
    frames(200);
    assert.ok(Math.abs(game.commands.at(-1).seen - aimedAt) <= 0.005);
    assert.ok(Math.abs(game.received.find(({ input }) => input.aim === shot).seen - aimedAt) <= 1 / 16);
  }
  draw(1500);
  assert.equal(room.seenTick, room.tick, 'a page that draws views as they come');
});

test('a game that does not rewind is told nothing', async (t) => {
  const { room, game, draw } = await page(t);
  outcome(room.send('shoot'));
  draw(200);
  assert.deepEqual([game.commands, game.received.at(-1).seen], [[{ t: 'cmd', id: 1, data: 'shoot' }], undefined]);
});

test('a misspelt control is reported once, and closing the room stops the timer', async (t) => {
  const report = t.mock.method(console, 'error', () => {});
  const { room, clock } = await fakeRoom(t, { tickRate: 30, ms: 0, input: [['x', 0]] });
  new Inputs(room, { read: () => ({ X: 1 }) });
  clock.tick(1000);
  assert.equal(report.mock.callCount(), 1);
  assert.match(report.mock.calls[0].arguments[0], /no field "X", only x/);
  room.close();
  assert.equal(clock.countTimers(), 0);
});

test('a frame has only what changed', () => {
  const encoder = new InputEncoder(Object.entries({ fire: false, x: 0, say: '' }));
  const hex = (tick, controls, seen) =>
    Buffer.from(encoder.encode(tick, toInput(controls, encoder.neutral), seen)).toString('hex');
  assert.equal(hex(300, { x: -1, fire: 1 }), 'ac0200' + '01' + '0a01');
  assert.equal(hex(301, { x: -1, fire: true }, 295.5), '012c');
  assert.equal(hex(303, { x: 0.2504, say: 'é' }), '0200' + '00' + '0bf403' + '1502c3a9');
});

test('whatever the controls are, the room decodes the input that was predicted with', () => {
  const random = seededRandom(7);
  const fields = Object.entries({ a: 0, b: 0.12345, c: false, d: 'idle' });
  const odd = [
    NaN,
    Infinity,
    -0,
    -1e-9,
    1e300,
    2 ** 40 - 0.5,
    null,
    undefined,
    true,
    '3',
    '\ud800',
    '\ufeff',
    '😀'.repeat(17),
  ];
  const value = () => (random(2) ? odd[random(odd.length)] : (random(2e6) - 1e6) / 7 ** random(9));
  const [encoder, decode] = [new InputEncoder(fields), inputDecoder(fields)];
  for (let tick = 1; tick < 3000; tick += 1 + random(3)) {
    const input = toInput({ a: value(), b: value(), c: value(), d: value() }, encoder.neutral);
    assert.deepEqual(decode(encoder.encode(tick, input)), { tick, input, seen: undefined });
    for (const [name, neutral] of fields) assert.equal(typeof input[name], typeof neutral);
    assert.ok(Buffer.byteLength(input.d) <= 64);
  }
});
