// A guest lasts across tabs and visits, and tabs that are open together are different players.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openClientTab, openTab, openWindow, shows } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

/** Joins a room as a guest, and gives the player's id. `storage` names a global. */
const join = (page, room = 'a', storage) =>
  page.evaluate(
    async ([room, storage]) => {
      const { guest, RoomClient } = await import('./client/index.js');
      const client = new RoomClient(`rooms/arena/${room}`, { token: guest({ storage: window[storage] }) });
      await new Promise((resolve) => client.on('state', resolve));
      return client.you;
    },
    [room, storage],
  );

async function visitor(t, initScript) {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  if (initScript) await context.addInitScript(initScript);
  const open = () => openClientTab(context, url);
  /** A browser lets go of a closed tab's locks in its own time, far sooner than a person opens another tab. */
  const watcher = await open();
  const locks = () => watcher.evaluate(async () => (await navigator.locks?.query())?.held.length ?? -1);
  const close = async (page) => {
    const before = await locks();
    await page.close();
    await until(async () => before < 0 || (await locks()) < before);
  };
  return { url, context, open, close };
}

test("reopening a card game's link gives the player their hand back", async (t) => {
  const { url, context, close } = await visitor(t);
  const [ann, bob] = [
    await openTab(context, `${url}cards.html?room=lobby`),
    await openTab(context, `${url}cards.html?room=lobby`),
  ];
  await shows(ann, '#headline', 'Ready to deal');
  await bob.click('#deal');
  const hand = (page) => page.$$eval('#hand .card', (cards) => cards.map((card) => card.ariaLabel).join());
  const dealt = await until(() => hand(ann));
  await close(ann);
  const reopened = await openTab(context, `${url}cards.html?room=lobby`);
  assert.equal(await until(() => hand(reopened)), dealt);
});

for (const [kind, initScript] of [
  ['with Web Locks', undefined],
  ['without Web Locks, as on plain HTTP', () => delete Navigator.prototype.locks],
]) {
  test(`${kind}: each open tab has its own guest, and a new tab takes one that is free`, async (t) => {
    const { open, close } = await visitor(t, initScript);
    const pages = [await open(), await open(), await open()];
    const ids = await Promise.all(pages.map((page, i) => join(page, `room${i}`)));
    assert.equal(new Set(ids).size, 3);
    assert.equal(await join(pages[1], 'another'), ids[1]);

    await close(pages[1]);
    await pages[0].reload();
    assert.equal(await join(pages[0], 'another'), ids[0], 'a reload keeps its own');
    await join(pages[2], 'room2');
    await close(pages[2]);
    const next = await open();
    assert.equal(await join(next, 'elsewhere'), ids[2], 'the newest');
    await close(next);
    assert.equal(await join(await open(), 'another'), ids[1], 'the one that was in this room');
  });
}

test('a game can give its own storage, and then nothing goes into localStorage', async (t) => {
  const page = await (await visitor(t)).open();
  const id = await join(page, 'a', 'sessionStorage');
  await page.reload();
  assert.equal(await join(page, 'a', 'sessionStorage'), id);
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});

test('a page that may not store anything still plays', async (t) => {
  const { open } = await visitor(t, () => {
    for (const name of ['localStorage', 'sessionStorage']) {
      Object.defineProperty(window, name, {
        get() {
          throw new DOMException('forbidden', 'SecurityError');
        },
      });
    }
  });
  assert.match(await join(await open()), /^guest-/);
});

test('a guest that version 0.1 left in a tab is kept, and then lasts too', async (t) => {
  const { url, open, close } = await visitor(t);
  const endpoint = `${url}api/accounts/guest`;
  const pass = await (await fetch(endpoint, { method: 'POST' })).json();
  const page = await open();
  await page.evaluate(
    (entry) => sessionStorage.setItem(...entry),
    [`tickshard guest ${endpoint}`, JSON.stringify(pass)],
  );
  assert.equal(await join(page), pass.id);
  await close(page);
  assert.equal(await join(await open()), pass.id);
});
