import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until.js';
import { startBots } from './bots.js';
import { PROBE, Site, memoryMb, range } from './site.js';

/** With this in the config, a test can speak for any address. */
const PROXIED = 'trusted_proxies = ["127.0.0.2"]\n';
const from = (address) => ({ localAddress: '127.0.0.2', headers: { 'X-Forwarded-For': address } });
const [STRANGER, OTHER] = [from('192.0.2.1'), from('192.0.2.2')];

async function start(t, limits, options) {
  const site = new Site(t, PROBE);
  const config = `${PROXIED}relay.open = true\n[limits]\n${limits}`;
  const server = await site.start({ config, ...options });
  const outcome = async (...visit) => (await site.visit(...visit)).outcome;
  return { site, server, outcome };
}

/** Resolves to the relay's answer to one request. */
async function askRelay(site, type, data, options) {
  const socket = site.socket('/v3/ws', options);
  await once(socket, 'open');
  const answers = [];
  socket.on('message', (text) => answers.push(JSON.parse(text)));
  socket.send(JSON.stringify({ type: 'Authenticate', data: { app_id: 'app', protocol_version: 3 } }));
  socket.send(JSON.stringify({ type, data }));
  return until(() => answers.find((answer) => /^(RoomJoin|Reconnect)/.test(answer.type)));
}
const lobby = (player_name, room_code) => ({ game_name: 'g', player_name, room_code });

test('one address has so many connections, to rooms and relay together', async (t) => {
  const { site, server, outcome } = await start(t, 'connections_per_address = 2');
  const { socket } = await site.visit('probe/a', 'ann', STRANGER);
  await once(site.socket('/v3/ws', STRANGER), 'open');
  assert.equal(await outcome('probe/a', 'bob', STRANGER), '429');
  assert.equal(await site.status('/v3/ws', { upgrade: true, ...STRANGER }), 429);
  await server.says(/limit="connections_per_address" address=192.0.2.1/);
  assert.equal(await outcome('probe/a', 'bob', OTHER), 'welcome');
  // A peer that is no proxy is not believed, and this one is on loopback.
  for (const i of range(3)) assert.equal(await outcome('probe/b', `p${i}`, { headers: STRANGER.headers }), 'welcome');
  socket.close();
  await until(async () => (await outcome('probe/a', 'ann', STRANGER)) === 'welcome');
});

test('one address makes so many rooms and lobbies, and can still join others', async (t) => {
  const { site, outcome } = await start(t, 'new_rooms_per_address_per_hour = 2');
  assert.equal(await outcome('probe/a', 'ann', STRANGER), 'welcome');
  assert.equal((await askRelay(site, 'JoinRoom', lobby('ann'), STRANGER)).type, 'RoomJoined');
  assert.equal(await outcome('probe/b', 'ann', STRANGER), '1013 rate_limited');
  assert.equal((await askRelay(site, 'JoinRoom', lobby('ann'), STRANGER)).data.error_code, 'RATE_LIMIT_EXCEEDED');
  assert.equal(await outcome('probe/b', 'bob', OTHER), 'welcome');
  assert.equal(await outcome('probe/b', 'ann', STRANGER), 'welcome');
});

test('one address keeps so many rooms in memory, even after it has left them', async (t) => {
  const { site, outcome } = await start(t, 'rooms_in_memory_per_address = 1');
  const { socket } = await site.visit('probe/a', 'ann', STRANGER);
  socket.send(JSON.stringify({ t: 'cmd', id: 1, data: { type: 'run', running: true, whileEmpty: true } }));
  socket.close();
  await once(socket, 'close');
  assert.equal(await outcome('probe/b', 'ann', STRANGER), '1013 rate_limited');
  assert.equal(await outcome('probe/b', 'bob', OTHER), 'welcome');
});

for (const [limit, refusal] of [
  ['stored_mb_per_address_per_day', '1013 rate_limited'],
  ['stored_mb', '1013 overloaded'],
]) {
  test(`${limit} stops new rooms, and not the players of old ones`, async (t) => {
    const { site, outcome } = await start(t, `${limit} = 1`);
    let rooms = 0;
    const refused = await until(async () => {
      const { socket, outcome } = await site.visit(`probe/r${rooms++}`, 'ann', STRANGER);
      socket?.send(JSON.stringify({ t: 'cmd', id: 1, data: { type: 'set', doc: randomBytes(7000).toString('hex') } }));
      return !socket && outcome;
    });
    assert.equal(refused, refusal);
    assert.ok(rooms > 70, `${rooms} rooms of 14 kB`);
    assert.equal(await outcome(`probe/r${rooms - 2}`, 'ann', STRANGER), 'welcome');
  });
}

