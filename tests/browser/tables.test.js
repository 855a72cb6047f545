import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hasStatus, openTab, openWindow, shows } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const SLOW_WITH_MARKUP = { names: [MARKUP, MARKUP], roundTripMs: 200 };
const PHONE = { width: 375, height: 553 };

/** Firefox fires no `change` after Playwright's `fill`, so the name is typed over the old one. */
async function typeName(page, name) {
  await page.locator('#name').selectText();
  await page.locator('#name').pressSequentially(name);
}

/** Seats two players, in the order of `names`, by a link to a table's id. */
async function twoPlayers(t, path, { names = ['Ann', 'Bob'], roundTripMs = 0, ...windowOptions } = {}) {
  const server = await startServer(t);
  const proxy = await startProxy(t, server, { roundTripMs });
  const context = await openWindow(t, windowOptions);
  const open = () => openTab(context, `${proxy.url}${path}?room=lobby`);
  const pages = [];
  for (const name of names) {
    const page = await open();
    await typeName(page, name);
    await page.press('#name', 'Enter');
    pages.push(page);
  }
  for (const page of pages) await until(async () => (await listedNames(page)).join() === names.join());
  return { server, proxy, context, open, pages };
}

const listedNames = (page) =>
  page.$$eval('#players bdi', (names) => names.map(({ textContent }) => textContent.replace(' (you)', '')));

/** Gives up the seat of the guest that `page` plays, as staying away for a minute would. */
const giveUpSeat = (page, game) =>
  page.evaluate(async (game) => {
    const { guest, RoomClient } = await import('./client/index.js');
    const room = new RoomClient(`rooms/${game}/lobby`, { token: guest() });
    await new Promise((resolve) => room.on('state', resolve));
    await room.leave();
  }, game);

const hand = (page) => page.$$eval('#hand .card', (cards) => cards.map((card) => card.ariaLabel));
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.id);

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

async function assertInView(page, selector) {
  const { y, height } = await page.locator(selector).boundingBox();
  assert.ok(y >= 0 && y + height <= PHONE.height, `${selector} is at ${y}`);
}

const square = (page, cell) => page.locator('#board button').nth(cell);
const board = (page) =>
  page.$$eval('#board button', (squares) => squares.map(({ dataset }) => dataset.mark || '.').join(''));

test('tic-tac-toe: a move out of turn shows at once, and is taken back', async (t) => {
  const { proxy, pages } = await twoPlayers(t, 'tic-tac-toe.html', { roundTripMs: 200 });
  const [, waiting] = await byTurn(pages);
  const release = proxy.block('up');
  await square(waiting, 4).click();
  assert.equal(await board(waiting), '....O....');
  release();
  await shows(waiting, '#notice', 'not your turn');
  assert.equal(await board(waiting), '.........');
});

test('tic-tac-toe: a game goes on across a kill -9, with a spectator, and names stay text', async (t) => {
  const { server, open, pages } = await twoPlayers(t, 'tic-tac-toe.html', SLOW_WITH_MARKUP);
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
  const { proxy, context, pages } = await twoPlayers(t, 'cards.html', SLOW_WITH_MARKUP);
  await pages[0].click('#deal');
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
  await late.goto(`${proxy.url}cards.html?room=lobby`);
  await hasStatus(late, 'closed');
  await shows(late, '#status', 'under way');
  await giveUpSeat(player, 'cards');
  await shows(other, '#headline', 'You win');
  await late.getByRole('button', { name: 'Try again' }).click();
  await shows(late, '#players', '(you)');
});

test('cards: a player who closes the tab is marked as away, and has the same hand on opening the link again', async (t) => {
  const { open, pages } = await twoPlayers(t, 'cards.html');
  const [ann, bob] = pages;
  await bob.click('#deal');
  await shows(ann, '#headline', 'Your turn');
  const dealt = await hand(ann);
  await ann.close();
  await shows(bob, '#headline', 'Ann is away');
  await shows(bob, '#players .away', /Ann.*away/);

  const reopened = await open();
  await shows(reopened, '#headline', 'Your turn');
  assert.deepEqual(await hand(reopened), dealt);
  assert.equal(dealt.length, 5);
  await shows(bob, '#headline', 'Ann to play');
  assert.equal(await bob.locator('#players .away').count(), 0);
});

