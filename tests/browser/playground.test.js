import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { dots, hasStatus, openWindow, shows } from '../support/browser.js';
import { CHECKOUT } from '../support/commands.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

async function openPlayground(t, query) {
  const { url } = await startServer(t);
  const context = await openWindow(t, { viewport: { width: 1400, height: 800 } });
  // `serve` has no playground.
  await context.route('**/playground/*', (route) => {
    const path = new URL(route.request().url()).pathname.replace(/\/$/, '/index.html');
    return route.fulfill({ path: join(CHECKOUT, 'client', path) });
  });
  const page = await context.newPage();
  await page.goto(`${url}playground/?${query}`);
  const player = async (number) => {
    const controls = page.getByRole('region', { name: `Player ${number}` });
    const frame = await (await controls.locator('iframe').elementHandle()).contentFrame();
    await hasStatus(frame, 'open');
    const id = () =>
      frame.evaluate(async () => {
        const { guest } = await import('./client/index.js');
        const token = await guest()('', { url: new URL('rooms/arena/lobby', location.href), failures: 0 });
        return JSON.parse(atob(token.split('.')[1].replaceAll('-', '+').replaceAll('_', '/'))).p;
      });
    return { frame, controls, id, press: (name) => controls.getByRole('button', { name }).click() };
  };
  return { page, player };
}

test('each frame is a guest of its own, on a link of its own', async (t) => {
  const { page, player } = await openPlayground(t, 'page=arena.html&players=0-0_400-30');
  const [one, two] = [await player(1), await player(2)];
  for (const { frame } of [one, two]) await until(async () => (await dots(frame, '.other')).length === 1);
  const rtt = async ({ frame }) => parseInt(await frame.textContent('#rtt'));
  await until(async () => (await rtt(one)) < 400 && (await rtt(two)) >= 400);

  await two.press('Cut link');
  await hasStatus(two.frame, 'connecting');
  await shows(one.frame, '#count', '1');
  await two.press('Mend link');
  await shows(one.frame, '#count', '2');

  const ids = [await one.id(), await two.id()];
  await one.controls.getByLabel('Round trip').fill('200');
  await page.getByRole('button', { name: 'Add a player' }).click();
  await page.reload();
  const again = [await player(1), await player(2), await player(3)];
  await shows(again[0].frame, '#count', '3');
  await until(async () => (await rtt(again[0])) >= 200);
  assert.deepEqual([await again[0].id(), await again[1].id()], ids);
  await again[2].press('Remove');
  await shows(again[0].frame, '#count', '2');
});

test('only a page of the same server is opened', async (t) => {
  const { page, player } = await openPlayground(t, 'page=javascript:alert(1)&players=junk');
  await shows(page, '#problem', 'The page must be on');
  assert.equal(new URL((await player(1)).frame.url()).pathname, '/');
});
