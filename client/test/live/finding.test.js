// ServerClient against the stock games.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { startProxy } from '../../../tests/support/proxy.js';
import { startServer } from '../../../tests/support/server.js';
import { until } from '../../../tests/support/until.js';
import { findMatch, ServerClient } from '../../src/index.js';
import { outcome } from '../fakes.js';

const GAME = 'tic-tac-toe';

async function stock(t) {
  const server = await startServer(t);
  const { url } = await startProxy(t, server, { prefix: '/play' });
  const over = new AbortController();
  t.after(() => over.abort());
  /** Every room that is found is closed after the test. */
  const kept = async (found) => {
    const room = await found;
    t.after(() => room.close());
    return room;
  };
  const players = Array.from({ length: 3 }, () => new ServerClient(url, { WebSocket }));
  return { server, url, players, kept, signal: over.signal };
}

test('quick join fills one room before it makes the next', async (t) => {
  const { players, kept } = await stock(t);
  const rooms = [];
  for (const player of players) rooms.push(await kept(player.quickJoin(GAME)));
  assert.deepEqual([rooms[1].roomId, rooms[1].code, rooms[1].players.length], [rooms[0].roomId, rooms[0].code, 2]);
  assert.notEqual(rooms[2].roomId, rooms[0].roomId);
});

test('a private room is joined by its code as people type it, and refusals say why', async (t) => {
  const { players, kept } = await stock(t);
  const [ann, bob, cat] = players;
  const { code, roomId } = await kept(ann.create(GAME, { private: true }));
  assert.deepEqual((await bob.listRooms(GAME)).rooms, []);
  assert.equal((await kept(bob.joinCode(GAME, ` ${code.toLowerCase()} `))).roomId, roomId);
  assert.match(await outcome(cat.joinCode(GAME, code)), /^room_(full|closed)$/);
  assert.equal(await outcome(cat.joinCode(GAME, 'nonsense')), 'no_such_code');
  assert.equal(await outcome(cat.quickJoin('arena')), 'not_enabled');
  assert.equal(await outcome(cat.quickJoin('chess')), 'no_such_game');
});

test('the live list follows the open rooms, across a deploy', async (t) => {
  const { server, players, kept } = await stock(t);
  const [ann, bob] = players;
  let listed;
  t.after(bob.watchRooms(GAME, { open: true, onRooms: ({ rooms }) => (listed = rooms) }));
  await until(() => listed?.length === 0);
  const { code } = await kept(ann.create(GAME));
  await until(() => listed[0]?.code === code);
  await server.restart('SIGTERM');
  await kept(bob.joinCode(GAME, code));
  await until(() => listed.length === 0);
  const refusal = await new Promise((onError) => t.after(bob.watchRooms('arena', { onRooms() {}, onError })));
  assert.equal(refusal.reason, 'not_enabled');
});

test('a waiting player queues again after a deploy, and is matched', async (t) => {
  const { server, url, players, kept, signal } = await stock(t);
  let count;
  const first = kept(players[0].queue('ranked', { signal, onWaiting: (waiting) => (count = waiting.count) }));
  await until(() => count === 1);
  await server.restart('SIGTERM');
  const match = await findMatch(`${url}queues/ranked`, { WebSocket, signal });
  const room = await first;
  assert.deepEqual([room.game, room.roomId, match.players.includes(room.you)], [match.game, match.room, true]);
});

test('a second wait ends the first, and an unknown queue is refused', async (t) => {
  const { players, signal } = await stock(t);
  const [ann] = players;
  let first;
  await new Promise((onWaiting) => (first = outcome(ann.queue('ranked', { signal, onWaiting }))));
  outcome(ann.queue('ranked', { signal }));
  assert.equal(await first, 'replaced');
  assert.equal(await outcome(ann.queue('chess', { signal })), 'no_such_queue');
});

test('a party is made, joined and left', async (t) => {
  const [ann, bob] = (await stock(t)).players;
  assert.equal(await ann.party(), undefined);
  const { code } = await ann.createParty();
  await bob.joinParty(code);
  const ids = [(await ann.profile()).id, (await bob.profile()).id];
  const members = async () => (await ann.party()).members.map(({ id }) => id);
  assert.deepEqual(await members(), ids);
  await bob.leaveParty();
  assert.deepEqual([await members(), await bob.party()], [[ids[0]], undefined]);
});

test('a name is kept, and a bad one is refused', async (t) => {
  const [ann] = (await stock(t)).players;
  assert.equal((await ann.setName('Ann')).name, 'Ann');
  assert.equal(await outcome(ann.setName('\n')), 'invalid_name');
  assert.equal((await ann.profile()).name, 'Ann');
  assert.deepEqual(await ann.leaderboard('rating', { limit: 5 }), { stat: 'rating', total: 0, entries: [], you: null });
});
