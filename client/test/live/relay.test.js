// RelayClient against the stock server. Plans, offers and the fallback need a browser: tests/browser/webrtc.test.js.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { startProxy } from '../../../tests/support/proxy.js';
import { startServer } from '../../../tests/support/server.js';
import { until } from '../../../tests/support/until.js';
import { RelayClient, RoomClient } from '../../src/index.js';
import { outcome, record } from '../fakes.js';

/** A client behind a proxy of its own, with a record of its events and of what it sent. `edit` changes the latter. */
async function connect(t, server, { edit = (text) => text, ...options } = {}) {
  const proxy = await startProxy(t, server);
  const sent = [];
  class Watched extends WebSocket {
    constructor(url) {
      super(url, { perMessageDeflate: false });
    }

    send(message) {
      if (typeof message === 'string' && message.length < 1000) sent.push(JSON.parse(message));
      super.send(edit(message));
    }
  }
  const relay = new RelayClient(`${proxy.url}v3/ws`, { game: 'test', WebSocket: Watched, ...options });
  t.after(() => relay.close());
  const [data, errors] = [record(relay, 'data'), record(relay, 'error')];
  return Object.assign(relay, {
    proxy,
    sent,
    statuses: record(relay, 'status'),
    starts: record(relay, 'start'),
    gaps: record(relay, 'gap'),
    received: () => data.map(([value]) => value),
    codes: () => errors.map(([{ code }]) => code),
    names: () =>
      relay.lobby?.players
        .map(({ name }) => name)
        .sort()
        .join(),
  });
}

/** Ann makes a lobby and Bob joins it. */
async function party(t, { ann: annsOptions, bob: bobsOptions, ...lobby } = {}) {
  const server = await startServer(t);
  const [ann, bob] = [await connect(t, server, annsOptions), await connect(t, server, bobsOptions)];
  const { code } = await ann.join({ name: 'Ann', ...lobby });
  await bob.join({ name: 'Bob', code, password: lobby.password });
  await until(() => ann.names() === 'Ann,Bob');
  return { server, ann, bob, code };
}

async function assertTalk(ann, bob) {
  await until(() => [ann, bob].every((client) => client.status === 'open' && client.names()?.startsWith('Ann,Bob')));
  const word = `word ${Math.random()}`;
  assert.ok(ann.send(word) && bob.send(word));
  await until(() => ann.received().includes(word) && bob.received().includes(word));
  assert.ok(![...ann.codes(), ...bob.codes()].includes('PROTOCOL_VIOLATION'));
}

test('handshake: on version 2 nothing of version 3 is sent', async (t) => {
  const { ann, bob } = await party(t, { bob: { protocolVersion: 2, webrtc: true, RTCPeerConnection: class {} } });
  bob.send('here', { class: 'latest', key: 1 });
  await assertTalk(ann, bob);
  assert.deepEqual([ann.version, bob.version, bob.codes(), ann.received()[0]], [3, 2, [], 'here']);
  assert.equal(bob.sent[0].type, 'Authenticate');
  assert.doesNotMatch(JSON.stringify(bob.sent), /webrtc|"class"|"key"/);
});

test('basic flow: data, readiness, a start, a spectator, leaving', async (t) => {
  const { server, ann, bob, code } = await party(t);
  const cy = await connect(t, server);
  await cy.spectate({ name: 'Cy', code });
  await assertTalk(ann, bob);
  await until(() => cy.received().length === 2 && ann.lobby.spectators.length === 1);
  ann.setReady(true);
  bob.setReady(true);
  await until(() => ann.lobby.canStart);
  ann.start();
  await until(() => [ann, bob, cy].every(({ starts, lobby }) => starts.length === 1 && lobby.started));
  bob.leave();
  cy.leave();
  await until(() => ann.names() === 'Ann' && ann.lobby.spectators.length === 0);
  assert.notEqual((await bob.join({ name: 'Bob' })).code, code);
  assert.deepEqual([ann.codes(), bob.codes(), cy.codes()], [[], [], []]);
});

