// RoomClient against examples/probe.rs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { startProxy } from '../../../tests/support/proxy.js';
import { startServer } from '../../../tests/support/server.js';
import { until } from '../../../tests/support/until.js';
import { guest, RoomClient } from '../../src/index.js';
import { outcome, record, seededRandom } from '../fakes.js';

async function probe(t, proxyOptions) {
  const server = await startServer(t, 'examples/probe');
  const proxy = await startProxy(t, server, proxyOptions);
  const join = async (options) => {
    const room = new RoomClient(`${proxy.url}rooms/probe/a`, {
      WebSocket,
      token: guest(),
      keepCommandsMs: 60_000,
      ...options,
    });
    t.after(() => room.close());
    await until(() => room.state !== undefined || room.status === 'closed');
    return room;
  };
  return { server, proxy, join };
}

const ADD = { type: 'add', n: 1 };

test('send resolves when the state shows it, ticking or not, and refusals say why', async (t) => {
  const room = await (await probe(t)).join();
  for (const running of [false, true]) {
    await room.send({ type: 'run', running, whileEmpty: false });
    const before = room.state.count;
    await room.send(ADD);
    assert.deepEqual([room.state.count, room.ticking], [before + 1, running]);

    const commands = [
      ADD,
      { type: 'add', n: -1 },
      { type: 'say', text: 'x'.repeat(20_000) },
      ADD,
      { type: 'panic' },
      'nonsense',
    ];
    const outcomes = await Promise.all(commands.map((command) => outcome(room.send(command))));
    assert.deepEqual(
      outcomes.map((text) => text.split(':')[0]),
      ['ok', 'negative', 'message_too_large', 'ok', 'internal_error', 'invalid_command'],
    );
    assert.equal(await outcome(room.send({ type: 'say', text: 'x'.repeat(3_000_000) })), 'message_too_large');
    await room.send(ADD);
    assert.equal(room.state.count, before + 4);
  }
});

test('b2 and JSON give exactly the views that were set', async (t) => {
  const { join } = await probe(t);
  const [writer, reader] = [await join(), await join({ binary: false })];
  const [random, keys] = [seededRandom(3), ['x', 'y', 'z', 'constructor', 'é', '7']];
  const number = () => (random(2 ** (1 + random(31))) - 50) / 10 ** random(5);
  const make = (depth) => {
    const kind = random(depth > 0 ? 6 : 3);
    if (kind < 3) return kind < 2 ? number() : [null, true, 'text'][random(3)];
    if (kind === 3) return Array.from({ length: random(5) }, () => make(depth - 1));
    return Object.fromEntries(keys.filter(() => random(3)).map((key) => [key, make(depth - 1)]));
  };
  const vary = (value, depth) => {
    if (random(12) === 0) return make(depth);
    if (typeof value === 'number') return random(3) ? number() : value;
    if (Array.isArray(value)) return value.map((item) => vary(item, depth - 1));
    return value && typeof value === 'object'
      ? Object.fromEntries(Object.entries(value).map(([k, v]) => [k, vary(v, depth - 1)]))
      : value;
  };
  const statuses = [record(writer, 'status'), record(reader, 'status')];
  let doc = { dots: {}, rest: make(3) };
  for (let round = 0; round < 150; round++) {
    const dots = Object.fromEntries(
      keys.filter(() => random(6)).map((key) => [key, { x: random(900) / 10, y: -random(900) / 10 - 1 }]),
    );
    doc = { dots, rest: vary(doc.rest, 3), fresh: make(2) };
    await writer.send({ type: 'set', doc });
    assert.deepEqual(writer.state.doc, doc);
  }
  await until(() => reader.seq === writer.seq);
  assert.deepEqual([reader.state.doc, statuses], [doc, [[], []]]);
});

