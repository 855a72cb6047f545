// The manual's Vite project, with its React and Vue examples, as it is written there.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { BufferedInterpolator, guest, Interpolator, Predictor, RelayClient, RoomClient } from 'tickshard';
import { build, createServer, preview } from 'vite';
import { ref } from 'vue';
import WebSocket from 'ws';
import { openWindow, shows } from '../support/browser.js';
import { CHECKOUT, emptyFolder } from '../support/commands.js';
import { freePort } from '../support/ports.js';
import { startServer } from '../support/server.js';

const PAGES = { 'react.html': 'react.jsx', 'vue.html': 'vue.js' };

/** Writes the examples that begin with a file's name, and gives Vite's options for them. */
function writeProject(t, server) {
  const root = emptyFolder(t);
  const manual = readFileSync(join(CHECKOUT, 'docs/client.md'), 'utf8');
  for (const [, name, code] of manual.matchAll(/^```jsx?\n\/\/ (\S+)\n(.*?)^```/gms)) {
    writeFileSync(join(root, name), code.replaceAll('3536', server.port));
  }
  writeFileSync(join(root, 'package.json'), '{"type":"module"}');
  for (const [page, script] of Object.entries(PAGES)) {
    writeFileSync(join(root, page), `<div id="app"></div><script type="module" src="${script}"></script>`);
  }
  mkdirSync(join(root, 'node_modules'));
  symlinkSync(join(CHECKOUT, 'client'), join(root, 'node_modules/tickshard'));
  for (const name of ['react', 'react-dom', 'vue']) {
    symlinkSync(join(CHECKOUT, 'node_modules', name), join(root, 'node_modules', name));
  }
  const input = Object.keys(PAGES).map((page) => join(root, page));
  return { root, logLevel: 'silent', esbuild: { jsx: 'automatic' }, build: { rollupOptions: { input } } };
}

const WAYS = {
  async 'the development server'(options, address) {
    return (await createServer({ ...options, server: address })).listen();
  },
  async 'a build'(options, address) {
    await build(options);
    return preview({ ...options, preview: address });
  },
};

for (const [way, serve] of Object.entries(WAYS)) {
  test(`a React page and a Vue page play each other from ${way}`, async (t) => {
    const address = { host: '127.0.0.1', port: await freePort(), strictPort: true };
    const vite = await serve(writeProject(t, await startServer(t)), address);
    t.after(() => vite.close());

    const context = await openWindow(t);
    const pages = [];
    for (const name of Object.keys(PAGES)) {
      const page = await context.newPage();
      await page.goto(`http://127.0.0.1:${address.port}/${name}`);
      await page.locator('button').first().waitFor();
      pages.push(page);
    }
    for (const [cell, mark] of ['X', 'O'].entries()) {
      await shows(pages[cell], 'p', `${mark} to play`);
      await pages[cell].locator('button').nth(cell).click();
    }
    for (const page of pages) {
      await shows(page, 'button', 'O');
      assert.equal((await page.locator('button').allTextContents()).join(''), 'XO.......');
    }
  });
}

test("every class works inside Vue's ref()", async (t) => {
  const { url } = await startServer(t);
  const held = (value) => ref(value).value;
  const room = held(new RoomClient(`${url}rooms/arena/a`, { token: guest(), WebSocket }));
  const relay = held(new RelayClient(`${url}v3/ws`, { game: 'g', WebSocket }));
  t.after(() => [room, relay].forEach((client) => client.close()));
  const predictor = held(new Predictor(room, { apply() {} }));
  await predictor.send({ type: 'move', x: 200, y: 200 });
  for (const smoother of [new Interpolator(50, ['x']), new BufferedInterpolator(room, ['x'])].map(held)) {
    smoother.update(predictor.state.dots);
    assert.deepEqual(smoother.at(room.you), { x: 200 });
  }
  assert.equal((await relay.join({ name: 'Ann' })).code, relay.lobby.code);
});
