import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { openWindow, shows } from '../support/browser.js';
import { serve } from './support.js';

const manual = readFileSync(new URL('../../docs/pages.md', import.meta.url), 'utf8');
const example = (language) => new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'ms').exec(manual)[1];

test("the manual's page runs its TypeScript, and its config allows WebAssembly threads", async (t) => {
  // An empty module, with a custom section of 1,024 bytes that makes it worth compressing.
  const wasm = Buffer.concat([Buffer.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 0, 0x80, 0x08]), Buffer.alloc(1024)]);
  const files = { 'index.html': example('html'), 'rules.ts': example('ts'), 'My Game.wasm': wasm };
  const { server } = await serve(t, files, { config: example('toml') });
  const page = await (await openWindow(t)).newPage();
  await page.goto(server.url);
  await shows(page, 'body', 'x is 6');
  const loaded = await page.evaluate(async () => {
    const response = await fetch('My Game.wasm');
    await WebAssembly.instantiateStreaming(response);
    return [response.headers.get('content-encoding'), new SharedArrayBuffer(8).byteLength];
  });
  assert.deepEqual(loaded, ['gzip', 8]);
});