test('readiness follows the members and the authority', async (t) => {
  const { server, ann, bob, code } = await party(t);
  ann.setReady(true);
  bob.setReady(true);
  await until(() => ann.lobby.canStart && bob.lobby.allReady);
  assert.equal(bob.lobby.canStart, false);
  const cy = await connect(t, server);
  await cy.join({ name: 'Cy', code });
  await until(() => !ann.lobby.allReady && !ann.lobby.canStart);
  cy.leave();
  await until(() => ann.lobby.canStart);
  ann.setAuthority(false);
  await until(() => bob.lobby.canStart);
});

for (const [how, resolve] of [
  ['gets ready', (bob) => bob.setReady(true)],
  ['leaves', (bob) => bob.leave()],
]) {
  test(`refused start: it is sent again when the unready player ${how}`, async (t) => {
    const { ann, bob } = await party(t);
    ann.setReady(true);
    ann.start();
    bob.start();
    await until(() => ann.codes().length > 0 && bob.codes().length > 0);
    resolve(bob);
    await until(() => ann.starts.length === 1);
    assert.deepEqual([ann.codes(), bob.codes()], [['GAME_START_NOT_READY'], ['GAME_START_FORBIDDEN']]);
  });
}

test('errors reach the application with their codes', async (t) => {
  const { server, bob, code } = await party(t, { maxPlayers: 2, password: 'secret' });
  const cy = await connect(t, server);
  const cases = [
    [{ code, password: 'secret' }, 'ROOM_FULL'],
    [{ code }, 'PASSWORD_REQUIRED'],
    [{ code: '222222' }, 'ROOM_NOT_FOUND'],
    [{ name: '<img src=x onerror=alert(1)>' }, 'INVALID_PLAYER_NAME'],
    [{ maxPlayers: 300 }, 'INVALID_INPUT'],
  ];
  for (const [how, expected] of cases) assert.equal(await outcome(cy.join({ name: 'Cy', ...how })), expected);
  assert.equal(await outcome(cy.spectate({ name: 'Cy', code: '222222' })), 'ROOM_NOT_FOUND');
  assert.deepEqual(cy.codes(), [...cases.map(([, expected]) => expected), 'ROOM_NOT_FOUND']);

  bob.setAuthority(true);
  assert.throws(() => bob.send('x'.repeat(200_000)), { code: 'MESSAGE_TOO_LARGE' });
  await until(() => bob.codes().length === 1);
  assert.deepEqual(bob.codes(), ['AUTHORITY_CONFLICT']);

  // A client that is told of too high a limit still hears the server's refusal.
  const di = await connect(t, server, { maxMessageBytes: 100_000 });
  await di.join({ name: 'Di' });
  di.send('x'.repeat(70_000));
  await until(() => di.codes().length === 1);
  assert.deepEqual(di.codes(), ['MESSAGE_TOO_LARGE']);
});

for (const direction of ['up', 'down']) {
  test(`liveness: a link that is dead ${direction}stream is noticed and replaced`, async (t) => {
    const { ann, bob } = await party(t, { bob: { pingIntervalMs: 200, timeoutMs: 1500 } });
    const you = bob.lobby.you;
    const chatter = setInterval(() => [ann, bob].forEach((client) => client.send('still here')), 50);
    t.after(() => clearInterval(chatter));
    bob.proxy.block(direction);
    await until(() => bob.statuses.some(([, cause]) => cause?.reason === 'timeout'));
    await assertTalk(ann, bob);
    assert.equal(bob.lobby.you, you);
  });
}

test('reconnect: it waits while the server still holds the old connection', async (t) => {
  const { ann, bob } = await party(t, { bob: { pingIntervalMs: 200, timeoutMs: 1500 } });
  const you = bob.lobby.you;
  bob.proxy.block('up');
  bob.proxy.block('down');
  await until(() => bob.codes().filter((code) => code === 'PLAYER_ALREADY_CONNECTED').length >= 2);
  bob.proxy.cut();
  await assertTalk(ann, bob);
  assert.equal(bob.lobby.you, you);
});

