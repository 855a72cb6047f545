// What holds for every demo page.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hasStatus, openTab, openWindow, shows } from '../support/browser.js';
import { startServer } from '../support/server.js';

test('every control has an accessible name', async (t) => {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  for (const path of [
    'duel.html',
    'arena.html',
    'tic-tac-toe.html',
    'tic-tac-toe.html?room=a',
    'cards.html?room=a',
    'lobby.html',
  ]) {
    const page = await context.newPage();
    await page.goto(url + path);
    await (path === 'duel.html' ? page.waitForSelector('#no-leaders') : hasStatus(page, 'open'));
    // Chromium's own tree is what a screen reader gets.
    const { nodes } = await (await context.newCDPSession(page)).send('Accessibility.getFullAXTree');
    const controls = nodes.filter(({ role }) => /^(button|slider|switch|textbox|link)$/.test(role?.value));
    const unnamed = controls.filter(({ name }) => !name?.value).map(({ role }) => role.value);
    assert.ok(controls.length > 5);
    assert.deepEqual(unnamed, [], path);
    await page.close();
  }
});

test('a room name with a space is a private table, and one that cannot be is refused on every page', async (t) => {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  const stranger = await openTab(context, `${url}cards.html?room=lobby`);
  await openTab(context, `${url}cards.html?room=my table`);
  await shows(await openTab(context, `${url}cards.html?room=my+table`), '#headline', 'Ready to deal');

  const page = await context.newPage();
  const tooLong = 'a'.repeat(65);
  for (const path of ['cards.html?room=стол', `tic-tac-toe.html?room=${tooLong}`, 'arena.html?room=', '?room=a/b']) {
    await page.goto(url + path);
    await hasStatus(page, 'closed');
    await shows(page, '#status', 'impossible name');
  }
  assert.equal(await stranger.locator('#players li').count(), 1);
});

test('no page is wider than a small phone', async (t) => {
  const { url } = await startServer(t);
  const page = await (await openWindow(t, { viewport: { width: 340, height: 640 } })).newPage();
  for (const path of ['', 'duel.html', 'arena.html', 'tic-tac-toe.html', 'cards.html', 'lobby.html']) {
    await page.goto(url + path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, path);
  }
});
