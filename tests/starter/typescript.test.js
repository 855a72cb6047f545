import assert from 'node:assert/strict';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { hasStatus, openTab, openWindow, shows } from '../support/browser.js';
import { emptyFolder, tsc } from '../support/commands.js';
import { freePort } from '../support/ports.js';
import { BINARIES } from '../support/server.js';
import { until } from '../support/until.js';
import { blocksOf, Reader } from './reader.js';

const ERRORS = '#tickshard-errors';
const ownScore = (page) => page.evaluate(() => Number(globalThis.document.querySelector('.you')?.textContent));

async function pointAt(page, selector, across = 0.5) {
  const { x, y, width, height } = await page.locator(selector).boundingBox();
  await page.mouse.move(x + width * across, y + height / 2);
}

/** Counts the page's connections to the room, and notes how far the room moves the first player's dot in each tick. */
async function observe(page) {
  const seen = { sockets: 0, loads: 0 };
  page.on('websocket', () => seen.sockets++).on('load', () => seen.loads++);
  await page.evaluate(async () => {
    const { RoomClient, guest } = await import('./client/index.js');
    const watcher = new RoomClient('rooms/chase/lobby', { token: guest({ storage: globalThis.sessionStorage }) });
    globalThis.steps = [];
    watcher.on('state', ({ dots }) => {
      const [[dot], { last }] = [Object.values(dots), globalThis];
      if (last) globalThis.steps.push(Math.hypot(dot.x - last.x, dot.y - last.y) / (watcher.tick - last.tick));
      globalThis.last = { ...dot, tick: watcher.tick };
    });
    await watcher.opened();
  });
  seen.sockets = 0;
  return seen;
}

test('docs/getting-started.md, to the letter', async (t) => {
  let reader = undefined;
  t.after(() => reader?.stopServer('SIGKILL'));
  // The default ports may be in use here, so they alone are changed.
  const address = `127.0.0.1:${await freePort()}`;
  const serve = `tickshard dev --listen ${address} --admin-listen 127.0.0.1:${await freePort()}`;
  const rewrite = (text) => text.replace(/^tickshard dev$/m, serve);
  const env = { PATH: BINARIES + delimiter + process.env.PATH };
  reader = new Reader('docs/getting-started.md', { cwd: emptyFolder(t), env, rewrite });
  assert.deepEqual(reader.unread.shift(), blocksOf('docs/getting-started-rust.md')[0], 'rust.test.js follows this step');

  await reader.follow('Make a game');
  const options = { viewport: { width: 480, height: 640 }, reducedMotion: 'reduce', expected: /status of 500|Failed to fetch/ };
  const window = await openWindow(t, options);
  const ann = await openTab(window, `http://${address}/`);
  await until(async () => (await ownScore(ann)) > 0 || pointAt(ann, '#star'));
  const bob = await openTab(window, `http://${address}/`);
  await hasStatus(bob, 'open');
  const [annSaw, bobSaw, score] = [await observe(ann), await observe(bob), await ownScore(ann)];

  let across = 0.98;
  const movesEachTick = (length) =>
    until(async () => {
      const { steps, x } = await bob.evaluate(() => ({ steps: globalThis.steps.splice(0), x: globalThis.last?.x }));
      if (Math.abs(x - 100 * across) < 10) across = 1 - across;
      await pointAt(ann, '#field', across);
      return steps.some((step) => Math.abs(step - length) < 1e-9);
    });
  await movesEachTick(45 / 20);
  const reimported = [ann, bob].map((page) => page.waitForResponse(async (it) => /rules\.ts\?/.test(it.url()) && /= 90/.test(await it.text())));
  await reader.follow('Change a rule while you play');
  await Promise.all([movesEachTick(90 / 20), ...reimported]);

  const [rules, room] = ['page/rules.ts', 'rooms/chase.ts'].map((path) => join(reader.cwd, path));
  for (const [file, old, broken, error] of [
    [rules, /}\n$/, '', /page\/rules\.ts:\d+/],
    [room, 'this.input(id));', 'this.input(id).a.b);', /tick hook of chase\/lobby failed[^]*rooms\/chase\.ts:\d+/],
  ]) {
    const working = readFileSync(file, 'utf8');
    writeFileSync(file, working.replace(old, broken));
    for (const page of [ann, bob]) await shows(page, ERRORS, error);
    writeFileSync(file, working);
    await ann.waitForSelector(ERRORS, { state: 'detached' });
    await bob.evaluate(() => globalThis.steps.splice(0));
    await movesEachTick(90 / 20);
  }
  assert.deepEqual([annSaw, bobSaw], Array(2).fill({ sockets: 0, loads: 0 }), 'neither page has reconnected');
  assert.ok((await ownScore(ann)) >= score);

  await reader.follow('Add a command');
  await until(() => annSaw.loads > 0 && bobSaw.loads > 0);
  await hasStatus(ann, 'open');
  // A kicked star can land on her, so only enough kicks are sure to cost every point.
  await until(async () => (await ownScore(ann)) === 0 || ann.keyboard.press('k', { delay: 200 }));

  await reader.follow('Test it');
  assert.match(reader.output, /^3 passed$/m);
  assert.deepEqual(reader.unread, []);
  assert.equal((await fetch(`http://${address}/playground/`)).status, 200);

  await tsc([], reader.cwd);
  appendFileSync(join(reader.cwd, 'page/main.ts'), "send('kik');\n");
  await assert.rejects(tsc([], reader.cwd), /'"kik"' is not assignable/);
});
