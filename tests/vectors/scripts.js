import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const FOLDER = fileURLToPath(new URL('scripts', import.meta.url));
/** Languages may round the last bits of a blend differently. */
const DRAW_TOLERANCE = 1e-9;

/** Every script as `{ name, about, steps, log }`, in order of name. */
export const readScripts = () =>
  readdirSync(FOLDER)
    .sort()
    .map((file) => ({ name: file.replace('.json', ''), ...JSON.parse(readFileSync(`${FOLDER}/${file}`, 'utf8')) }));

/** One step or entry on each line, so that a change is easy to read. */
export function writeScript({ name, about, steps, log }) {
  const lines = (list) => `[\n${list.map((line) => JSON.stringify(line)).join(',\n')}\n]`;
  writeFileSync(`${FOLDER}/${name}.json`, `{"about": ${JSON.stringify(about)},\n"steps": ${lines(steps)},\n"log": ${lines(log)}}\n`);
}

/** `actual`, but with the expected number wherever `isClose` accepts the two. */
function rounded(actual, expected, isClose) {
  if (typeof actual === 'number') return typeof expected === 'number' && isClose(actual, expected) ? expected : actual;
  if (actual === null || typeof actual !== 'object') return actual;
  const entries = Object.entries(actual).map(([key, value]) => [key, rounded(value, expected?.[key], isClose)]);
  return Array.isArray(actual) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

/** Languages resume an await at different moments, so those entries count as the last of their millisecond. */
function inOrder(log) {
  const isAwaited = ([, kind]) => kind === 'outcome' || kind === 'left';
  return [...log].sort((a, b) => a[0] - b[0] || isAwaited(a) - isAwaited(b));
}

/** Fails at the first entry that differs. `relativeError` is for a client whose JSON parser is not exact. */
export function assertLog(actual, expected, relativeError = 0) {
  [actual, expected] = [inOrder(actual), inOrder(expected)];
  const isClose = (a, b) => !Number.isSafeInteger(b) && Math.abs(a - b) <= relativeError * Math.abs(b);
  for (let i = 0; i < Math.max(actual.length, expected.length); i++) {
    const rule = expected[i]?.[1] === 'draw' ? (a, b) => Math.abs(a - b) <= DRAW_TOLERANCE : isClose;
    const message = `entry ${i} is\n${JSON.stringify(actual[i])}\nand should be\n${JSON.stringify(expected[i])}`;
    assert.deepEqual(rounded(actual[i], expected[i], rule), expected[i], message);
  }
}
