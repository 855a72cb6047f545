import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { seededRandom } from '../../client/test/fakes.js';
import { emptyFolder } from '../../tests/support/commands.js';
import { assertLog, FOLDER, readScripts } from '../../tests/vectors/scripts.js';
import { ENGINES, playIn } from './engines.js';

const scripts = readScripts();
/** Godot's JSON parser can be out in the last digit of a number that has 16 or more. */
const RELATIVE_ERROR = { godot: 1e-15, csharp: 0 };

/** Real frames with one byte or one value changed, and frames that are too deep. Each comes just after a welcome. */
function damagedScripts() {
  const random = seededRandom(1);
  const pick = (list) => list[random(list.length)];
  const damage = (value) => {
    const keys = value && typeof value === 'object' ? Object.keys(value) : [];
    if (keys.length === 0 || random(6) === 0) return pick([null, undefined, -1, 0, 0.5, 1e300, 'x', true, [], [[]], [{}, -1], {}]);
    const key = pick(keys);
    return Object.assign(value, { [key]: damage(value[key]) });
  };
  const frames = scripts.flatMap(({ steps }) => steps.filter(([, kind, data]) => kind === 'text' && data.endsWith('}')));
  const byType = Object.values(frames.reduce((groups, [, , text]) => {
    (groups[JSON.parse(text).t] ??= []).push(text);
    return groups;
  }, {}));
  const patches = scripts.find(({ name }) => name === 'patches-b2').steps.filter(([, kind]) => ['join', 'open', 'text', 'binary'].includes(kind));
  const untimed = patches.map(([, ...step]) => [0, ...step]);
  const welcomed = [...untimed.slice(0, 3), [0, 'send', 1]];

  const texts = Array.from({ length: 400 }, () => JSON.stringify(damage(JSON.parse(pick(pick(byType))))) ?? '');
  const binaries = Array.from({ length: 200 }, () => {
    const index = pick([...untimed.keys()].filter((i) => untimed[i][1] === 'binary').slice(0, 20));
    const bytes = Buffer.from(untimed[index][2], 'hex');
    bytes[random(bytes.length)] = pick([random(0x19), random(256)]);
    return [...untimed.slice(0, index), [0, 'binary', bytes.toString('hex')]];
  });
  const tooDeep = [
    [0, 'text', `{"t":"msg","d":${'['.repeat(900)}${']'.repeat(900)}}`],
    [0, 'binary', `b20401000100016b0e0100${'0b01'.repeat(50_000)}00`],
    [0, 'binary', `b20401000100016b${'0e0100'.repeat(50_000)}00`],
  ];
  return [...texts.map((text) => [...welcomed, [0, 'text', text]]), ...binaries, ...tooDeep.map((step) => [...welcomed, step])];
}

for (const engine of Object.keys(ENGINES)) {
  test(`${engine} plays the shared scripts`, async (t) => {
    const logs = await playIn(t, engine, scripts.map(({ name }) => `${FOLDER}/${name}.json`));
    for (const [i, { name, log }] of scripts.entries()) await t.test(name, () => assertLog(logs[i], log, RELATIVE_ERROR[engine]));
  });

  test(`${engine} accepts a damaged frame or connects again, and never fails otherwise`, async (t) => {
    const folder = emptyFolder(t);
    const files = damagedScripts().map((steps, i) => {
      writeFileSync(`${folder}/${i}`, JSON.stringify({ steps: [...steps, [250, 'draw']] }));
      return `${folder}/${i}`;
    });
    const logs = await playIn(t, engine, files);
    const count = (log, kind) => log.filter((entry) => entry[1] === kind).length;
    const dropped = logs.map((log) => log.some((entry) => ['bad_frame', 'missed_patch'].includes(entry[4])));
    assert.deepEqual(logs.map((log) => count(log, 'connect')), dropped.map((is) => (is ? 2 : 1)));
    assert.ok(dropped.filter(Boolean).length > files.length / 3);
    assert.deepEqual(dropped.slice(-3), [true, true, true]);
  });
}