test('each command runs exactly once across cut links, kill -9 and a deploy', async (t) => {
  const { server, proxy, join } = await probe(t, { roundTripMs: 40 });
  const room = await join();
  const you = room.you;
  const faults = [() => proxy.cut(), () => server.restart('SIGKILL'), () => server.restart('SIGTERM')];
  let sent = 0;
  for (const fault of faults) {
    const outcomes = [];
    const sending = setInterval(() => outcomes.length < 40 && outcomes.push(outcome(room.send(ADD))), 10);
    t.after(() => clearInterval(sending));
    await until(() => outcomes.length >= 10);
    await fault();
    await until(() => outcomes.length === 40);
    assert.deepEqual(await Promise.all(outcomes), Array(40).fill('ok'));
    assert.deepEqual([room.state.count, room.you], [(sent += 40), you]);
  }
});

test('kill -9 keeps what was acked, and the ticks that it takes back are reported', async (t) => {
  const { server, join } = await probe(t);
  const room = await join({ gameVersion: 1 });
  const [rollbacks, outdated] = [record(room, 'rollback'), record(room, 'outdated')];
  // With nobody connected it does not tick, so a welcome shows the very tick that was saved.
  await room.send({ type: 'run', running: true, whileEmpty: false });
  const ticks = {};
  room.on('status', (status) => (ticks[status] = room.tick));

  // A crash that comes just after a save loses no tick, and must then not be reported.
  for (let crashes = 1; rollbacks.length === 0; crashes++) {
    assert.ok(crashes <= 10, 'no crash lost a tick');
    await room.send(ADD);
    const ackedAt = room.tick;
    await until(() => room.tick > ackedAt + 1);
    delete ticks.open;
    await server.restart('SIGKILL');
    await until(() => 'open' in ticks);
    const lost = ticks.connecting - ticks.open;
    assert.deepEqual([room.state.count, rollbacks], [crashes, lost > 0 ? [[lost]] : []]);
  }

  delete ticks.open;
  await server.restart('SIGTERM');
  await until(() => 'open' in ticks);
  assert.deepEqual([rollbacks.length, outdated], [1, []]);
});

test("a page that was written for an earlier version of the server's game is told", async (t) => {
  const { url } = await startServer(t, 'examples/probe');
  for (const spectate of [false, true]) {
    const room = new RoomClient(`${url}rooms/probe/a`, { WebSocket, token: guest(), gameVersion: 0, spectate });
    t.after(() => room.close());
    const outdated = record(room, 'outdated');
    await until(() => room.state);
    assert.deepEqual(outdated, [[1]]);
  }
});

for (const direction of ['up', 'down']) {
  test(`a link that is dead ${direction}stream is replaced`, async (t) => {
    const { proxy, join } = await probe(t);
    const room = await join({ pingIntervalMs: 200, timeoutMs: 1500 });
    await room.send({ type: 'run', running: true, whileEmpty: false });
    const statuses = record(room, 'status');
    proxy.block(direction);
    await room.send(ADD);
    assert.deepEqual([statuses[0][1].reason, room.state.count], ['timeout', 1]);
  });
}

test('a handover is followed under a path prefix, with what was carried', async (t) => {
  const room = await (await probe(t, { prefix: '/games' })).join();
  const moves = record(room, 'moved');
  await room.send({ type: 'secret', text: 'ring' });
  await room.send({ type: 'move', room: 'b' });
  await until(() => room.state.log.includes(`arrive:${room.you}`));
  await room.send(ADD);
  assert.deepEqual([moves, room.roomId, room.state.secret], [[['b']], 'b', 'ring']);
});

test('seats: watching, a full room, a takeover and leaving', async (t) => {
  const { join } = await probe(t);
  const token = guest();
  const players = [await join({ token }), await join(), await join(), await join()];
  const causes = [];
  const onStatus = (_, cause) => cause && causes.push(cause.reason);
  await join({ onStatus });
  const spectator = await join({ spectate: true });
  const messages = record(spectator, 'message');
  assert.equal(await outcome(spectator.send(ADD)), 'spectator');

  players[0].on('status', onStatus);
  const again = await join({ token, onStatus });
  await until(() => players[0].status === 'closed');
  await again.send({ type: 'say', text: 'bye' });
  await again.leave();
  await until(() => spectator.players.length === 3 && players[1].players.length === 3 && messages.length > 0);
  assert.deepEqual([causes, messages], [['room_full', 'replaced', 'left'], [['bye']]]);
});