test('cards: no two players are given one name, and a winner who leaves is not renamed', async (t) => {
  const { open, pages } = await twoPlayers(t, 'cards.html', { names: ['Player 1', 'Player 2'] });
  const [first, second] = pages;
  await first.click('#deal');
  await shows(first, '#headline', 'Your turn');
  await giveUpSeat(first, 'cards');
  await shows(second, '#headline', 'You win');
  const third = await open();
  await shows(third, '#headline', 'Player 2 wins');
  assert.deepEqual(await listedNames(third), ['Player 2', 'Player 1']);

  await giveUpSeat(second, 'cards');
  await until(async () => (await listedNames(third)).length === 1);
  assert.equal(await third.textContent('#headline'), 'Player 2 wins');
});

test('tic-tac-toe: a spectator sees who is away, keeps the name of a winner who leaves, and takes the seat', async (t) => {
  const { open, pages } = await twoPlayers(t, 'tic-tac-toe.html', { viewport: PHONE });
  const [x, o] = pages;
  for (const [move, cell] of [0, 3, 1, 4, 2].entries()) {
    await shows(pages[move % 2], '#headline', 'Your turn');
    await square(pages[move % 2], cell).click();
  }
  const spectator = await open();
  await shows(spectator, '#headline', 'Watching: Ann wins');
  assert.equal(await spectator.isVisible('#sit'), false);

  await giveUpSeat(x, 'tic-tac-toe');
  await until(async () => (await listedNames(o)).length === 1);
  assert.equal(await o.textContent('#headline'), 'Ann wins');
  await o.close();
  await shows(spectator, '#players .away', /Bob.*away/);
  await assertInView(spectator, '#sit');
  await spectator.getByRole('button', { name: 'Take the free seat' }).click();
  await shows(spectator, '#headline', 'Your turn');
});

test('tic-tac-toe: the countdown is right on a device whose clock is two minutes slow', async (t) => {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  await context.addInitScript(() => {
    const { now } = Date;
    Date.now = () => now() - 120_000;
  });
  const page = await openTab(context, `${url}tic-tac-toe.html?room=lobby`);
  await openTab(context, `${url}tic-tac-toe.html?room=lobby`);
  const seconds = parseInt(await until(() => page.textContent('#clock')));
  assert.ok(seconds > 0 && seconds <= 31, `${seconds} s`);
});

test('cards: a repeated press, or two players who deal at once, is one deal and no refusal', async (t) => {
  const { proxy, pages } = await twoPlayers(t, 'cards.html');
  const [ann, bob] = pages;
  for (const page of pages) {
    await page.evaluate(() => {
      const notice = document.getElementById('notice');
      window.notices = '';
      new MutationObserver(() => (window.notices += notice.textContent)).observe(notice, { childList: true });
    });
  }
  let release = proxy.block('up');
  await ann.dblclick('#deal');
  await bob.click('#deal');
  release();
  await shows(ann, '#headline', 'Your turn');

  // The second click of a double click can come after the answer to the first.
  await ann.click('#draw');
  await shows(bob, '#headline', 'Your turn');
  await ann.locator('#hand .card').first().dispatchEvent('click', { detail: 2 });

  release = proxy.block('up');
  await bob.press('#draw', 'Enter');
  await bob.press('#draw', 'Enter');
  release();
  // A room answers in order, so a new name that shows means that all before it has been answered.
  for (const page of pages) {
    await typeName(page, 'Done');
    await page.press('#name', 'Enter');
    await shows(page, '#players', 'Done (you)');
    assert.deepEqual([(await hand(page)).length, await page.evaluate(() => window.notices)], [6, '']);
  }
});

