import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findMatch, ServerClient } from '../src/index.js';
import { fakeRoom, fakeWorld, outcome, record, welcome } from './fakes.js';

const SEAT = { room: 'r1', code: 'ABC123' };
const MATCH = { t: 'match', game: 'duel', room: 'm1', players: ['me', 'you'] };
const refused = (status, error) => [status, { error, message: 'no' }];

function player(t, options = { token: 'T' }) {
  const world = fakeWorld(t);
  const server = new ServerClient('https://game.test/play', { WebSocket: world.WebSocket, ...options });
  const accept = async (...frames) => {
    const socket = await world.nextSocket();
    socket.accept();
    socket.say(...frames);
    return socket;
  };
  return { ...world, server, accept };
}

for (const [way, find, body] of [
  ['quick-join', (server) => server.quickJoin('duel', { options: { map: 1 } }), { options: { map: 1 } }],
  ['rooms', (server) => server.create('duel', { private: true }), { private: true }],
  ['join-code', (server) => server.joinCode('duel', 'abc 123'), { code: 'abc 123' }],
]) {
  test(`${way} gives a connected room, whose first view reaches a listener that is added then`, async (t) => {
    const { server, http, accept, clock } = player(t);
    http.answer = () => [200, SEAT];
    const found = find(server);
    const socket = await accept(welcome());
    const room = await found;
    const views = record(room, 'state');
    await clock.tickAsync(0);
    const [{ url, headers, body: sent }] = http.requests;
    assert.deepEqual([url, JSON.parse(sent)], [`https://game.test/play/api/games/duel/${way}`, body]);
    assert.equal(headers.authorization, 'Bearer T');
    assert.match(socket.url.href, /^wss:\/\/game.test\/play\/rooms\/duel\/r1\?token=T&/);
    assert.deepEqual([room.status, room.game, room.code, views], ['open', 'duel', 'ABC123', [[{ n: 0 }, 0]]]);
  });
}

test('a message that comes with the welcome reaches a listener that is added then, before later ones', async (t) => {
  const { server, http, accept, clock } = player(t);
  http.answer = () => [200, SEAT];
  const found = server.quickJoin('duel');
  const socket = await accept(welcome(), { t: 'msg', d: 1 });
  const messages = record(await found, 'message');
  socket.say({ t: 'msg', d: 2 });
  await clock.tickAsync(0);
  socket.say({ t: 'msg', d: 3 });
  assert.deepEqual(messages, [[1], [2], [3]]);
});

test('a client that such a message closes does not connect again', async (t) => {
  const { server, http, accept } = player(t);
  http.answer = () => [200, SEAT];
  const found = server.quickJoin('duel');
  const socket = await accept(welcome(), { t: 'msg', d: 1 });
  const room = await found;
  room.on('message', () => room.close());
  socket.hangUp();
  assert.equal(room.status, 'closed');
});

test('with no token, one guest makes every call', async (t) => {
  const { server, http, accept } = player(t, {});
  http.answer = (url) => [
    200,
    url.endsWith('/play/api/accounts/guest') ? { id: 'g', token: 'G', renewAt: 1e15 } : SEAT,
  ];
  await server.profile();
  const found = server.queue('duel');
  const sockets = [await accept(MATCH), await accept(welcome())];
  assert.equal((await found).roomId, 'm1');
  assert.deepEqual(
    http.requests.map(({ headers }) => headers?.authorization),
    [undefined, 'Bearer G'],
  );
  for (const { url } of sockets) assert.equal(url.searchParams.get('token'), 'G');
});

test('a call waits out a deploy, gives up on a server that stays away, and never repeats a refusal', async (t) => {
  const { server, http, clock } = player(t);
  const attempt = async (...answers) => {
    http.requests = [];
    http.answer = () => answers.shift();
    const result = outcome(server.setName('Ann'));
    await clock.runAllAsync();
    return [await result, http.requests.length];
  };
  assert.deepEqual(await attempt(refused(503, 'unavailable'), undefined, [404], [200, {}]), ['ok', 4]);
  assert.deepEqual(await attempt(), ['unavailable', 8]);
  assert.deepEqual(await attempt(refused(400, 'invalid_name')), ['invalid_name', 1]);
  assert.deepEqual(await attempt([429]), ['rate_limited', 1]);
  assert.deepEqual(await attempt(refused(401, 'token_expired'), [200, {}]), ['ok', 2]);
  assert.deepEqual(await attempt(refused(401, 'token_invalid'), refused(401, 'token_invalid')), ['token_invalid', 2]);
});

