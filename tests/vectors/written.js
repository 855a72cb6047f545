// Scripts for what no game of the test servers does.
import { SERVER } from './recorder.js';

const say = (at, frame) => [at, 'text', JSON.stringify(frame)];
const join = (options) => [0, 'join', `${SERVER}rooms/range/written`, { token: 'ann', ...options }];
const players = [{ id: 'ann', connected: true }];
const greet = (at, fields) => [
  [at, 'open'],
  say(at, { t: 'welcome', v: 5, you: 'ann', seq: 1, tick: 0, tickRate: 0, gameVersion: 1, players, state: {}, ...fields }),
  [at + 20, 'text', 'pong'],
];
const draws = (from, count) => Array.from({ length: count }, (_, i) => [from + 30 * i, 'draw']);
const running = { tick: 100, ms: 10, epoch: 1, tickRate: 20, rewind: 400 };

/** By name: what it shows, and its steps. */
export const WRITTEN = {
  'input-values': ['every kind of value in an input, a pace, and a correction that is a teleport', [
    join(),
    [0, 'predict', { snapDistance: 50, blendMs: 100 }],
    [0, 'interpolate', 'ships', ['x'], {}],
    ...greet(10, { ...running, input: [['aim', 0.5], ['fire', false], ['say', ''], ['x', 0]], state: { places: { ann: 0 }, ships: { bob: { x: 0 } } } }),
    [60, 'controls', { aim: -1.23456, fire: true, say: 'é', x: 1 }],
    say(110, { t: 'patch', seq: 2, tick: 102, p: { ships: { bob: { x: [5] } } } }),
    ...draws(120, 3),
    [200, 'controls', { aim: 2 ** 41 + 0.5, say: `a${'漢'.repeat(30)}`, x: -300 }],
    say(210, { t: 'pace', tick: 104, ms: 40 }),
    say(220, { t: 'patch', seq: 3, tick: 104, p: { places: { ann: [300] } } }),
    [230, 'send', { type: 'shoot', x: 1 }],
    ...draws(240, 5),
    [370, 'controls', { aim: -0.0005, x: 0 }],
    say(380, { t: 'patch', seq: 4, tick: 107, c: 1, p: { places: { ann: [290] } } }),
    ...draws(390, 5),
    say(520, { t: 'rules', gameVersion: 1, tickRate: 40 }),
    ...draws(530, 4),
    say(630, { t: 'clock', tick: 112 }),
    ...draws(640, 5),
    say(780, { t: 'patch', seq: 5, tick: 112, p: { places: { ann: 0 } } }),
    [790, 'draw'],
  ]],

  pauses: ['inputs after a short and a long pause of the game, and a pace that blames the pause', [
    join(),
    [0, 'predict', {}],
    ...greet(10, { ...running, tickRate: 30, input: [['x', 0]], state: { places: { ann: 0 } } }),
    [40, 'controls', { x: 1 }],
    [100, 'pause', 180],
    ...draws(290, 2),
    say(330, { t: 'pace', tick: 106, ms: 150 }),
    ...draws(340, 6),
    [500, 'pause', 700],
    ...draws(1210, 6),
    say(1370, { t: 'pace', tick: 140, ms: -400 }),
    ...draws(1400, 20),
  ]],

  versions: ['newer rules, on an open socket and in a welcome, and a handover into another game', [
    join({ gameVersion: 1 }),
    ...greet(10, { gameVersion: 2 }),
    say(40, { t: 'rules', gameVersion: 3, tickRate: 30, patchRate: 10 }),
    say(50, { t: 'something new', more: 1 }),
    [50, 'look'],
    [60, 'close', 1012, ''],
    [320, 'close', 1006, '', [404, { error: 'no_such_game', message: 'this node lacks it' }]],
    ...greet(580, { gameVersion: 3 }),
    [610, 'close', 4004, 'duel/final'],
    ...greet(620, { gameVersion: 9 }),
    [650, 'look'],
  ]],

  'lost-outcomes': ['answers that the room no longer knows, and a command that closes the connection', [
    join(),
    ...greet(10),
    ...[1, 2, 3, 'the longest', 5].map((command) => [40, 'send', command]),
    [50, 'close', 1009, ''],
    ...greet(310, { from: 1, c: 2 }),
    say(340, { t: 'reject', id: 3, reason: 'outcome_unknown' }),
    say(340, { t: 'state', seq: 2, tick: 0, c: 5, state: [1, 2] }),
  ]],

  leaving: ['a leave that the game refuses, one that meets the rate limit, and one with no answer', [
    join({ timeoutMs: 2000 }),
    ...greet(10),
    [40, 'leave'],
    say(50, { t: 'reject', id: 1, reason: 'finish_the_round' }),
    [60, 'leave'],
    [65, 'send', 1],
    say(70, { t: 'reject', id: 2, reason: 'rate_limited' }),
    [2100, 'look'],
  ]],

  'no-waiting': ['with waiting and reconnection turned off', [
    join({ keepCommandsMs: 0, reconnect: false }),
    [5, 'send', 1],
    ...greet(10),
    [40, 'send', 2],
    [50, 'close', 1012, ''],
    [600, 'look'],
  ]],
};
