// What a game hears at the two ends of a stay in a room.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { emptyFolder } from '../../tests/support/commands.js';
import { ENGINES, playIn } from './engines.js';

const WELCOME = { t: 'welcome', you: 'ann', seq: 1, tick: 0, tickRate: 0, gameVersion: 2, players: [], state: { round: 1 } };
/** Frames that arrive between two polls. */
const together = (...frames) => ['text', ...frames.map((frame) => JSON.stringify(frame))];

/** Plays steps a millisecond apart, and resolves to what the game has heard. */
async function hears(t, engine, ...steps) {
  const file = `${emptyFolder(t)}/script.json`;
  writeFileSync(file, JSON.stringify({ steps: [...steps, ['look']].map((step, at) => [at, ...step]) }));
  const [log] = await playIn(t, engine, [file]);
  return log.map(([, ...entry]) => entry).filter(([kind]) => !['connect', 'text', 'look'].includes(kind));
}

for (const engine of Object.keys(ENGINES)) {
  test(`${engine} gives all that came with the welcome to a game that listens after awaiting the join`, async (t) => {
    const frames = together(WELCOME, { t: 'msg', d: 'hello' }, { t: 'rules', gameVersion: 3, tickRate: 0 });
    const steps = [['useServer', 'http://game.test', { token: 'ann' }], ['joinThenListen', 'arena', 'lobby'], ['open'], frames];
    assert.deepEqual(await hears(t, engine, ...steps), [
      ['found', '', ''],
      ['status', 'open'],
      ['outdated', 2],
      ['presence', []],
      ['state', 1, 0, { round: 1 }],
      ['message', 'hello'],
      ['outdated', 3],
      ['rules'],
    ]);
  });

  test(`${engine} refuses a command that a listener sends while the client closes`, async (t) => {
    const join = ['join', 'ws://game.test/rooms/arena/lobby', { token: 'ann' }];
    const heard = await hears(t, engine, join, ['sendAtClose'], ['open'], together(WELCOME), ['quit']);
    assert.deepEqual(heard.slice(-2), [['status', 'closed', 1000, 'closed'], ['outcome', 'not_connected']]);
  });
}
