import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { PROBE, api, ask, connect, editStore, play, relayClient, scrape, sleepers, start } from './support.js';

const ROOM = '/api/rooms/probe/a';

test("a room's state and each view, awake and asleep", async (t) => {
  const server = await start(t, PROBE);
  const [ann] = [await play(t, server, 'probe/a', 'ann', { name: 'Ann' }), await play(t, server, 'probe/a', 'b/?ob')];
  await play(t, server, 'probe/a', 'eve', { spectate: true });
  await ann.send({ type: 'secret', text: 'ace' });
  await ann.send({ type: 'add', n: 7 });

  const room = await api(server, `GET ${ROOM}`);
  assert.deepEqual([room.status, room.state.count, room.spectators], ['awake', 7, ['eve']]);
  assert.deepEqual(room.seats[0], { id: 'ann', name: 'Ann', connected: true });
  assert.deepEqual((await api(server, `GET ${ROOM}/view?player=ann`)).view, ann.state);
  assert.equal((await api(server, `GET ${ROOM}/view?player=${encodeURIComponent('b/?ob')}`)).view.secret, null);
  assert.equal((await api(server, `GET ${ROOM}/view`)).view.secret, null);
  assert.match((await api(server, `GET ${ROOM}/view?player=zed`)).problem, /no seat/);

  await editStore(server, (records) => records.map((record) => ({ ...record, wake: Buffer.alloc(9) })));
  const asleep = await api(server, `GET ${ROOM}/view?player=ann`);
  assert.deepEqual([asleep.status, asleep.view.secret, asleep.seats[0].connected], ['asleep', 'ace', false]);
  assert.equal((await scrape(server))('tickshard_rooms'), 0, 'looking did not wake it');

  await api(server, `POST ${ROOM}/kick?player=ann`);
  assert.ok((await api(server, `GET ${ROOM}`)).state.log.includes('leave:ann'), 'a kick does');
});

test('a kick and a deletion outlive a crash', async (t) => {
  const server = await start(t, PROBE);
  const [ann, bob] = [await play(t, server, 'probe/a', 'ann'), await play(t, server, 'probe/a', 'bob')];
  const eve = await play(t, server, 'probe/a', 'eve', { spectate: true });
  const cat = await play(t, server, 'probe/b', 'cat');
  for (const player of [ann, cat]) await player.send({ type: 'run', running: true, whileEmpty: true });

  await api(server, `POST ${ROOM}/kick?player=eve`);
  await api(server, `POST ${ROOM}/kick?player=bob`);
  assert.equal((await ask(server, `POST ${ROOM}/kick?player=bob`)).status, 404);
  await api(server, 'DELETE /api/rooms/probe/b');
  await until(() => bob.ending && eve.ending && cat.ending);
  const endings = [ann, bob, eve, cat].map((client) => client.ending);
  assert.deepEqual(endings, [undefined, '4003 kicked', '4003 kicked', '4003 room_deleted']);

  await server.restart('SIGKILL');
  const { seats, state } = await api(server, `GET ${ROOM}`);
  assert.ok(state.log.includes('leave:bob') && seats.every(({ id }) => id !== 'bob'));
  assert.equal((await ask(server, 'GET /api/rooms/probe/b')).status, 404);
  assert.equal((await play(t, server, 'probe/b', 'cat')).state.ticks, 0);
});

test('a room whose save does not load is shown, and can be deleted', async (t) => {
  const server = await start(t, PROBE);
  await play(t, server, 'probe/a', 'ann');
  const { id } = await relayClient(t, server).join({ name: 'Ann' });
  await editStore(server, (records) => records.map((record) => ({ ...record, value: Buffer.from('rubbish') })));

  const refused = connect(t, server, 'probe/a', 'ann');
  assert.equal(await until(() => refused.ending), '1013 room_unreadable');
  assert.match((await api(server, `GET ${ROOM}`)).problem, /cannot be decoded/);
  assert.equal((await api(server, 'GET /api/status')).faults[0].hook, 'load');
  assert.match((await ask(server, `POST ${ROOM}/kick?player=ann`)).body.error, /does not load/);
  for (const path of [ROOM, `/api/relay-rooms/${id}`]) {
    assert.equal((await api(server, `GET ${path}`)).status, 'unreadable');
    assert.equal((await api(server, 'GET /api/rooms')).total, path === ROOM ? 1 : 0);
    await api(server, `DELETE ${path}`);
    assert.equal((await ask(server, `GET ${path}`)).status, 404);
  }
  assert.deepEqual((await play(t, server, 'probe/a', 'ann')).state.log, ['join:ann']);
});

