import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dots, hasStatus, isAt, openTab, openWindow, shows, steer } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

/** The arena page with a dot that moves only when steered. */
async function openArena(context, { url }) {
  const page = await openTab(context, `${url}arena.html`);
  await page.uncheck('#wander');
  return page;
}

const guestId = (page) => page.evaluate(() => JSON.parse(Object.values(sessionStorage).find(Boolean)).id);

test('two tabs on the front page each see both dots move, with no click', async (t) => {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  for (const page of [await openTab(context, url), await openTab(context, url)]) {
    for (const selector of ['.you', '.other']) {
      const first = await until(async () => (await dots(page, selector))[0]);
      await until(async () => !(await isAt(page, selector, first)));
    }
  }
});

test('two pages play under a path prefix, across a kill -9 and a deploy, with no reload', async (t) => {
  const server = await startServer(t);
  const proxy = await startProxy(t, server, { roundTripMs: 200, prefix: '/games/demo' });
  const context = await openWindow(t);
  const [ann, bob] = [await openArena(context, proxy), await openArena(context, proxy)];
  await ann.evaluate(() => (window.neverReloaded = true));

  for (const [y, signal] of [[100], [200, 'SIGKILL'], [300, 'SIGTERM']]) {
    if (signal) {
      await server.stop(signal);
      for (const page of [ann, bob]) await hasStatus(page, 'connecting');
      await server.start();
    }
    const [annsTarget, bobsTarget] = [await steer(ann, 150, y), await steer(bob, 250, y)];
    await until(async () => (await isAt(bob, '.other', annsTarget)) && isAt(ann, '.other', bobsTarget));
    await until(() => isAt(ann, '.you', annsTarget));
    assert.equal((await dots(ann, 'g')).length, 2);
  }
  assert.equal(await ann.evaluate(() => window.neverReloaded), true);
});

test('at a 200 ms round trip the own dot moves in the next drawn frame, but only with prediction', async (t) => {
  const proxy = await startProxy(t, await startServer(t), { roundTripMs: 200 });
  const page = await openArena(await openWindow(t), proxy);

  async function distanceInNextFrame() {
    const rest = await steer(page, 200, 180);
    await until(() => isAt(page, '.you', rest));
    await page.waitForFunction(
      () =>
        new Set([...document.querySelectorAll('.ring, .target, .dot')].map((e) => e.getAttribute('transform'))).size ===
        1,
    );
    // However slow this machine's frames are, no answer can be the cause.
    const release = proxy.block('up');
    await page.evaluate(() => {
      const x = () => document.querySelector('.you > .dot').transform.baseVal[0].matrix.e;
      window.moved = new Promise((resolve) => {
        const watch = (before) => requestAnimationFrame(() => resolve(x() - before));
        addEventListener('pointerdown', () => watch(x()), { once: true });
      });
    });
    await steer(page, 260, 180);
    const moved = await page.evaluate(() => window.moved);
    release();
    await until(() => isAt(page, '.you', [260, 180]));
    return moved;
  }

  assert.ok((await distanceInNextFrame()) > 0);
  await page.uncheck('#predict');
  assert.equal(await distanceInNextFrame(), 0);
});

test('the latency slider shows in the round trip, beside bytes and players', async (t) => {
  const page = await openTab(await openWindow(t), `${(await startServer(t)).url}arena.html`);
  await page.fill('#latency', '400');
  await until(async () => parseInt(await page.textContent('#rtt')) > 300);
  await shows(page, '#bytes', /^[1-9]\d* B\/s$/);
  await shows(page, '#count', /^1$/);
});

test('a label stays whole in the corners', async (t) => {
  const { url } = await startServer(t);
  const context = await openWindow(t, { viewport: { width: 375, height: 553 } });
  const [ann, bob] = [await openArena(context, { url }), await openArena(context, { url })];
  for (const corner of [[14, 14], [386, 386]]) {
    await steer(ann, ...corner);
    await until(() => isAt(bob, '.other', corner));
    const overhang = await bob.evaluate(() => {
      const box = (selector) => document.querySelector(selector).getBoundingClientRect();
      const [label, { left, top, right, bottom }] = [box('.other text'), box('#field')];
      return Math.max(left - label.left, top - label.top, label.right - right, label.bottom - bottom);
    });
    assert.ok(overhang <= 0, `${overhang} px outside at ${corner}`);
  }
});

test('a guest survives a reload, is not shared with a copied tab, and is replaced once the server forgets it', async (t) => {
  const server = await startServer(t);
  const context = await openWindow(t);
  const page = await openArena(context, await startProxy(t, server));
  const id = await guestId(page);
  await page.reload();
  await hasStatus(page, 'open');
  await page.goto(new URL('cards.html?room=lobby', page.url()).href);
  await shows(page, '#players', '(you)');
  assert.equal(await guestId(page), id);

  // Like a duplicated tab, a window that a page opens starts with a copy of its session storage.
  const [copy] = await Promise.all([
    context.waitForEvent('page'),
    page.evaluate(() => void window.open(location.href)),
  ]);
  await shows(copy, '#headline', 'Ready to deal');
  assert.notEqual(await guestId(copy), id);

  await server.restart('SIGKILL', { wipe: true });
  await until(async () => (await guestId(page)) !== id);
  await hasStatus(page, 'open');
});
