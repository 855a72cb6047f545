import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openTab, openWindow } from '../support/browser.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

/** A page with a RelayClient in a lobby. Without `candidates`, its connections never find a route. */
async function openPlayer(context, url, { name, code, webrtc = true, candidates = true }) {
  const page = await openTab(context, `${url}lobby.html`);
  const lobby = await page.evaluate(
    async ({ name, code, webrtc, candidates }) => {
      const { RelayClient } = await import('./client/index.js');
      window.connections = [];
      window.events = { data: [], transport: [], error: [] };
      class Watched extends RTCPeerConnection {
        constructor(configuration) {
          super({ ...configuration, iceTransportPolicy: candidates ? 'all' : 'relay' });
          window.connections.push(this);
        }
      }
      window.relay = new RelayClient('v3/ws', { game: 'mesh', webrtc, RTCPeerConnection: Watched });
      for (const [event, calls] of Object.entries(window.events)) window.relay.on(event, (...args) => calls.push(args));
      const lobby = await window.relay.join({ name, code });
      window.relay.setReady(true);
      return lobby;
    },
    { name, code, webrtc, candidates },
  );
  return Object.assign(page, { id: lobby.you, code: lobby.code });
}

async function startedPair(t, second) {
  const { url } = await startServer(t);
  const context = await openWindow(t);
  const ann = await openPlayer(context, url, { name: 'Ann' });
  const join = (options) => openPlayer(context, url, { code: ann.code, ...options });
  const bob = await join({ name: 'Bob', ...second });
  await until(() => ann.evaluate(() => window.relay.lobby.players.length === 2 && window.relay.lobby.canStart));
  await ann.evaluate(() => window.relay.start());
  await until(() => bob.evaluate(() => window.relay.lobby.started));
  return { ann, bob, join };
}

const hasPeers = (page, count) => until(() => page.evaluate((n) => window.relay.directPeers.length === n, count));

const hearsStatus = (page, of, connected) =>
  until(
    async () =>
      (await page.evaluate(() => window.events.transport)).findLast(([id]) => id === of.id)?.[2] === connected,
  );

let lastMessage = 0;

/** Sends until something arrives, since volatile data may be lost, and gives the way it came. */
function route(from, to, deliveryClass = 'volatile') {
  const message = ++lastMessage;
  return until(async () => {
    await from.evaluate(([data, name]) => window.relay.send(data, { class: name }), [message, deliveryClass]);
    const { data, error } = await to.evaluate(() => window.events);
    assert.deepEqual(error, []);
    return data.find(([value, sender]) => value === message && sender === from.id)?.[2];
  });
}

test('two pages open a data channel, and the relay takes over when it dies', async (t) => {
  const { ann, bob } = await startedPair(t);
  await hearsStatus(ann, bob, true);
  await hearsStatus(bob, ann, true);
  assert.deepEqual(
    [await route(ann, bob), await route(bob, ann), await route(ann, bob, 'reliable')],
    ['webrtc', 'webrtc', 'relay'],
  );

  await bob.evaluate(() => window.connections[0].close());
  await hearsStatus(bob, ann, false);
  assert.deepEqual([await route(ann, bob), await route(bob, ann)], ['relay', 'relay']);
});

test('a new plan rebuilds the pairs, and whoever leaves is dropped', async (t) => {
  const { ann, bob, join } = await startedPair(t);
  await hasPeers(ann, 1);
  const cy = await join({ name: 'Cy' });
  for (const page of [cy, ann, bob]) await hasPeers(page, 2);
  assert.deepEqual(await ann.evaluate(() => window.connections.map((c) => c.connectionState)), [
    'closed',
    'connected',
    'connected',
  ]);
  assert.deepEqual([await route(cy, ann), await route(ann, bob)], ['webrtc', 'webrtc']);
  await cy.evaluate(() => window.relay.leave());
  await hasPeers(cy, 0);
  await until(() => ann.evaluate(() => window.relay.lobby.players.length === 2));
  assert.equal(await route(ann, bob), 'webrtc');
});

test('play does not wait for a channel that never opens, and the others are told', async (t) => {
  const { ann, bob } = await startedPair(t, { candidates: false });
  assert.deepEqual([await route(ann, bob), await route(bob, ann)], ['relay', 'relay']);
  await hearsStatus(ann, bob, false);
});

test('one player without WebRTC keeps everyone on the relay', async (t) => {
  const { ann, bob } = await startedPair(t, { webrtc: false });
  assert.equal(await route(bob, ann), 'relay');
  assert.equal(await ann.evaluate(() => window.connections.length), 0);
});