test('a room of a game that the binary lacks can be deleted', async (t) => {
  const server = await start(t, 'tickshard');
  await play(t, server, 'arena/a', 'ann');
  await server.stop('SIGTERM');
  const other = await start(t, PROBE);
  await other.stop('SIGTERM');
  renameSync(join(other.directory, 'data'), join(other.directory, 'old'));
  renameSync(join(server.directory, 'data'), join(other.directory, 'data'));
  await other.start();
  assert.match((await api(other, 'GET /api/rooms/arena/a')).problem, /no such game/);
  assert.equal((await api(other, 'GET /api/rooms')).rooms[0].status, 'unreadable');
  await api(other, 'DELETE /api/rooms/arena/a');
  assert.equal((await api(other, 'GET /api/rooms')).total, 0);
});

test('the list has each room once, the busiest first', async (t) => {
  const server = await start(t, PROBE);
  await editStore(server, () => sleepers(1200, 'probe'));
  for (const [room, player] of ['a ann', 'B bob', 'B cat'].map((pair) => pair.split(' '))) {
    await play(t, server, `probe/${room}`, player);
  }
  const pages = await Promise.all([0, 500, 1000].map((at) => api(server, `GET /api/rooms?offset=${at}&limit=9999`)));
  assert.ok(pages.every(({ total, complete }) => total === 1202 && complete));
  const old = sleepers(1200, 'probe').map(({ key }) => `${key.subarray(3)} asleep 0`);
  assert.deepEqual(
    pages.flatMap(({ rooms }) => rooms).map(({ room, status, connections }) => `${room} ${status} ${connections}`),
    ['probe/B awake 2', 'probe/a awake 1', ...old],
  );
  assert.equal((await api(server, 'GET /api/rooms?search=+OLD-0011')).total, 100);
  assert.equal((await api(server, 'GET /api/rooms?search=probe/b')).rooms[0].path, 'rooms/probe/B');
});

test('relay rooms are listed, shown, kicked from and deleted', async (t) => {
  const server = await start(t, PROBE);
  const [ann, bob, eve] = [0, 1, 2].map(() => relayClient(t, server));
  const { id, code, you } = await ann.join({ name: 'Ann', password: 'open sesame' });
  await bob.join({ name: 'Bob', code, password: 'open sesame' });
  const watcher = await eve.spectate({ name: 'Eve', code, password: 'open sesame' });

  const path = `relay-rooms/${id}`;
  const row = { room: `party/${code}`, path, status: 'relay', connections: 3 };
  assert.deepEqual((await api(server, `GET /api/rooms?search=${code}`)).rooms, [row]);
  const { seats, state } = await api(server, `GET /api/${path}`);
  assert.deepEqual([seats.map(({ name }) => name), state.hasPassword, state.authority], [['Ann', 'Bob'], true, you]);

  for (const player of [you, watcher.you]) await api(server, `POST /api/${path}/kick?player=${player}`);
  await until(() => ann.ending && eve.ending && bob.lobby.players.length === 1);
  await api(server, `DELETE /api/${path}`);
  await until(() => bob.ending);
  assert.deepEqual([ann.ending, eve.ending, bob.ending], ['4007 kicked', '4007 kicked', '4005 room_inactive']);
  bob.close();
  await server.restart('SIGKILL');
  assert.equal((await ask(server, `GET /api/${path}`)).status, 404);
});
