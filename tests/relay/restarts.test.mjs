import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import WebSocket from 'ws';
import { GAME, assert, entry, eq, has, sameIds } from './harness.mjs';
import { OPEN, startRelay } from './server.mjs';

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`a party outlives ${signal} and another number of cores`, async (t) => {
    const server = await startRelay(t, { security: OPEN });
    let clients = server.clients();
    const [a, b, old] = [await clients.v3(), await clients.v3(), await clients.v2()];
    const password = 'sesame';
    await a.create({ max_players: 3, password });
    await b.join([a], { password });
    await old.join([a, b], { password });
    server.cores = 2;
    await server.restart(signal);

    clients = server.clients();
    const [backA, backB, backOld] = [await clients.v3(), await clients.v3(), await clients.v2()];
    has(await backB.reconnect(b), { room_code: a.room.room_code, is_authority: false, replay: 'truncated' });
    has(entry(await backA.reconnect(a), a), { epoch: 2, is_authority: true, name: a.name });
    await backOld.joinFails('PASSWORD_REQUIRED', old.joinFields(a));
    backOld.send('JoinRoom', old.joinFields(a, { password }));
    const room = await backOld.expect('RoomJoined', { room_id: a.room.room_id, max_players: 3 });
    sameIds(room.current_players, [a, b, room.player_id]);
    backA.play('still here');
    has(await backB.take('GameData'), { data: 'still here', epoch: 2, seq: 1 });
  });
}

test('a Reconnected that is lost costs nobody their id, also through a restart', async (t) => {
  const server = await startRelay(t, { security: OPEN });
  const [a, b] = await server.clients().room([3, 3]);
  const claimUnheard = async (witness) => {
    const deaf = await server.clients().v3();
    deaf.ws.pause();
    deaf.send('Reconnect', b.claim);
    has(await witness.take('PlayerReconnected'), { player_id: b.id });
    return deaf;
  };
  b.drop();
  await a.take('PlayerLeft');
  (await claimUnheard(a)).drop();
  await a.take('PlayerLeft');
  await claimUnheard(a);
  await server.restart('SIGTERM');

  const [backA, backB] = [await server.clients().v3(), await server.clients().v3()];
  sameIds((await backA.reconnect(a)).away_players, [b]);
  has(entry(await backB.reconnect(b), b), { epoch: 4 });
});

test('a drain warns, keeps relaying, refuses new rooms, and closes 4000', async (t) => {
  const server = await startRelay(t, { security: OPEN, server: { drain_grace_secs: 3 } });
  const clients = server.clients();
  const [a, old] = await clients.room([3, 2]);
  const late = await clients.v3();
  const stopped = server.stop('SIGTERM');
  const { deadline_ms } = await a.expect('GoingAway');
  await late.expect('GoingAway');
  await late.joinFails('SERVER_DRAINING');
  await late.join([a, old]);
  a.play('last words');
  await old.expect('GameData', { data: 'last words' });
  for (const client of [a, old, late]) await client.closed(4000, 'server_shutdown', 20_000);
  assert.ok(Date.now() > deadline_ms - 100);
  eq(await stopped, 0);
});

/** The first frame that an authoritative room sends, or the HTTP status or close code with which it refuses. */
async function enter(server, path, token) {
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}${path}?v=5&token=${token}`);
  socket.on('error', () => {});
  const answer = await Promise.race([
    new Promise((resolve) => socket.on('message', (bytes) => resolve(JSON.parse(bytes)))),
    new Promise((resolve) => socket.on('unexpected-response', (_, response) => resolve(response.statusCode))),
    once(socket, 'close').then(([code]) => code, () => {}),
  ]);
  socket.terminate();
  return answer;
}

test('a friend who is slow to come back after a restart can still enter the match', async (t) => {
  const server = await startRelay(t, { security: OPEN }, { toml: `[relay.games.${GAME.relay}]\nstarts = "arena"` });
  const [a, b] = await server.clients().room([3, 3]);
  await server.restart('SIGTERM');
  const host = await server.clients().v3();
  await host.reconnect(a);
  await host.send('PlayerReady').send('StartGame').take('GameStarting');
  const { path, token } = (await (await server.clients().v3()).reconnect(b)).match;
  has(await enter(server, path, token), { t: 'welcome', you: `lobby-${b.id}` });
});

test('a lobby starts a match that is reserved for its players, also through a crash', async (t) => {
  const server = await startRelay(t, { security: OPEN }, { toml: `[relay.games.${GAME.relay}]\nstarts = "arena"` });
  const clients = server.clients();
  const [a, b] = await clients.room([3, 2]);
  await clients.start([a, b]);
  const [mine, theirs] = [a.starting.match, b.starting.match];
  assert.match(mine.path, /^\/rooms\/arena\/[0-9a-f]{32}$/);
  has(theirs, { path: mine.path, player_id: `lobby-${b.id}` });
  await server.restart('SIGKILL');

  const outsider = execFileSync(server.binary, ['token', 'outsider'], { cwd: server.directory, encoding: 'utf8' }).trim();
  assert.notEqual((await enter(server, mine.path, outsider)).t, 'welcome');
  has(await enter(server, '/rooms/arena/elsewhere', outsider), { t: 'welcome' });
  eq(await enter(server, '/rooms/arena/elsewhere', mine.token), 401);
  const { match: again } = await (await server.clients().v3()).reconnect(a);
  for (const { path, token, player_id } of [theirs, again]) {
    assert.ok((await enter(server, path, token)).state.dots[player_id]);
  }
});
