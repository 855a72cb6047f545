// What each script that comes from a real server does. The assertions say what the recording must show.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../../client/test/fakes.js';
import { until } from '../support/until.js';

const PROBE = 'examples/probe';
const add = (n) => ({ type: 'add', n });
const logged = (r, kind) => r.log.filter(([name]) => name === kind).map(([, ...rest]) => rest);
const outcomes = (r) => logged(r, 'outcome').flat();

const VALUES = [
  { n: 0, text: '', flag: false, none: null, list: [], map: {} },
  { n: 200, text: '\ufeffé漢😀', flag: true, none: 0, list: [1, 2, 3], map: { '': 1, 'a"b\\': 2, 7: 3 } },
  { n: 200.5, text: 'tab\t\v\x01\n"\\v', list: [1, 2, 3, [4, { five: 5 }]], map: { 7: 3.25 } },
  { n: 201, list: [1, 2, 3, [4, { five: 5.5 }, null]], map: [] },
  { n: -0.001, list: [1, 2], map: { deep: { deeper: [[{ x: 1 }]] } } },
  { n: 2 ** 31, ids: [2 ** 53 - 1, -(2 ** 53 - 1), 2 ** 53, 2 ** 53 + 2, 2 ** 64, '18446744073709551615'] },
  { n: 2 ** 31 + 0.125, ids: [2 ** 53 - 2, 1e300, 0.1 + 0.2, Math.PI, 1e-7] },
  { n: 999_999_999_999, dots: { a: { x: 1, y: 2 }, b: { x: -1.5, y: 2.5 }, c: { x: 0.01, y: 0.001 } } },
  { n: -999_999_999_999, dots: { a: { x: 1.1, y: 1.9 }, b: { x: -1, y: 3 }, c: { x: 0.02, y: 0.002 } } },
  { n: 'text', dots: { a: { x: 1.2, y: 1.8 }, d: { x: 0, y: 0 } } },
];

/** Each is a small change of the last, so that patches have every kind of operation. */
function* randomDocs(count) {
  const random = seededRandom(7);
  const number = () => (random(4001) - 2000) / 10 ** random(4);
  const fresh = (depth) => {
    const many = () => Array.from({ length: random(5) }, () => fresh(depth + 1));
    const leaves = [number, number, () => [null, true, false, 'é'][random(4)], () => ({ x: number(), y: number() })];
    const object = () => Object.fromEntries(many().map((value) => [`k${random(9)}`, value]));
    return [...leaves, many, object][random(depth < 3 ? 6 : 4)]();
  };
  const change = (value, depth) => {
    if (depth > 0 && random(12) === 0) return fresh(depth);
    if (typeof value === 'number') return random(3) ? Math.round(value * 10 + random(41) - 20) / 10 + 0 : value;
    if (value === null || typeof value !== 'object') return value;
    const entries = Object.entries(value).map(([key, part]) => [key, change(part, depth + 1)]);
    if (random(6) === 0) entries.pop();
    if (random(depth ? 5 : 2) === 0 && entries.length < 6) entries.push([`k${random(9)}`, fresh(depth + 1)]);
    return Array.isArray(value) ? entries.map(([, part]) => part) : Object.fromEntries(entries);
  };
  for (let doc = { a: fresh(0), b: [fresh(1), fresh(1), fresh(1)] }; count-- > 0; ) yield (doc = change(doc, 0));
}

const patches = (binary) => async (r) => {
  r.join('probe/patches', { binary });
  for (const doc of [...VALUES, ...randomDocs(40)]) {
    await r.do('send', { type: 'set', doc });
    assert.deepEqual(r.room.state.doc, doc);
  }
};

async function drawFor(r, ms) {
  for (const end = performance.now() + ms; performance.now() < end; await sleep(33)) r.do('draw');
}