test('reconnect: same seat, the lobby as it is now, new baselines', async (t) => {
  const { server, ann, bob, code } = await party(t);
  const you = bob.lobby.you;
  bob.setReady(true);
  await until(() => ann.lobby.players.some(({ ready }) => ready));
  bob.proxy.block('down');
  const [cy, di] = [await connect(t, server), await connect(t, server)];
  await cy.join({ name: 'Cy', code });
  await di.join({ name: 'Di', code });
  ann.send('missed');
  await until(() => cy.received().length === 1);
  bob.proxy.cut();
  di.leave();
  ann.setReady(true);
  await until(() => bob.statuses.length > 1 && bob.names() === 'Ann,Bob,Cy');
  await assertTalk(ann, bob);
  await until(() => ann.lobby.players.find(({ id }) => id === you)?.ready);
  assert.ok(!bob.received().includes('missed'));
});

for (const signal of ['SIGKILL', 'SIGTERM']) {
  test(`reconnect: the party keeps its seats across ${signal}`, async (t) => {
    const { server, ann, bob } = await party(t);
    const before = [ann.lobby.you, bob.lobby.you, ann.lobby.id];
    await server.restart(signal);
    await until(() => ann.statuses.length > 1 && bob.statuses.length > 1);
    await assertTalk(ann, bob);
    assert.deepEqual([ann.lobby.you, bob.lobby.you, ann.lobby.id], before);
  });
}

test('reconnect: a player who missed the start still gets the match', async (t) => {
  const { ann, bob } = await party(t, { ann: { game: 'arena' }, bob: { game: 'arena' } });
  ann.setReady(true);
  bob.setReady(true);
  await until(() => ann.lobby.canStart);
  bob.proxy.block('down');
  ann.start();
  await until(() => ann.starts.length === 1);
  bob.proxy.cut();
  const [{ url, token }] = await until(() => bob.starts[0]);
  const room = new RoomClient(url, { token, WebSocket });
  t.after(() => room.close());
  await room.send({ type: 'move', x: 1, y: 1 });
  assert.ok(ann.starts[0][0].url.endsWith(`/${room.roomId}`));
});

test('reconnect: with an invalid token it joins by code', async (t) => {
  const { ann, bob } = await party(t, {
    password: 'secret',
    bob: { edit: (text) => text.replace('"auth_token":"', '$&x') },
  });
  bob.proxy.cut();
  await until(() => bob.codes().includes('RECONNECTION_TOKEN_INVALID'));
  await assertTalk(ann, bob);
});

test('reconnect: a room that is gone is made again at its size', async (t) => {
  const { server, ann, bob, code } = await party(t, { maxPlayers: 3, ann: { protocolVersion: 2 } });
  await server.restart('SIGKILL', { wipe: true });
  await until(() => ann.statuses.length > 1 && bob.statuses.length > 1);
  await assertTalk(ann, bob);
  assert.deepEqual([bob.lobby.code, bob.lobby.maxPlayers], [code, 3]);
});

test('resume: another client takes the seat back, with its authority and readiness', async (t) => {
  const { server, ann, bob } = await party(t, { password: 'secret' });
  ann.setReady(true);
  await until(() => ann.lobby.players.some(({ ready }) => ready));
  const [you, seat] = [ann.lobby.you, JSON.stringify(ann.seat)];
  const reloaded = await connect(t, server);
  const resumed = reloaded.resume(JSON.parse(seat));
  await until(() => reloaded.codes().includes('PLAYER_ALREADY_CONNECTED'));
  ann.close();
  assert.equal((await resumed).you, you);
  bob.setReady(true);
  await until(() => reloaded.lobby.canStart && reloaded.lobby.authority === you);
  await assertTalk(reloaded, bob);
});

test('the authority kicks, bans, and hands over; nobody else may', async (t) => {
  const { server, ann, bob, code } = await party(t);
  assert.equal(await outcome(bob.kick(ann.lobby.you)), 'NOT_ROOM_AUTHORITY');
  for (const expel of ['kick', 'ban']) {
    const { you } = bob.lobby;
    await ann[expel](you);
    await until(() => bob.lobby === undefined && bob.status === 'open' && ann.names() === 'Ann');
    assert.deepEqual([bob.codes().at(-1), ann.lobby.away], ['KICKED', []]);
    assert.equal(await outcome(ann.kick(you)), 'KICK_TARGET_NOT_FOUND');
    await ann.unban(you);
    await bob.join({ name: 'Bob', code });
  }
  await ann.transferAuthority(bob.lobby.you);
  await until(() => bob.lobby.authority === bob.lobby.you);

  const old = await connect(t, server, { protocolVersion: 2 });
  await old.join({ name: 'Cy' });
  assert.equal(await outcome(old.newCode()), 'UNSUPPORTED_PROTOCOL_VERSION');
});

