// The examples of docs/relay.md.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { assert } from './harness.mjs';

const page = readFileSync(new URL('../../docs/relay.md', import.meta.url), 'utf8');
const blocks = (language) => [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map((match) => match[1]);

test('the first client greets the second', async (t) => {
  const server = await startServer(t);
  const run = (name) => {
    // With --eval, no script name comes before the arguments.
    const args = ['--input-type=module', '--eval', blocks('js')[0], 'chat.mjs', name, `ws://127.0.0.1:${server.port}/v3/ws`];
    const child = spawn(process.execPath, args, { cwd: new URL('.', import.meta.url) });
    t.after(() => child.kill());
    let output = '';
    child.stdout.on('data', (chunk) => (output += chunk));
    return (line) => until(() => output.includes(line));
  };
  await run('Ada')('RoomJoined');
  await run('Bob')('GameData Hello, Bob');
});

test('every config is valid', async (t) => {
  const { binary, directory } = await startServer(t);
  const file = join(directory, 'example.toml');
  assert.equal(blocks('toml').length, 3);
  for (const toml of blocks('toml')) {
    writeFileSync(file, toml, { mode: 0o600 });
    assert.match(String(execFileSync(binary, ['check-config', file])), /is valid/);
  }
});
