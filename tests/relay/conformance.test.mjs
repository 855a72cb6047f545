import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { startRelay } from './server.mjs';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

for (const cores of [1, 4]) {
  test(`every scenario passes with --cores ${cores}`, async (t) => {
    const server = await startRelay(t, JSON.parse(readFileSync(beside('reference.json'))), { cores });
    const output = await new Promise((resolve) => {
      execFile(process.execPath, [beside('run.mjs'), `ws://127.0.0.1:${server.port}`], (_, out, err) => resolve(out + err));
    });
    assert.deepEqual(output.split('\n').filter((line) => line && !line.startsWith('ok ')), ['83 passed, 0 failed']);
  });
}