/** By name: what it shows, the server's program, and the game. */
export const RECORDED = {
  'patches-b2': ['binary patches give the views that the room was told to show', PROBE, patches(true)],
  'patches-json': ['JSON patches give the same views', PROBE, patches(false)],

  commands: ['acks, refusals, messages, seats and leaving', PROBE, async (r) => {
    r.join('probe/commands');
    const early = r.do('send', add(1));
    r.do('look');
    await early;
    const bob = await r.other('probe/commands');
    const tooLong = { type: 'say', text: 'x'.repeat(17_000) };
    const commands = [add(-1), { type: 'say', text: 'hello' }, tooLong, add(2), { type: 'panic' }];
    await Promise.all(commands.map((command) => r.do('send', command)));
    await bob.leave();
    await until(() => r.room.players.length === 1);
    r.do('look');
    await r.do('leave');
    await r.do('send', add(1));
    assert.deepEqual(outcomes(r).sort(), ['', '', '', 'internal_error', 'message_too_large', 'negative', 'not_connected']);
  }],

  reconnection: ['commands run once when the answers are lost, and when the commands are', PROBE, async (r) => {
    r.join('probe/reconnection');
    const bob = await r.other('probe/reconnection');
    await r.do('send', add(1));
    r.proxy.block('down');
    const unanswered = [add(10), add(-1), add(100)].map((command) => r.do('send', command));
    await sleep(300);
    r.proxy.block('up');
    unanswered.push(r.do('send', add(1000)));
    r.proxy.cut();
    await until(() => r.room.status === 'connecting');
    await Promise.all([...unanswered, r.do('send', add(10_000))]);
    assert.deepEqual(outcomes(r), ['', '', 'negative', '', '', '']);
    await until(() => bob.state.count === 11_111);
  }],

  restarts: ['a deploy, then a crash that takes back ticks, then one that loses the room', PROBE, async (r) => {
    r.join('probe/restarts');
    await r.do('send', add(1));
    await Promise.all([r.server.restart('SIGTERM'), sleep(5).then(() => r.do('send', add(10)))]);
    await r.do('send', { type: 'run', running: true, whileEmpty: false });
    while (logged(r, 'rollback').length === 0) {
      await r.isOpen();
      await sleep(380);
      await r.server.restart('SIGKILL');
      await r.do('send', add(0));
    }
    assert.equal(r.room.state.count, 11);
    r.proxy.block('up');
    await Promise.all([r.do('send', add(100)), r.server.restart('SIGKILL', { wipe: true }).then(r.proxy.cut)]);
    assert.equal(outcomes(r).at(-1), 'disconnected');
  }],

  timeouts: ['a silent link is replaced, retries back off, and waiting commands expire', PROBE, async (r) => {
    r.join('probe/timeouts', { timeoutMs: 1000, keepCommandsMs: 1200, pingIntervalMs: 3000 });
    await r.isOpen();
    r.proxy.block('down');
    const sent = r.do('send', add(1));
    await until(() => r.room.status === 'connecting');
    await r.server.stop('SIGKILL');
    await Promise.all([sent, r.do('send', add(1))]);
    await r.server.start();
    await r.isOpen();
    await sleep(3200);
    r.do('quit');
    assert.deepEqual(outcomes(r), ['disconnected', 'not_connected']);
  }],

  handover: ['a handover is followed at once, and a deleted room ends it all', PROBE, async (r) => {
    r.join('probe/first');
    await r.do('send', { type: 'secret', text: 'carried' });
    await Promise.all([r.do('send', { type: 'move', room: 'second' }), r.do('send', add(1))]);
    await until(() => r.room.roomId === 'second' && r.room.status === 'open');
    r.do('look');
    assert.equal(r.room.state.secret, 'carried');
    await r.do('send', { type: 'delete' });
    await until(() => r.room.status === 'closed');
  }],

  'refused-by-room': ["the game's refusal is final", PROBE, async (r) => {
    r.join('probe/refused', { token: 'banned' });
    await r.do('send', add(1));
    assert.deepEqual(logged(r, 'status'), [['closed', 4002, 'banned']]);
  }],

  'refused-by-server': ['a refused upgrade is explained over HTTP', PROBE, async (r) => {
    r.join('nothing/refused');
    await r.do('send', add(1));
    assert.deepEqual(logged(r, 'status'), [['closed', 1006, 'no_such_game']]);
  }],

  malformed: ['a malformed frame changes nothing, and causes a new connection', PROBE, async (r) => {
    const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
    const count = 'b2 04 01 00 01 00 05 636f756e74';
    const frames = [
      ...['', 'b3 00', `${count} 0e 02 00 10 02`, `${count} 0e 01 00 10 02 00`, `${count} 0e 01 02 0d`].map(hex),
      ...[`${count} 0e 01 01 02`, `${count} 0e 01 00 0a 01 ff`, `${count} 0e 01 00 1f`, `${count} 03 01`].map(hex),
      ...[`${count} 0e 01 00 03 ffffffffffffff7f`, `${count} 0e 01 00 0f ffffffff0f 00`].map(hex),
      ...['{"t":"patch"', 'null', '{"t":"patch","seq":9,"tick":0,"p":{"count":[5],"doc":7}}'],
      '{"t":"patch","seq":9,"tick":0,"from":99999,"p":{"count":[5]}}',
    ];
    r.join('probe/malformed');
    for (const frame of frames) {
      await r.do('send', add(0));
      r.inject(frame);
      assert.deepEqual([r.room.status, r.room.state.count], ['connecting', 0]);
      r.do('look');
    }
  }],

  interpolation: ['another player is drawn in the past: moving, through a stall, and at rest', 'tickshard', async (r) => {
    r.join('arena/interpolation');
    r.do('interpolate', 'dots', ['x', 'y'], {});
    const bob = await r.other('arena/interpolation');
    await bob.send({ type: 'move', x: 380, y: 120 });
    await drawFor(r, 700);
    const resume = r.proxy.block('down');
    await drawFor(r, 300);
    resume();
    await drawFor(r, 1300);
    await bob.send({ type: 'move', x: 350, y: 150 });
    await drawFor(r, 800);
    assert.deepEqual(logged(r, 'draw').at(-1)[0].others.bob, { x: 350, y: 150 });
  }],

  spectating: ['a spectator draws without a clock, with angles and teleports', PROBE, async (r) => {
    const bob = await r.other('probe/spectating');
    await bob.send({ type: 'run', running: true, whileEmpty: false });
    r.join('probe/spectating', { spectate: true });
    r.do('interpolate', 'doc', ['x', 'aim'], { angles: ['aim'], snapDistance: 50, delayTicks: 3, maxExtrapolationTicks: 1 });
    for (const ship of [{ x: 0, aim: 2.8 }, { x: 10, aim: -3 }, { x: 500, aim: 3 }, { x: 510, aim: 0 }, undefined, { x: 1, aim: 1 }]) {
      await Promise.all([bob.send({ type: 'set', doc: { ship } }), drawFor(r, 200)]);
    }
    await r.do('send', add(1));
    r.do('look');
    await r.do('leave');
    assert.deepEqual(outcomes(r), ['spectator']);
  }],

  'spectating-late': ['a spectator who is kept behind', 'examples/range', async (r) => {
    await r.other('broadcast/late');
    r.join('broadcast/late', { spectate: true });
    await until(() => r.room.state?.ticks > 5);
    r.do('draw');
    r.do('look');
    assert.equal(r.room.delayMs, 1000);
  }],

  prediction: ['inputs move the player at once, through a tap, a stall and a new connection', 'examples/range', async (r) => {
    r.join('range/prediction');
    r.do('predict', {});
    await r.isOpen();
    for (const [x, ms] of [[0, 500], [1, 500], [0, 200], [-1, 1], [0, 200], [-0.3337, 400], [0, 200]]) {
      r.do('controls', { x });
      await (ms > 1 ? drawFor(r, ms) : sleep(10));
    }
    await r.do('send', { type: 'shoot', x: 0 });
    const resume = r.proxy.block('up');
    r.do('controls', { x: 1 });
    await drawFor(r, 300);
    resume();
    await drawFor(r, 500);
    r.proxy.cut();
    await drawFor(r, 1200);
    r.do('controls', { x: 0 });
    await drawFor(r, 1200);
    const { own, corrections } = logged(r, 'draw').at(-1)[0];
    assert.ok(corrections > 0 && Math.abs(own - r.room.state.places.ann) < 1e-6);
  }],
};