test('an address that keeps growing its rooms is put out of them, and others stay', async (t) => {
  const { site, outcome } = await start(t, 'stored_mb_per_address_per_day = 1');
  const { socket } = await site.visit('probe/a', 'eve', STRANGER);
  const bob = (await site.visit('probe/a', 'bob', OTHER)).socket;
  const rooms = [socket];
  for (const i of range(199)) rooms.push((await site.visit(`probe/r${i}`, 'eve', STRANGER)).socket);
  const grow = (bytes) => JSON.stringify({ t: 'cmd', id: bytes, data: { type: 'set', doc: 'x'.repeat(bytes) } });
  const closed = Promise.race(rooms.slice(1).map((room) => once(room, 'close')));
  rooms.slice(1).forEach((room) => room.send(grow(15_000)));
  assert.equal((await closed).join(' '), '1013 rate_limited');
  socket.send(grow(15_000));
  await once(socket, 'close');
  assert.equal(await outcome('probe/a', 'eve', STRANGER), '1013 rate_limited');
  assert.equal(bob.readyState, bob.OPEN);
});

test('growth is charged to who caused it, not to who came first', async (t) => {
  const { site, outcome } = await start(t, 'stored_mb_per_address_per_day = 1');
  for (const i of range(100)) {
    assert.equal(await outcome(`probe/r${i}`, 'bob', OTHER), 'welcome');
    const { socket } = await site.visit(`probe/r${i}`, 'eve', STRANGER);
    socket?.send(JSON.stringify({ t: 'cmd', id: 1, data: { type: 'set', doc: 'x'.repeat(15_000) } }));
  }
  let rooms = 0;
  await until(async () => (await outcome(`probe/e${rooms++}`, 'eve', STRANGER)) === '1013 rate_limited');
  assert.equal(await outcome('probe/new', 'bob', OTHER), 'welcome');
});

test('short of descriptors, it keeps the last for players who have seats', async (t) => {
  const site = new Site(t);
  const options = { wrap: ['prlimit', '--nofile=200'] };
  const first = await site.start(options);
  await site.visit('arena/match', 'ann');
  const seat = (await askRelay(site, 'JoinRoom', lobby('ann'))).data;
  await first.stop();

  await site.start(options);
  let visitors = 0;
  let last;
  while ((last = await site.visit(`arena/crowd`, `p${visitors}`)).socket) visitors++;
  assert.deepEqual([visitors, last.outcome], [57, '1013 overloaded']);
  assert.equal((await site.visit('arena/match', 'bob')).outcome, '1013 overloaded');
  assert.equal((await askRelay(site, 'JoinRoom', lobby('bob', seat.room_code))).type, 'RoomJoinFailed');

  // Stalled handshakes take every descriptor that is left, and have to give way.
  const stalled = range(100).map(() => connect(site.port, '127.0.0.1').on('error', () => {}));
  site.defer(() => stalled.forEach((socket) => socket.destroy()));
  await until(() => stalled.some((socket) => socket.resume().closed));
  await until(async () => (await site.visit('arena/match', 'ann')).outcome === 'welcome');
  stalled.forEach((socket) => socket.destroy());
  const claim = { player_id: seat.player_id, room_id: seat.room_id, auth_token: seat.reconnection_token };
  await until(async () => (await askRelay(site, 'Reconnect', claim).catch(() => ({}))).type === 'Reconnected');
});

test('an overloaded core refuses newcomers, takes its players back, and recovers', async (t) => {
  const site = new Site(t, PROBE);
  await site.start({ cores: 1, config: PROXIED });
  const ann = await site.play('probe/heavy', 'ann');
  await site.visit('probe/heavy', 'bob');
  let heavy = true;
  const load = range(2).map(async () => {
    while (heavy) await ann.send({ type: 'spin', ms: 200 });
  });
  let visitors = 0;
  const newcomer = async () => (await site.visit(`probe/r${visitors++}`, 'eve', STRANGER)).outcome;
  await until(async () => (await newcomer()) === '1013 overloaded');
  assert.equal((await site.visit('probe/heavy', 'bob', OTHER)).outcome, 'welcome');
  heavy = false;
  await Promise.all(load);
  await until(async () => (await newcomer()) === 'welcome');
});

