import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isAt, openTab, openWindow, shows, steer } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

async function enter(page, name) {
  await page.fill('#name', name);
  await page.click('#enter');
}

test('a lobby gathers two players by code, and starts a match that survives a reload', async (t) => {
  const { url } = await startProxy(t, await startServer(t), { roundTripMs: 200, prefix: '/games' });
  const context = await openWindow(t);
  const [ann, bob] = [await openTab(context, `${url}lobby.html`), await openTab(context, `${url}lobby.html`)];

  await enter(ann, '<img src=x onerror=alert(1)>');
  await shows(ann, '#notice', 'A name is');
  assert.equal(await ann.locator('main img').count(), 0);
  await enter(ann, 'Ann');
  await ann.check('#ready');
  await shows(ann, '#start', 'Start the match');

  await bob.fill('#code', '222222');
  await enter(bob, 'Bob');
  await shows(bob, '#notice', 'No lobby');
  await bob.fill('#code', ` ${(await ann.textContent('#room-code')).toLowerCase()} `);
  await enter(bob, 'Bob');
  await shows(ann, '#start', 'Waiting for all');
  await bob.check('#ready');
  await shows(bob, '#start', 'Waiting for the host');
  await ann.click('#start');

  await shows(ann, '.other text', 'Bob');
  await shows(bob, '.other text', 'Ann');
  await bob.reload();
  await shows(bob, '.other text', 'Ann');
  await until(async () => isAt(ann, '.other', await steer(bob, 100, 100)));
});
