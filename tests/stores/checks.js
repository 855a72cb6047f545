// Finds all that write.js stored. `open(program, args)` starts a server on a fresh copy of one store.
import assert from 'node:assert/strict';
import { PROBE, api } from '../admin/support.js';
import { GAME, entry, has } from '../relay/harness.mjs';
import { until } from '../support/until.js';
import { HANDOVERS, LOBBY_PASSWORD, STARTS_ARENA, configure, connect, enter, relayClients, startWebhook } from './support.js';

export async function checkHandovers(t, open) {
  const server = await open(PROBE, []);
  // Nobody has asked for the senders, so they have woken by themselves.
  await until(async () => {
    const { rooms } = await api(server, 'GET /api/rooms');
    return HANDOVERS.every((player) => rooms.some(({ room }) => room === `probe/${player}-to`));
  });

  async function arrivesOnce(player) {
    const { view } = await enter(t, server, `probe/${player}-to`, player);
    assert.equal(view.secret, `gold of ${player}`);
    assert.deepEqual(view.log.filter((line) => line.startsWith('arrive:')), [`arrive:${player}`]);
  }
  for (const player of HANDOVERS) {
    await connect(t, server, `probe/${player}-from`, player).closed(4004, `${player}-to`);
    await arrivesOnce(player);
    // A second arrival would be used by the next connection.
    await arrivesOnce(player);
    const { view } = await enter(t, server, `probe/${player}-from`, 'newcomer');
    assert.equal(view.count, player === 'sent-from-deleted' ? 0 : 7);
  }
}

export async function checkPlay(t, open, notes) {
  const webhook = await startWebhook(t);
  const server = await open('tickshard', configure(t, webhook, STARTS_ARENA));
  await checkTable(t, server, notes);
  await checkWaitingLobby(relayClients(t, server), notes);
  await checkStartedLobby(t, server, notes);
  await checkResults(server, webhook);
}

async function checkTable(t, server, { guest }) {
  const { seats } = await api(server, 'GET /api/rooms/tic-tac-toe/table');
  assert.deepEqual(seats, [
    { id: 'ann', name: 'Dear ann', connected: false },
    { id: guest.id, name: null, connected: false },
  ]);
  const { welcome, view } = await enter(t, server, 'tic-tac-toe/table', 'ann');
  has(welcome, { c: 2, refused: [[1, 'no_such_cell']] });
  assert.deepEqual(view.board, [null, null, null, null, 'X', null, null, null, null]);
  has((await enter(t, server, 'tic-tac-toe/table', guest.id, guest.token)).welcome, { you: guest.id });
}

async function checkWaitingLobby(clients, { host, friend, banned }) {
  const [backHost, backFriend] = [await clients.v3(), await clients.v3()];
  const comeBack = (client, { claim }) => client.send('Reconnect', claim).expect('Reconnected', { player_id: claim.player_id });
  has(await comeBack(backFriend, friend), { room_code: host.code, max_players: 5, is_authority: false });
  const room = await comeBack(backHost, host);
  has(entry(room, host), { name: host.name, is_authority: true, epoch: 2 });
  has(entry(room, friend), { name: friend.name, is_authority: false, epoch: 2 });
  await (await clients.v3()).reconnectFails(banned.claim, 'BANNED', 'KICKED');

  const newcomer = await clients.v3();
  const join = { game_name: GAME.relay, room_code: host.code, player_name: 'Newcomer' };
  await newcomer.joinFails('PASSWORD_REQUIRED', join);
  await newcomer.send('JoinRoom', { ...join, password: LOBBY_PASSWORD }).expect('RoomJoined', { room_id: host.claim.room_id });
}

async function checkStartedLobby(t, server, { starters: [first, second] }) {
  const room = first.match.path.replace('/rooms/', '');
  has(await connect(t, server, room, 'outsider').closed(), { reason: 'not_invited' });
  const back = await relayClients(t, server).v3();
  const { match } = await back.send('Reconnect', first.claim).expect('Reconnected', { lobby_state: 'finalized' });
  for (const { path, token, player_id } of [match, second.match]) {
    assert.equal(path, first.match.path);
    assert.ok((await enter(t, server, room, player_id, token)).view.dots[player_id]);
  }
}

async function checkResults(server, webhook) {
  const results = await until(async () => {
    const { results } = await api(server, 'GET /api/results');
    return results.every(({ delivered }) => delivered) && results;
  });
  assert.deepEqual(
    results.map(({ body, attempts }) => [body.room, body.result.winner, attempts > 1]),
    [
      ['refused', 'ann', true],
      ['delivered', 'ann', false],
    ],
  );
  assert.deepEqual(webhook.taken, [results[0].body]);
}