test("a room's refusal fails the call", async (t) => {
  const { server, accept } = player(t);
  const found = outcome(server.join('duel', 'r1'));
  (await accept()).hangUp(4001, 'room_full');
  assert.equal(await found, 'room_full');
});

test('a signal ends the search at any stage, and leaves nothing running', async (t) => {
  const { server, http, clock, sockets } = player(t);
  for (const [answer, search] of [
    [undefined, (signal) => server.quickJoin('duel', { signal })],
    [[200, SEAT], (signal) => server.quickJoin('duel', { signal })],
    [undefined, (signal) => server.queue('duel', { signal })],
  ]) {
    http.answer = () => answer;
    const cancel = new AbortController();
    const failure = assert.rejects(search(cancel.signal), { name: 'AbortError' });
    await clock.tickAsync(50);
    cancel.abort();
    await failure;
    await assert.rejects(search(cancel.signal), { name: 'AbortError' });
    assert.equal(clock.countTimers(), 0);
  }
  assert.deepEqual(
    sockets.map(({ readyState }) => readyState),
    [3, 3],
  );
});

test('a waiting player queues again after a deploy, with the same ticket', async (t) => {
  const { accept, WebSocket } = player(t);
  const waits = [];
  const settings = { token: 'T', region: 'eu', options: { map: 1 }, onWaiting: (waiting) => waits.push(waiting) };
  const found = findMatch('wss://game.test/queues/duel', { WebSocket, ...settings });
  const first = await accept({ t: 'waiting', count: 3, missing: ['you'] });
  first.hangUp(1012);
  const second = await accept({ t: 'waiting', count: 1 }, MATCH);
  assert.deepEqual(await found, MATCH);
  assert.equal(second.url.href, first.url.href);
  const { ticket, ...query } = Object.fromEntries(first.url.searchParams);
  assert.match(ticket, /^[\w-]{8,64}$/);
  assert.deepEqual(query, { token: 'T', region: 'eu', options: '{"map":1}' });
  assert.deepEqual(waits, [
    { count: 3, missing: ['you'] },
    { count: 1, missing: [] },
  ]);
});

test("a queue's refusals end the wait", async (t) => {
  const { server, accept, http, nextSocket } = player(t);
  const replaced = outcome(server.queue('duel'));
  (await accept()).hangUp(4000, 'replaced');
  assert.equal(await replaced, 'replaced');
  for (const [status, reason, attempts] of [
    [404, 'no_such_queue', 1],
    [401, 'token_invalid', 2],
  ]) {
    http.answer = () => refused(status, reason);
    const found = outcome(server.queue('duel'));
    for (let i = 0; i < attempts; i++) (await nextSocket()).hangUp();
    assert.equal(await found, reason);
  }
});

test('the live list has the filter of the plain one, comes back after a loss, and stops', async (t) => {
  const { server, http, accept, clock } = player(t);
  const filter = { open: true, after: null, options: { map: 'a b' }, info: { level: 3 } };
  http.answer = () => [200, { rooms: [], next: null }];
  await server.listRooms('duel', filter);
  assert.ok(http.requests[0].url.endsWith('/api/games/duel/rooms?open=true&options.map=a+b&info.level=3'));
  const pages = [];
  const stop = server.watchRooms('duel', {
    ...filter,
    onRooms: (page) => pages.push(page.rooms),
    onError: assert.fail,
  });
  (await accept({ t: 'rooms', rooms: [], next: null })).hangUp();
  const socket = await accept({ t: 'rooms', rooms: [SEAT], next: null });
  assert.equal(socket.url.href, `${http.requests[0].url.replace('http', 'ws')}&token=T`);
  stop();
  await clock.tickAsync(0);
  assert.deepEqual([pages, socket.readyState, clock.countTimers()], [[[], [SEAT]], 3, 0]);
});

test('having no party is no failure', async (t) => {
  const { server, http } = player(t);
  http.answer = () => refused(404, 'no_party');
  assert.equal(await server.party(), undefined);
  await server.leaveParty();
});

test('a handover into another game follows it there, and does not compare their versions', async (t) => {
  const { room, socket, reconnect } = await fakeRoom(t, { gameVersion: 1, input: [['x', 0]] }, { code: 'ABC123' });
  const [moves, outdated] = [record(room, 'moved'), record(room, 'outdated')];
  socket.hangUp(4004, 'duel/m1');
  const next = await reconnect({ gameVersion: 7 });
  assert.deepEqual([next.url.pathname, room.game, moves, outdated], ['/rooms/duel/m1', 'duel', [['m1']], []]);
  assert.deepEqual([room.code, room.neutralInput], [undefined, undefined]);
});
