import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { PROBE, adminUrl, api, askAt, asPlayer, play, recordReplay, relayClient, run, start, startFrom, succeed } from './support.js';

test('a backup taken under load restores to a working server with every room', async (t) => {
  const server = await start(t, PROBE);
  const players = await Promise.all(Array.from({ length: 100 }, (_, n) => play(t, server, `probe/r${n}`, `p${n}`)));
  const { id } = await relayClient(t, server).join({ name: 'Ann' });
  await Promise.all(players.map((player, n) => player.send({ type: 'set', doc: `${n}`.repeat(3000) })));
  let isLoaded = true;
  const load = players.map(async (player) => {
    while (isLoaded) await Promise.all([player.send({ type: 'add', n: 1 }), sleep(20)]);
  });
  const counts = () => players.map((player) => player.state.count);
  await until(() => Math.min(...counts()) > 2);

  const before = counts();
  assert.match(await succeed(server, 'backup', 'saved'), /saved holds 100 rooms, 1 relay room/);
  const after = counts();
  await until(() => counts().every((count, n) => count > after[n] + 1));
  isLoaded = false;
  await Promise.all(load);
  assert.equal(statSync(join(server.directory, 'saved')).mode & 0o777, 0o600);

  server.cores = 3;
  await startFrom(server, 'saved');
  assert.equal((await api(server, 'GET /api/rooms')).total, 101);
  assert.equal((await api(server, `GET /api/relay-rooms/${id}`)).seats[0].name, 'Ann');
  const checks = players.map(async (_, n) => {
    const player = await play(t, server, `probe/r${n}`, `p${n}`);
    const { count, doc } = player.state;
    assert.ok(before[n] <= count && count <= after[n] + 1, `room ${n}: ${before[n]} <= ${count} <= ${after[n]} + 1`);
    assert.equal(doc, `${n}`.repeat(3000));
    await player.send({ type: 'add', n: 1 });
  });
  await Promise.all(checks);
});

test('a backup keeps profiles, leaderboards, codes, parties and bans', async (t) => {
  const server = await start(t, 'tickshard');
  const as = async (player, line, content) => (await askAt(server.url, line, asPlayer(player), content)).body;
  const profile = await api(server, 'PATCH /api/players/ann', { name: 'Ann', add: { wins: 3 }, data: { hat: 'fez' } });
  const room = await as('ann', 'POST /api/games/cards/rooms', { private: true });
  const party = await as('ann', 'POST /api/parties');
  await api(server, 'PUT /api/bans/eve');
  await until(async () => (await api(server, 'GET /api/leaderboards/wins')).total === 1);

  await succeed(server, 'backup', 'saved');
  server.cores = 3;
  await startFrom(server, 'saved');
  assert.deepEqual(await api(server, 'GET /api/players/ann'), profile);
  assert.deepEqual((await api(server, 'GET /api/leaderboards/wins')).entries, [{ rank: 1, id: 'ann', name: 'Ann', value: 3 }]);
  assert.deepEqual(await as('bob', 'POST /api/games/cards/join-code', { code: room.code }), room);
  assert.deepEqual(await as('ann', 'GET /api/parties/mine'), party);
  assert.equal((await as('bob', 'POST /api/parties/join', { code: party.code })).members.length, 2);
  assert.deepEqual((await api(server, 'GET /api/bans')).bans, [{ id: 'eve', until: null }]);
  assert.equal((await as('eve', 'GET /api/players/me')).error, 'banned');
});

test('a backup keeps replays', async (t) => {
  const server = await start(t, 'examples/range');
  const id = await recordReplay(t, server);
  const read = () => Promise.all([api(server, `GET /api/replays/${id}`), api(server, `GET /api/replays/${id}/0`)]);
  const [summary, part] = await read();
  assert.deepEqual([summary.room, summary.players, part[1][1].t], ['a', ['ann'], 'state']);
  await succeed(server, 'backup', 'saved');
  await startFrom(server, 'saved');
  assert.deepEqual(await read(), [summary, part]);
});

test("a stopped server's backup keeps its guests' tokens valid", async (t) => {
  const server = await startServer(t, PROBE);
  const { token } = await (await fetch(`${server.url}api/accounts/guest`, { method: 'POST' })).json();
  await (await play(t, server, 'probe/a', 'guest', { token })).send({ type: 'add', n: 3 });
  await server.stop('SIGKILL');
  await succeed(server, 'backup', 'saved');
  await startFrom(server, 'saved');
  assert.equal((await play(t, server, 'probe/a', 'guest', { token })).state.count, 3);
});

test('a failure says why, and harms nothing', async (t) => {
  const server = await start(t, PROBE);
  const path = (name) => join(server.directory, name);
  async function fails(why, ...args) {
    const { code, output } = await run(server, ...args);
    assert.equal(code, 1, output);
    assert.match(output, why);
  }
  await play(t, server, 'probe/a', 'ann');
  await succeed(server, 'backup', 'saved');
  const whole = readFileSync(path('saved'));
  writeFileSync(path('cut'), whole.subarray(0, -1));

  await fails(/no store in elsewhere/, 'backup', 'saved', '--data-dir', 'elsewhere');
  await fails(/cannot write missing\/saved/, 'backup', 'missing/saved');
  await fails(/not a plain file/, 'backup', 'data');
  await fails(/inside the data directory/, 'backup', 'data/last-commit');
  await fails(/cannot read missing/, 'restore', 'missing');
  await fails(/another tickshard is using/, 'restore', 'saved');

  const broken = createServer((_, response) => response.end(whole.subarray(0, -40)));
  await once(broken.listen(0, '127.0.0.1'), 'listening');
  t.after(() => broken.close());
  const contact = readFileSync(path('data/admin-contact'), 'utf8');
  const { port } = new URL(await adminUrl(server));
  writeFileSync(path('data/admin-contact'), contact.replace(`:${port}`, `:${broken.address().port}`));
  await fails(/cut short/, 'backup', 'saved');
  assert.deepEqual(readdirSync(server.directory).sort(), ['cut', 'data', 'saved']);
  assert.deepEqual(readFileSync(path('saved')), whole);

  await server.stop('SIGTERM');
  await fails(/already holds a store/, 'restore', 'saved');
  await fails(/cut short/, 'restore', 'cut', '--data-dir', 'new');
  await succeed(server, 'restore', 'saved', '--data-dir', 'new');
});