test('a new code and password keep others out, and are what a lost lobby is made again with', async (t) => {
  const server = await startServer(t);
  const [ann, bob] = [await connect(t, server), await connect(t, server)];
  const { code: oldCode } = await ann.join({ name: 'Ann' });
  const [code] = await Promise.all([ann.newCode(), ann.setPassword('secret')]);
  assert.equal(ann.lobby.code, code);
  assert.equal(await outcome(bob.join({ name: 'Bob', code: oldCode })), 'ROOM_NOT_FOUND');

  const { id } = ann.lobby;
  await server.restart('SIGKILL', { wipe: true });
  await until(() => ann.lobby.id !== id);
  assert.equal(await outcome(bob.join({ name: 'Bob', code })), 'PASSWORD_REQUIRED');
  await ann.setPassword(undefined);
  await bob.join({ name: 'Bob', code: `${code.slice(0, 3)} - ${code.slice(3)}`.toLowerCase() });
});

test('classes: legal pairs arrive, and the others are not sent', async (t) => {
  const { ann, bob } = await party(t, { ann: { binary: true }, bob: { binary: true } });
  const bytes = Uint8Array.of(0x92, 1, 2);
  const illegal = [
    { class: 'latest' },
    { class: 'latest', key: -1 },
    { class: 'latest', key: 2 ** 32 },
    { key: 1 },
    { class: 'fast' },
  ];
  for (const delivery of illegal) assert.throws(() => ann.send(0, delivery), TypeError);
  assert.throws(() => ann.send(bytes, { class: 'volatile' }), TypeError);
  [undefined, { class: 'reliable' }, { class: 'volatile' }, { class: 'latest', key: 0 }].forEach((delivery, i) =>
    ann.send(i, delivery),
  );
  ann.send(bytes);
  await until(() => bob.received().length === 5);
  assert.deepEqual([bob.received(), ann.codes(), bob.codes()], [[0, 1, 2, 3, bytes], [], []]);
});

/** Sends enough to fill the sockets' buffers, and waits until the server has taken all of it. */
async function flood(sender, witness, count, deliveryOf) {
  const padding = 'x'.repeat(8000);
  for (let n = 0; n < count; n++) await until(() => sender.send({ n, padding }, deliveryOf(n)));
  await until(() => sender.send('end'));
  await until(() => witness.received().includes('end'));
}

async function partyWithWitness(t) {
  const { server, code, ...players } = await party(t, { bob: { timeoutMs: 60_000 } });
  const witness = await connect(t, server);
  await witness.join({ name: 'Cy', code });
  return { ...players, witness, code };
}

test('gaps: what a slow reader loses is exactly what is reported', async (t) => {
  const { ann, bob, witness } = await partyWithWitness(t);
  const release = bob.proxy.block('down');
  await flood(ann, witness, 1000, (n) => (n % 4 ? { class: 'latest', key: n % 4 } : { class: 'volatile' }));
  release();
  await until(() => bob.received().includes('end'));
  const lost = bob.gaps.reduce((sum, [gap]) => sum + gap.to_seq - gap.from_seq + 1, 0);
  assert.ok(lost > 0);
  assert.deepEqual([bob.received().length + lost, bob.codes()], [1001, []]);
});

test('overtaken data is counted but not applied', async (t) => {
  const { ann, bob, witness, code } = await partyWithWitness(t);
  const release = bob.proxy.block('down');
  await flood(ann, witness, 1000, () => undefined);
  ann.leave();
  await ann.join({ name: 'Ann', code });
  ann.send('back');
  release();
  await until(() => bob.received().includes('back'));
  assert.ok(bob.received().length < 1000 && !bob.received().includes('end'));
  assert.deepEqual(bob.codes(), []);
});
