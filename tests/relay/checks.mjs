// Assertions that the test client and the scenarios share.
import assert from 'node:assert/strict';

export const eq = assert.deepEqual;
export const brief = (x) => JSON.stringify(x)?.slice(0, 200);

/** Asserts that `actual` has these fields; `undefined` demands absence. */
export function has(actual, fields) {
  for (const [name, value] of Object.entries(fields)) {
    eq(actual[name], value, `${name}: expected ${brief(value)}, got ${brief(actual[name])}`);
  }
  return actual;
}
