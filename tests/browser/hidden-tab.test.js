import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { openClientTab, openWindow } from '../support/browser.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';

const IDLE_LIMIT_MS = 30_000;

test("a hidden tab's quiet connections outlast a proxy's idle limit", async (t) => {
  const server = await startServer(t);
  const proxy = await startProxy(t, server, { idleMs: IDLE_LIMIT_MS });
  const page = await openClientTab(await openWindow(t), server.url);
  await page.evaluate(async (url) => {
    // Chromium runs a hidden tab's timers once a minute, but not while a test drives it.
    const promptly = setTimeout;
    window.setTimeout = (task, ms) => promptly(task, Math.max(ms, 60_000));
    const { guest, RelayClient, RoomClient } = window.tickshard;
    const player = new RoomClient(`${url}rooms/tic-tac-toe/a`, { token: guest() });
    await player.send({ type: 'name', name: 'Ann' });
    const spectator = new RoomClient(`${url}rooms/tic-tac-toe/a`, { token: guest(), spectate: true });
    await new Promise((resolve) => spectator.on('state', resolve));
    const relay = new RelayClient(`${url}v3/ws`, { game: 'g' });
    await relay.join({ name: 'Ann' });
    window.clients = [player, spectator, relay];
    window.losses = [];
    window.clients.forEach((client, i) => client.on('status', (status) => window.losses.push(`${i} ${status}`)));
  }, proxy.url);

  await sleep(IDLE_LIMIT_MS + 3000);
  assert.deepEqual(await page.evaluate(() => window.losses), []);
  assert.equal(await page.evaluate(() => window.clients[0].ping()), true);
});
