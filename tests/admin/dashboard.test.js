/* global document, window */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { hasStatus, openWindow, shows } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { until } from '../support/until.js';
import { openDashboard } from './browser.js';
import { PROBE, TOKEN, adminUrl, api, editStore, enqueue, play, relayClient, sleepers, start } from './support.js';

const MARKUP = '<img src=x onerror=window.hit=1>';

test('an operator finds a room, looks into it, kicks and deletes', async (t) => {
  const server = await start(t, PROBE);
  await editStore(server, () => sleepers(40, 'probe'));
  const ann = await play(t, server, 'probe/final', 'ann', { name: MARKUP });
  const bob = await play(t, server, 'probe/final', MARKUP.replaceAll(' ', '/'));
  await relayClient(t, server).join({ name: 'Cat' });
  await ann.send({ type: 'secret', text: 'ace' });
  await ann.send({ type: 'set', doc: { [MARKUP]: MARKUP } });
  await ann.send({ type: 'run', running: true, whileEmpty: false });
  await assert.rejects(ann.send({ type: 'panic' }));

  const page = await openDashboard(t, server);
  await shows(page, '#figures div', /^Connections3$/);
  await shows(page, '#faults li', /probe\/final.*command.*probe\.rs/);
  for (const chart of await page.locator('figure').all()) await chart.locator('g [d*=L]').first().waitFor({ state: 'attached' });
  assert.equal(await page.locator('figure').count(), 4);

  await shows(page, '#range', '1–15 of 42');
  await page.click('#next');
  await shows(page, '#rooms', 'probe/old-000013');
  await page.fill('#search', 'party');
  await page.click('#rooms a:has-text("party/")');
  await shows(page, '#seats', 'Cat');
  await page.fill('#search', 'FINAL');
  await page.click('#rooms a:text("probe/final")');
  await shows(page, '#sight', `"${MARKUP}": "${MARKUP}"`);
  await shows(page, '#seats bdi', MARKUP);
  await page.selectOption('#eyes', { label: `the view of ${MARKUP}` });
  await shows(page, '#sight', '"secret": "ace"');
  await page.selectOption('#eyes', { label: `the view of ${bob.you}` });
  await shows(page, '#sight', '"secret": null');

  await page.getByLabel(`Kick ${bob.you}`).click();
  await shows(page, '#question', bob.you);
  assert.deepEqual(await page.evaluate(() => [window.hit, document.images.length]), [undefined, 1]);
  await page.click('#confirm');
  assert.equal(await until(() => bob.ending), '4003 kicked');
  await shows(page, '#sight', '"secrets"');

  await page.click('#delete');
  await page.click('#cancel');
  await ann.send({ type: 'add', n: 1 });
  await page.click('#delete');
  await page.click('#confirm');
  assert.equal(await until(() => ann.ending), '4003 room_deleted');
  await shows(page, '#no-room', 'does not exist');
  await shows(page, '#range', 'No room matches');

  await server.stop('SIGKILL');
  await shows(page, '#status', 'The server does not answer');
});

test('the page asks for the token, also behind a proxy with a prefix', async (t) => {
  const server = await start(t, PROBE, `admin_token = "${TOKEN}"`);
  const proxy = await startProxy(t, new URL(await adminUrl(server)), { prefix: '/ops' });
  const page = await (await openWindow(t)).newPage();
  await page.goto(proxy.url);
  await page.fill('#token', 'a-guess');
  await page.press('#token', 'Enter');
  await shows(page, '#sign-in-problem', 'not the token');
  await page.fill('#token', TOKEN);
  await page.press('#token', 'Enter');
  await shows(page, '#range', 'No rooms yet');
  await page.reload();
  await hasStatus(page, 'open');
});

test("another site's page can neither read nor act", async (t) => {
  const server = await start(t, PROBE);
  await play(t, server, 'probe/a', 'ann');
  const site = createServer((_, response) => response.setHeader('content-type', 'text/html').end('<body>'));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close().closeAllConnections());

  const page = await (await openWindow(t)).newPage();
  await page.goto(`http://127.0.0.1:${site.address().port}/`);
  const room = `${await adminUrl(server)}api/rooms/probe/a`;
  const outcomes = await page.evaluate(async (room) => {
    const asked = [fetch(room), fetch(room, { method: 'DELETE' }), fetch(`${room}/kick?player=ann`, { method: 'POST' })];
    return (await Promise.allSettled(asked)).map(({ status }) => status);
  }, room);
  assert.deepEqual(outcomes, ['rejected', 'rejected', 'rejected']);
  await page.setContent(`<form method="post" action="${room}/kick?player=ann"><button>Win a prize</button></form>`);
  await page.click('button');
  await shows(page, 'body', "another site's page may not");
  assert.equal((await api(server, 'GET /api/rooms/probe/a')).seats.length, 1);
});

test('an operator sees the queues, looks a player up, bans them and lifts the ban', async (t) => {
  const server = await start(t, 'tickshard');
  const id = MARKUP.replaceAll(' ', '/?#');
  await api(server, `PATCH /api/players/${encodeURIComponent(id)}`, { name: MARKUP, add: { wins: 7 }, data: { hat: MARKUP } });
  const waiter = enqueue(t, server, id);
  const page = await openDashboard(t, server);
  await shows(page, '#queues tr', /^ranked10–$/);
  await shows(page, '#counts tr', /^Players ranked by wins1$/);
  await shows(page, '#ban-count', 'Nobody is banned');

  await page.fill('#player-id', id);
  await page.press('#player-id', 'Enter');
  await shows(page, '#player-name', `${MARKUP} ${id}`);
  await shows(page, '#profile', '"wins": 7');
  await page.click('#ban');
  await page.click('#confirm');
  assert.equal(await until(() => waiter.ending), '4003 banned');
  await shows(page, '#player-facts', /^banned until/);
  await shows(page, '#queues tr', /^ranked00–$/);
  const [ban] = (await api(server, 'GET /api/bans')).bans;
  assert.equal(Math.round((ban.until - Date.now()) / 3_600_000), 24);

  await page.reload();
  await page.click('#bans button');
  await page.click('#unban');
  assert.equal(await page.evaluate(() => window.hit), undefined);
  await page.click('#confirm');
  await shows(page, '#ban-count', 'Nobody is banned');
  assert.equal((await api(server, 'GET /api/bans')).total, 0);
});
