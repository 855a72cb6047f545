// What only the C# client has. Each check runs in a process of its own.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { CSHARP, inEngines, start } from './engines.js';

const checks = readFileSync(inEngines('csharp/Tests~/Checks.cs'), 'utf8').match(/(?<=public static void )\w+/g);

for (const check of checks) {
  test(`csharp: ${check}`, async (t) => {
    const running = start(t, [...CSHARP, 'check', check]);
    assert.equal(await running.exited, 0, running.log);
  });
}
