import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { PROBE, SKIRMISH, api, ask, askAt, asPlayer, connect, enqueue, play, start } from './support.js';

const CANYON = { options: { map: 'canyon' } };

/** The status, and the error's code if there is one. */
async function outcome(server, line, content, headers) {
  const { status, body } = await ask(server, line, headers, content);
  return `${status} ${body.error ?? ''}`.trim();
}

test('a room is made once, for its seats alone, and outlives a crash', async (t) => {
  const server = await start(t, SKIRMISH);
  const put = (content, id = 'a') => outcome(server, `PUT /api/rooms/skirmish/${id}`, content);
  const seats = [{ id: 'ann', data: { team: 1 } }];
  assert.equal(await put({ options: { map: 'moon' } }), '422 unknown_map');
  assert.equal(await put({ options: { map: 'canyon', fog: true }, seats }), '201');
  await server.restart('SIGKILL');
  assert.equal(await put({ seats, options: { fog: true, map: 'canyon' } }), '200');
  assert.equal(await put(CANYON), '409 room_exists');

  const bob = connect(t, server, 'skirmish/a', 'bob');
  assert.match(await until(() => bob.ending), /^4002/);
  assert.deepEqual((await play(t, server, 'skirmish/a', 'ann')).state.fighters, { ann: { team: 1, skin: null } });
  assert.equal(await put(Buffer.from(`\ufeff${JSON.stringify(CANYON)}\r\n`), 'open'), '201');
  assert.equal((await play(t, server, 'skirmish/open', 'bob')).state.map, 'canyon');
});

test('hundreds of calls at once each count once, also when they are repeated after a crash', async (t) => {
  const server = await start(t, PROBE);
  const call = (n, key) => ask(server, 'POST /api/rooms/probe/a/call', key && { 'idempotency-key': key }, { type: 'add', n });
  assert.equal((await call(1)).body.error, 'no_such_room');
  assert.equal(await outcome(server, 'PUT /api/rooms/probe/a'), '201');
  const callAll = () => Promise.all(Array.from({ length: 200 }, async (_, n) => (await call(1, `key-${n}`)).body.reply));
  const replies = await callAll();
  assert.deepEqual(replies.toSorted((a, b) => a - b), Array.from({ length: 200 }, (_, n) => n + 1));
  await server.restart('SIGKILL');
  assert.deepEqual(await callAll(), replies);
  assert.equal((await call(2, 'key-0')).body.error, 'key_reused');
  assert.equal((await call(-1)).body.error, 'negative');
  assert.equal((await play(t, server, 'probe/a', 'ann')).state.count, 200);
});

test('a profile is changed, moved and erased, and the leaderboard follows', async (t) => {
  const server = await start(t, SKIRMISH);
  const ranks = (expected) =>
    until(async () => `${(await api(server, 'GET /api/leaderboards/wins')).entries.map(({ id, value }) => `${id} ${value}`)}` === expected);
  const change = { name: ' Guest ', set: { wins: 2, level: 1 }, add: { wins: 1 }, data: { hat: 'fez', cape: 'red' } };
  const repeat = () => outcome(server, 'PATCH /api/players/guest', change, { 'idempotency-key': 'one' });
  assert.equal(await repeat(), '200');
  await api(server, 'PATCH /api/players/guest', { set: { level: null }, data: { cape: null } });
  assert.equal(await repeat(), '200');
  const profile = { name: 'Guest', stats: { wins: 3 }, data: { hat: 'fez' }, generation: 0 };
  assert.deepEqual(await api(server, 'GET /api/players/guest'), { id: 'guest', ...profile });

  await api(server, 'PATCH /api/players/bob', { name: 'Bob' });
  assert.equal(await outcome(server, 'POST /api/players/guest/move', { to: 'bob' }), '409 profile_exists');
  for (let times = 0; times < 2; times++) {
    assert.deepEqual(await api(server, 'POST /api/players/guest/move', { to: 'a/n%n' }), { id: 'a/n%n', ...profile });
  }
  assert.equal(await outcome(server, 'POST /api/players/guest/move', { to: 'cat' }), '409 profile_moved');
  assert.equal(await outcome(server, 'POST /api/players/bob/move', { to: 'guest' }), '409 profile_exists');
  await ask(server, 'PUT /api/rooms/skirmish/a', {}, CANYON);
  await api(server, 'POST /api/rooms/skirmish/a/call', { type: 'finish', winner: 'guest' });
  await ranks('a/n%n 4');
  assert.deepEqual((await api(server, 'GET /api/leaderboards/wins?player=a%2Fn%25n')).you, { rank: 1, value: 4 });

  assert.deepEqual(await api(server, 'DELETE /api/players/a%2Fn%25n'), { id: 'a/n%n', name: null, stats: {}, data: {}, generation: 1 });
  await ranks('');
  assert.equal((await api(server, 'PATCH /api/players/bob', { name: null })).name, null);
});

