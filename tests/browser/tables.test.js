import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hasStatus, openTab, openWindow, shows } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

const MARKUP = '<img src=x onerror=alert(1)>';

async function twoPlayers(t, path) {
  const server = await startServer(t);
  const proxy = await startProxy(t, server, { roundTripMs: 200 });
  const context = await openWindow(t);
  const open = () => openTab(context, proxy.url + path);
  const pages = [await open(), await open()];
  for (const page of pages) {
    await page.fill('#name', MARKUP);
    await page.press('#name', 'Enter');
  }
  return { server, proxy, context, open, pages };
}

/** The page whose turn it is, then the other. */
const byTurn = (pages) =>
  until(async () => {
    const headlines = await Promise.all(pages.map((page) => page.textContent('#headline')));
    return (
      headlines.filter((text) => text === 'Your turn').length === 1 &&
      (headlines[0] === 'Your turn' ? pages : pages.toReversed())
    );
  });

async function assertNameIsText(page, headline) {
  await shows(page, '#headline', `${MARKUP} ${headline}`);
  await until(async () => (await page.locator('#players li', { hasText: MARKUP }).count()) === 2);
  assert.equal(await page.locator('main img').count(), 0);
}

const square = (page, cell) => page.locator('#board button').nth(cell);
const board = (page) =>
  page.$$eval('#board button', (squares) => squares.map(({ dataset }) => dataset.mark || '.').join(''));

test('tic-tac-toe: a move out of turn shows at once, and is taken back', async (t) => {
  const { proxy, pages } = await twoPlayers(t, 'tic-tac-toe.html');
  const [, waiting] = await byTurn(pages);
  const release = proxy.block('up');
  await square(waiting, 4).click();
  assert.equal(await board(waiting), '....O....');
  release();
  await shows(waiting, '#notice', 'not your turn');
  assert.equal(await board(waiting), '.........');
});

test('tic-tac-toe: a game goes on across a kill -9, with a spectator, and names stay text', async (t) => {
  const { server, open, pages } = await twoPlayers(t, 'tic-tac-toe.html');
  const [x, o] = await byTurn(pages);
  const spectator = await open();
  await assertNameIsText(o, 'to play');
  for (const [page, cell] of [
    [x, 0],
    [o, 3],
    [x, 1],
    [o, 4],
    [x, 2],
  ]) {
    await shows(page, '#headline', 'Your turn');
    await square(page, cell).click();
    if (cell === 1) await server.restart('SIGKILL');
  }
  await shows(x, '#headline', 'You win');
  for (const page of [o, spectator]) {
    await assertNameIsText(page, 'wins');
    assert.equal(await board(page), 'XXXOO....');
  }
  await o.click('#again');
  await until(async () => (await board(x)) === '.........');
});

test('cards: two players take turns with hands of their own, and a latecomer is told why not', async (t) => {
  const { proxy, context, pages } = await twoPlayers(t, 'cards.html');
  await pages[0].click('#deal');
  const hand = (page) => page.$$eval('#hand .card', (cards) => cards.map((card) => card.ariaLabel));
  let [player, other] = await byTurn(pages);
  await assertNameIsText(other, 'to play');
  const hands = [...(await hand(player)), ...(await hand(other))];
  assert.ok(hands.length > 2 && new Set(hands).size === hands.length);

  await other.locator('#hand .card').first().click();
  await shows(other, '#notice', 'not your turn');

  while ((await player.locator('.playable').count()) === 0) {
    const held = (await hand(player)).length;
    await player.click('#draw');
    await until(async () => (await hand(player)).length > held);
    [player, other] = await byTurn(pages);
  }
  const card = player.locator('.playable').first();
  const name = await card.getAttribute('aria-label');
  await card.click();
  await other.waitForSelector(`#top [aria-label="${name}"]`);
  assert.ok(!(await hand(player)).includes(name));

  const late = await context.newPage();
  await late.goto(`${proxy.url}cards.html`);
  await hasStatus(late, 'closed');
  await shows(late, '#status', 'under way');
});

test('no page is wider than a small phone', async (t) => {
  const { url } = await startServer(t);
  const page = await (await openWindow(t, { viewport: { width: 340, height: 640 } })).newPage();
  for (const path of ['', 'arena.html', 'tic-tac-toe.html', 'cards.html', 'lobby.html']) {
    await page.goto(url + path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, path);
  }
});