test('200 players lose nothing to rough neighbours, and memory stays bounded', async (t) => {
  const { site, server } = await start(t, '');
  const players = await startBots(site, 200, 500);
  await players.arePlaying();
  const calmMb = memoryMb(server.pid, 'VmRSS');

  const command = (id, data) => JSON.stringify({ t: 'cmd', id, data });
  const stalled = [];
  site.defer(() => stalled.forEach((socket) => socket.destroy()));
  /** Sends a message to a new room, and gives the answer or the close code. */
  async function provoke(room, message, options) {
    const { socket } = await site.visit(room, 'eve', options);
    const answer = new Promise((resolve) => {
      socket.on('message', (text) => JSON.parse(text).t === 'error' && resolve(JSON.parse(text).reason));
      socket.on('close', resolve).send(message);
    });
    return answer.finally(() => socket.terminate());
  }
  const [large, huge] = [Buffer.alloc(512 << 10, ' '), Buffer.alloc(32 << 20, ' ')].map(String);
  // Those on loopback meet no limit per address, so they come with their full force.
  const neighbours = {
    stalledHandshakes: [1000, async () => {
      const socket = connect(site.port, '127.0.0.1').on('error', () => {});
      stalled.push(socket);
      await new Promise((written) => socket.write(`GET / HTTP/1.1\r\nX: ${'x'.repeat(15_000)}`, written));
    }],
    stalledReaders: [10, async (i) => {
      const { socket } = await site.visit(`probe/stalled-${i}`, 'eve');
      socket.pause();
      for (const id of range(150)) socket.send(command(id + 1, { type: 'say', text: large.slice(0, 15_000) }));
      await sleep(500);
    }],
    oversized: [20, (i) => provoke(`probe/large-${i}`, i % 2 ? large : huge.slice(0, 4 << 20))],
    compressed: [10, (i) => provoke(`probe/packed-${i}`, huge, { perMessageDeflate: true })],
    connectionChurn: [1000, async (i) => (await site.visit('probe/churn', `p${i % 4}`, OTHER)).socket?.terminate()],
    roomChurn: [1000, async (i) => (await site.visit(`probe/churn-${i}`, 'eve', STRANGER)).socket?.terminate()],
  };
  const endMs = Date.now() + 20_000;
  const results = await Promise.all(
    Object.entries(neighbours).map(async ([name, [times, act]]) => {
      const outcomes = [];
      while (outcomes.length < times && (Date.now() < endMs || outcomes.length < times / 10)) {
        outcomes.push(await act(outcomes.length));
      }
      t.diagnostic(`${name}: ${outcomes.length} times; ${[...new Set(outcomes)].join(', ')}`);
      return outcomes;
    }),
  );
  assert.ok(results.flat().includes('message_too_large'));

  const { acked, ...faults } = await players.finish();
  const peakMb = memoryMb(server.pid, 'VmHWM');
  t.diagnostic(`${acked} commands; ${calmMb.toFixed()} MB before, ${peakMb.toFixed()} MB at the peak`);
  assert.deepEqual(faults, { miscounted: 0, refusals: [], closes: [] });
  assert.ok(peakMb - calmMb < 200);
});

test('a binary message that is too large is a malformed input, in a game that has inputs', async (t) => {
  const site = new Site(t);
  await site.start();
  const [{ socket: plain }, { socket: action }] = [await site.visit('arena/a', 'ann'), await site.visit('arena-inputs/a', 'ann')];
  const frames = [];
  plain.on('message', (text) => frames.push(JSON.parse(text)));
  for (const socket of [plain, action]) socket.send(Buffer.alloc(100_000));
  assert.equal((await once(action, 'close'))[0], 1008);
  await until(() => frames.some(({ reason }) => reason === 'binary_not_supported'));
});

test('the limit on all guests is named as the server being unavailable', async (t) => {
  const site = new Site(t);
  await site.start({ config: 'guests = true\nlimits.guests_per_minute = 1' });
  const answer = await until(async () => {
    const response = await fetch(`http://127.0.0.1:${site.port}/api/accounts/guest`, { method: 'POST' });
    return !response.ok && response;
  });
  assert.deepEqual([answer.status, (await answer.json()).error], [503, 'unavailable']);
});