test('a ban ends connections and tickets, until it is lifted or over', async (t) => {
  const server = await start(t, 'tickshard');
  const isBanned = async (id) => (await askAt(server.url, 'GET /api/players/me', asPlayer(id))).status === 403;
  const [ann, waiter] = [await play(t, server, 'arena/a', 'ann'), enqueue(t, server, 'ann')];
  await until(() => waiter.frames.length);
  assert.deepEqual(await api(server, 'PUT /api/bans/ann'), { id: 'ann', until: null });
  assert.deepEqual([await until(() => ann.ending), await until(() => waiter.ending)], ['4003 banned', '4003 banned']);

  const bob = await api(server, 'PUT /api/bans/bob', { until: Date.now() + 3_600_000 });
  assert.deepEqual(await api(server, 'GET /api/bans?limit=1'), { bans: [{ id: 'ann', until: null }], total: 2, next: 'ann' });
  assert.deepEqual(await api(server, 'GET /api/bans?limit=1&after=ann'), { bans: [bob], total: 2, next: null });
  await api(server, 'DELETE /api/bans/ann');
  await until(async () => !(await isBanned('ann')) && (await isBanned('bob')));
  await until(async () => (await outcome(server, 'PUT /api/bans/bob', { until: Date.now() + 300 })) === '200');
  await until(async () => !(await isBanned('bob')) && (await api(server, 'GET /api/bans')).total === 0);
});

test("an operator's deletion takes a room off the list, and voids its code", async (t) => {
  const server = await start(t, SKIRMISH);
  const as = async (line, content) => (await askAt(server.url, line, asPlayer('ann'), content)).body;
  const { room, code } = await as('POST /api/games/skirmish/rooms', CANYON);
  assert.equal((await as('GET /api/games/skirmish/rooms')).rooms.length, 1);
  await api(server, `DELETE /api/rooms/skirmish/${room}`);
  assert.deepEqual((await as('GET /api/games/skirmish/rooms')).rooms, []);
  assert.equal((await as('POST /api/games/skirmish/join-code', { code })).error, 'no_such_code');
});

test('at the limit of the disk, only new rooms and profiles are refused', async (t) => {
  const server = await start(t, PROBE, '');
  await ask(server, 'PUT /api/rooms/probe/old');
  await api(server, 'PATCH /api/players/old', { name: 'Old' });
  writeFileSync(join(server.directory, 'tickshard.toml'), '[limits]\nfree_disk_mb = 4000000000');
  await server.restart('SIGTERM');
  await until(async () => (await api(server, 'GET /api/status')).problems.length);
  for (const [id, expected] of Object.entries({ old: '200', new: '503 unavailable' })) {
    assert.equal(await outcome(server, `PUT /api/rooms/probe/${id}`), expected);
    assert.equal(await outcome(server, `PATCH /api/players/${id}`, { add: { wins: 1 } }), expected);
  }
  await api(server, 'PUT /api/bans/new');
  await api(server, 'DELETE /api/players/old');
});

test('bad input is refused with its cause, and changes nothing', async (t) => {
  const server = await start(t, PROBE);
  const [room, player] = ['PUT /api/rooms/probe/a', 'PATCH /api/players/ann'];
  const deep = JSON.parse(`${'['.repeat(17)}${']'.repeat(17)}`);
  const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`stat${n}`, 1]));
  for (const [line, content, why, headers] of [
    ['PUT /api/rooms/probe/a%20b', {}, /a room id is/],
    [room, [], /JSON object/],
    [room, Buffer.from('{"options":'), /cannot be read: EOF/],
    [room, Buffer.from('\ufeff{}', 'utf16le'), /UTF-8/],
    [room, { option: {} }, /unknown field `option`/],
    [room, { options: 'canyon' }, /must be an object/],
    [room, { options: { text: 'x'.repeat(2048) } }, /may take 2048 bytes/],
    [room, { seats: [] }, /1 to 1024 seats/],
    [room, { seats: Object.keys(many(1025)).map((id) => ({ id })) }, /1 to 1024 seats/],
    [room, { seats: [{ id: 'ann' }, { id: 'ann' }] }, /ann has two seats/],
    [room, { seats: [{ id: 'a b' }] }, /a player's id/],
    [room, { seats: [{ id: 'ann', data: deep }] }, /nested 16 deep/],
    ['POST /api/rooms/probe/a/call', undefined, /cannot be read/],
    ['POST /api/rooms/probe/a/call', deep, /nested 16 deep/],
    ['POST /api/rooms/probe/a/call', {}, /Idempotency-Key/, { 'idempotency-key': 'k'.repeat(129) }],
    ['GET /api/players/%ff', undefined, /a player's id/],
    ['GET /api/players/__proto__', undefined, /a player's id/],
    [player, { name: 'a\nb', add: { wins: 1 } }, /no control characters/],
    [player, { add: { wins: '1' } }, /invalid type/],
    [player, { add: { wins: 1, 'a b': 1 } }, /"a b" is not/],
    [player, { set: many(129) }, /128 stats/],
    [player, { data: { text: 'x'.repeat(16_384) } }, /may take 16384 bytes/],
    ['POST /api/players/ann/move', { to: 'ann' }, /its own id/],
    ['PUT /api/bans/ann', { until: Math.floor(Date.now() / 1000) + 60 }, /milliseconds/],
    ['GET /api/bans?limit=0', undefined, /from 1 to 1000/],
  ]) {
    const { status, body } = await ask(server, line, headers, content);
    assert.equal(status, 400, `${line} ${why}`);
    assert.match(body.message, why);
  }
  assert.equal((await api(server, 'GET /api/rooms')).total, 0);
  assert.deepEqual((await api(server, 'GET /api/players/ann')).stats, {});
  assert.equal((await api(server, 'GET /api/bans')).total, 0);
});
