/* global document */
// The dashboard never looks healthier than the server is.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { startWebhook } from '../stores/support.js';
import { hasStatus, shows } from '../support/browser.js';
import { stallingDisk } from '../support/preload.js';
import { until } from '../support/until.js';
import { openDashboard } from './browser.js';
import { PROBE, api, play, start } from './support.js';

/** The pieces of the first core's line of connections, each as its number of points. */
async function pieces(page) {
  const path = await page.locator('figure', { hasText: 'Connections' }).locator('g path').first().getAttribute('d');
  return path.split('M').slice(1).map((piece) => piece.split('L').length);
}

const drawsLine = (page, piece) => until(async () => (await pieces(page))[piece] > 1);

/** Resolves to the id of another room on the same core as `probe/<id>`, which has a player. */
async function neighbourOf(t, server, id) {
  const coreOf = async (room) => (await api(server, `GET /api/rooms/probe/${room}`)).core;
  for (let number = 0; ; number++) {
    await play(t, server, `probe/next-${number}`, 'bob');
    if ((await coreOf(`next-${number}`)) === (await coreOf(id))) return `next-${number}`;
  }
}

test('a frozen server stops looking live long before a request to it times out', async (t) => {
  const server = await start(t, PROBE);
  const page = await openDashboard(t, server);
  await hasStatus(page, 'open');
  await drawsLine(page, 0);
  process.kill(server.pid, 'SIGSTOP');
  await page.locator('#status', { hasText: 'The server does not answer' }).waitFor({ timeout: 15_000 });
  assert.equal(await page.locator('main.stale').count(), 1);
  process.kill(server.pid, 'SIGCONT');
  await hasStatus(page, 'open');
  await drawsLine(page, 1);
});

test('a tab that comes back into view does not show its old answer as live', async (t) => {
  const server = await start(t, PROBE);
  const page = await openDashboard(t, server);
  await hasStatus(page, 'open');
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
      return document.getElementById('status').textContent;
    }, value);
  await setHidden(true);
  assert.equal(await setHidden(false), 'Connecting');
  await hasStatus(page, 'open');
});

test("a proxy's own failure is shown, and the page goes on asking", async (t) => {
  const page = await openDashboard(t, await start(t, PROBE));
  await page.route(/api\/status/, (route) => route.fulfill({ status: 502, json: { detail: 'no upstream' } }));
  await shows(page, '#status', 'The answer has status 502');
  await page.unroute(/api\/status/);
  await hasStatus(page, 'open');
});

test('a crash breaks the charts, and is announced', async (t) => {
  const server = await start(t, PROBE);
  const page = await openDashboard(t, server);
  await drawsLine(page, 0);
  // No request fails: the one that is under way waits, and goes to the new server.
  const held = await new Promise((resolve) => page.route(/api\/status/, resolve, { times: 1 }));
  await server.restart('SIGKILL');
  await held.continue();
  await shows(page, '#problems .problem', 'The server restarted at');
  await hasStatus(page, 'trouble');
  await drawsLine(page, 1);
  assert.match(await page.locator('.restarts').first().getAttribute('d'), /^M[\d. ]+V0$/);
});

test('a hook that hangs is named, and so is its room once that is set aside', async (t) => {
  const server = await start(t, PROBE, '[limits]\nstuck_after_ms = 15000');
  const ann = await play(t, server, 'probe/a', 'ann');
  const neighbour = await neighbourOf(t, server, 'a');
  await assert.rejects(ann.send({ type: 'panic' }));
  const page = await openDashboard(t, server, `rooms/probe/${neighbour}`);
  await shows(page, '#faults li', 'asked to');
  await ann.send({ type: 'later', name: 'hang', ms: 200 });

  await shows(page, '#problems li', /^probe\/a: Its timer hook is stuck, and every room on core \d waits/);
  await shows(page, '#faults li', /probe\/a.*timer.*it has not returned/);
  assert.match(await page.innerText('#problems'), /2 panics or faults .* The latest was in timer/);
  assert.match(await page.innerText('#faults'), /asked to/, "the core's earlier faults stay");
  assert.match(await page.innerText('#figures'), /Connections\s+≥ \d.*Busiest core\s+unknown/s);
  await shows(page, '#rooms tr', 'probe/astuck?');
  await shows(page, '#rooms tr', `probe/${neighbour}unknown?`);
  await shows(page, '#room.stale', 'does not answer');

  await until(() => !existsSync(`/proc/${server.pid}`));
  await server.start();
  await page.reload();
  await shows(page, '#rooms tr', 'probe/aset aside0');
  await shows(page, '#problems li', /^probe\/a: It once hung a core/);
  await shows(page, '#faults li', /probe\/a.*timer.*it never returned/);
  await hasStatus(page, 'trouble');
});

test('a core that comes back from a long hook shows the load that it caused', async (t) => {
  const server = await start(t, PROBE);
  const ann = await play(t, server, 'probe/a', 'ann');
  const { core } = await api(server, 'GET /api/rooms/probe/a');
  const coreNow = async () => (await api(server, 'GET /api/status')).cores[core];
  await coreNow();
  const spun = ann.send({ type: 'spin', ms: 4000 });
  await until(async () => (await coreNow()) === null);
  assert.ok((await until(coreNow)).load > 0.02);
  await spun;
});

test('a panic shows at the top', async (t) => {
  const server = await start(t, PROBE);
  const ann = await play(t, server, 'probe/a', 'ann');
  const page = await openDashboard(t, server);
  await hasStatus(page, 'open');
  assert.equal(await page.isVisible('#problems'), false);
  await assert.rejects(ann.send({ type: 'panic' }));
  await assert.rejects(ann.send({ type: 'panic' }));
  await shows(page, '#problems .problem', /^2 panics or faults since the server started. The latest was in command of probe\/a/);
  await shows(page, '#status', 'Needs attention');
  await page.click('#problems a');
  await shows(page, '#room-name', 'probe/a');
});

test('a disk that hangs without an error shows at the top, until it answers', async (t) => {
  const disk = stallingDisk(t);
  const server = await start(t, PROBE, undefined, disk.env);
  const ann = await play(t, server, 'probe/a', 'ann');
  const page = await openDashboard(t, server);
  disk.stall();
  const saved = ann.send({ type: 'add', n: 1 });
  await shows(page, '#problems li', /Saves and loads have waited \d+ s for the disk/);
  disk.resume();
  await saved;
  await hasStatus(page, 'open');
});

test('a disk with no space for new rooms shows at the top', async (t) => {
  const server = await start(t, PROBE, '[limits]\nfree_disk_mb = 4000000000');
  await shows(await openDashboard(t, server), '#problems li', 'New rooms are refused');
});

test('a webhook that refuses results shows at the top, until it takes one', async (t) => {
  let isUp = false;
  const { url } = await startWebhook(t, () => isUp);
  const server = await start(t, 'tickshard', `demos = true\n[webhook]\nurl = "${url}"\nsecret = "a secret"`);
  const page = await openDashboard(t, server);
  await play(t, server, 'ranked/a', 'ann');
  await (await play(t, server, 'ranked/a', 'bob')).leave();
  await shows(page, '#problems li', 'The webhook did not take');
  isUp = true;
  await hasStatus(page, 'open');
});