test('tic-tac-toe: a refusal is in view on a small phone, and goes as soon as it is out of date', async (t) => {
  const { pages } = await twoPlayers(t, 'tic-tac-toe.html', { viewport: PHONE });
  const [x, o] = pages;
  await square(o, 0).click();
  await shows(o, '#notice', 'not your turn');
  await assertInView(o, '#notice');

  await square(x, 0).click();
  await shows(o, '#headline', 'Your turn');
  assert.equal(await o.textContent('#notice'), '');
  await square(o, 0).click();
  await shows(o, '#notice', 'that square is taken');
  await square(o, 1).click();
  await shows(o, '#headline', 'Ann to play');
  assert.equal(await o.textContent('#notice'), '');
});

test('cards: the keyboard keeps its place through every move', async (t) => {
  const { pages } = await twoPlayers(t, 'cards.html');
  const [ann, bob] = pages;
  await ann.press('#deal', 'Enter');
  for (const page of pages) await until(async () => (await hand(page)).length === 5);
  assert.equal(await focused(ann), 'draw');

  await bob.locator('#hand .card').nth(2).focus();
  await ann.keyboard.press('Enter');
  await shows(bob, '#headline', 'Your turn');
  await shows(ann, '#headline', 'Bob to play');
  assert.deepEqual([await focused(ann), await focused(bob)], ['draw', (await hand(bob))[2]]);
});

/** Gives a function that opens the page for a visitor, who types a name and is at no table yet. */
async function visitors(t, path) {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  return async (name) => {
    const page = await openTab(context, url + path);
    await typeName(page, name);
    return page;
  };
}

const listsTables = (page, ...expected) =>
  until(async () => (await page.locator('#tables li').allTextContents()).join('|') === expected.join('|'));

test('tic-tac-toe: Play pairs two strangers, and passes over a table whose player has gone', async (t) => {
  const visit = await visitors(t, 'tic-tac-toe.html');
  const [ann, bob, cat] = [await visit('Ann'), await visit(MARKUP), await visit('Cat')];
  await ann.click('#play');
  await listsTables(cat, 'Ann1 of 2');
  await ann.goto('about:blank');
  await listsTables(cat);

  await bob.click('#play');
  await listsTables(cat, `${MARKUP}1 of 2`);
  assert.equal(await cat.locator('main img').count(), 0);
  await cat.click('#play');
  await shows(bob, '#headline', 'Your turn');
  await square(bob, 4).click();
  await cat.reload();
  await shows(cat, '#headline', 'Your turn');
  assert.equal(await board(cat), '....X....');
});

test('cards: the list shows a table until its round begins', async (t) => {
  const visit = await visitors(t, 'cards.html');
  const [ann, bob, cat] = [await visit('Ann'), await visit('Bob'), await visit('Cat')];
  await ann.click('#play');
  await bob.click('#tables button');
  await listsTables(cat, 'Ann, Bob2 of 4');
  await ann.click('#deal');
  await listsTables(cat);
  await cat.click('#play');
  await shows(cat, '#headline', 'Waiting for a second player');
});

test('cards: an invitation is in no list, and its code and link work while the host is away', async (t) => {
  const visit = await visitors(t, 'cards.html');
  const [ann, bob] = [await visit('Ann'), await visit('Bob')];
  await ann.click('#invite');
  await shows(ann, '#players', 'Ann (you)');
  const [code, link] = [await ann.innerText('#table-code'), await ann.getAttribute('#table-link', 'href')];
  const cat = await visit('Cat');
  assert.equal(await cat.locator('#tables li').count(), 0);
  await ann.goto('about:blank');

  await bob.fill('#code', 'nothing');
  await bob.press('#code', 'Enter');
  await shows(bob, '#notice', 'Nothing has that code');
  await bob.fill('#code', ` ${code.toLowerCase()}`);
  await bob.press('#code', 'Enter');
  await shows(bob, '#players .away', 'Ann');
  await cat.goto(link);
  await until(async () => (await listedNames(bob)).length === 3);
  await shows(cat, '#invitation', code);
});
