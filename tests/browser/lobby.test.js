import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hasStatus, isAt, openTab, openWindow, shows, steer } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

async function enter(page, name) {
  await page.fill('#name', name);
  await page.click('#enter');
}

/** Ann, the host, and Bob, each behind a proxy of their own. */
async function twoInALobby(t, windowOptions) {
  const server = await startServer(t);
  const context = await openWindow(t, windowOptions);
  const [annsProxy, bobsProxy] = [await startProxy(t, server), await startProxy(t, server)];
  const ann = await openTab(context, `${annsProxy.url}lobby.html`);
  await enter(ann, 'Ann');
  const code = await until(() => ann.textContent('#room-code'));
  const bob = await openTab(context, `${bobsProxy.url}lobby.html?code=${code}`);
  await enter(bob, 'Bob');
  for (const page of [ann, bob]) await page.check('#ready');
  await shows(ann, '#players', /Bob\s*ready/);
  return { server, ann, bob, bobsProxy, code };
}

test('a lobby gathers two players by code, and starts a match that survives a reload', async (t) => {
  const { url } = await startProxy(t, await startServer(t), { roundTripMs: 200, prefix: '/games' });
  const context = await openWindow(t);
  const [ann, bob] = [await openTab(context, `${url}lobby.html`), await openTab(context, `${url}lobby.html`)];

  await enter(ann, '<img src=x onerror=alert(1)>');
  await shows(ann, '#notice', 'A name cannot contain "<"');
  assert.equal(await ann.locator('main img').count(), 0);
  await enter(ann, 'Ann');
  assert.equal(await ann.textContent('#notice'), '');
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

test('a code is accepted however it is spaced', async (t) => {
  const { bob, code } = await twoInALobby(t);
  const [start, end] = [code.slice(0, 3).toLowerCase(), code.slice(3).toLowerCase()];
  const fullWidth = [...code].map((char) => String.fromCharCode(char.charCodeAt(0) + 0xfee0)).join('');
  for (const typed of [`${start} ${end}`, `${start}-${end}`, [...code].join(' – '), `${fullWidth}\u200b`]) {
    await bob.click('#leave');
    await bob.fill('#code', typed);
    await enter(bob, 'Bob');
    await bob.waitForSelector('#inside');
    assert.equal(await bob.textContent('#room-code'), code);
  }
});

test('a reload while waiting keeps the lobby, the readiness and the host, and one after leaving does not', async (t) => {
  const { ann, bob, code } = await twoInALobby(t);
  await ann.reload();
  await shows(ann, '#start', 'Start the match');
  assert.deepEqual([await ann.textContent('#room-code'), await ann.isChecked('#ready')], [code, true]);
  await shows(bob, '#players', /Ann\s*ready/);
  await shows(bob, '#start', 'Waiting for the host');
  assert.equal(await bob.locator('#players li').count(), 2);

  await bob.click('#leave');
  await until(async () => (await ann.locator('#players li').count()) === 1);
  await bob.reload();
  await hasStatus(bob, 'open');
  assert.deepEqual([await bob.isVisible('#entrance'), await bob.inputValue('#code')], [true, '']);
});

test("a duplicated tab shows the entrance, and leaves the first tab's seat alone", async (t) => {
  const { ann, code } = await twoInALobby(t);
  const copy = await openTab(ann.context(), ann.url());
  await copy.evaluate((state) => history.replaceState(state, ''), await ann.evaluate(() => history.state));
  await copy.reload();
  await until(() => copy.evaluate(() => history.state === null));
  assert.deepEqual([await copy.isVisible('#entrance'), await copy.inputValue('#code')], [true, code]);

  await ann.reload();
  await shows(ann, '#start', 'Start the match');
  await enter(copy, 'Cy');
  await shows(ann, '#players', /Cy\s*not ready/);
});

test('a friend who is still reconnecting after a restart is listed, and gets into a match that starts meanwhile', async (t) => {
  const { server, ann, bob, bobsProxy } = await twoInALobby(t);
  bobsProxy.down = true;
  await server.restart('SIGKILL');
  await shows(ann, '#players .away', /Bob\s*reconnecting/);
  await ann.check('#ready');
  await ann.click('#start');
  await ann.waitForSelector('.you');
  bobsProxy.down = false;
  await shows(ann, '.other text', 'Bob');
  await shows(bob, '.other text', 'Ann');
});

test('a match that cannot be entered any more says why, and Leave leads back to the entrance', async (t) => {
  const { server, ann } = await twoInALobby(t, { expected: /token/ });
  await ann.click('#start');
  await ann.waitForSelector('.you');
  // With its data goes the secret that signed the match's token.
  await server.restart('SIGKILL', { wipe: true });
  await hasStatus(ann, 'closed');
  await shows(ann, '#status', 'does not accept your pass');
  await ann.click('#leave');
  await ann.waitForSelector('#entrance');
});
