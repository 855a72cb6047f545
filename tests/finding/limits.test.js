import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TABLES, outcome, player, players, range, startSite } from './support.js';

/** Loopback is exempt from the limits on addresses, but a trusted proxy can speak for any other. */
const from = (address) => ({ via: { localAddress: '127.0.0.2', headers: { 'X-Forwarded-For': address } } });
const [STRANGER, OTHER] = [from('192.0.2.1'), from('192.0.2.2')];

async function start(t, limits = '') {
  const config = `trusted_proxies = ["127.0.0.2"]\n[limits]\n${limits}`;
  return (await startSite(t, { config, args: ['--demos'] })).server;
}

test('an address gets so many wrong codes, also all at once, and then not even a right one', async (t) => {
  const server = await start(t, 'wrong_codes_per_address_per_hour = 3');
  const [ann, bob] = players(t, server, ['ann', 'bob'], OTHER);
  const [room, party] = [await ann.get('POST', `${TABLES}/rooms`, { private: true }), await ann.get('POST', 'parties')];
  const guess = async (id, path, code) => outcome(await player(t, server, id, STRANGER).ask('POST', path, { code }));
  for (const i of range(5)) assert.equal(await guess(`friend-${i}`, 'parties/join', party.code), '200');

  const guesses = await Promise.all(range(20).map((i) => guess(`eve-${i}`, `${TABLES}/join-code`, `WRONG${i}X`)));
  assert.deepEqual(guesses.sort(), [...Array(3).fill('404 no_such_code'), ...Array(17).fill('429 rate_limited')]);
  assert.equal(await guess('eve', `${TABLES}/join-code`, room.code), '429 rate_limited');
  assert.equal(await guess('eve', 'parties/join', party.code), '429 rate_limited');
  assert.deepEqual(await bob.get('POST', `${TABLES}/join-code`, { code: room.code }), room);
});

test('an address holds so many seats and tickets, under however many ids', async (t) => {
  const server = await start(t, 'reservations_per_address_per_minute = 1');
  const [eve, mal] = players(t, server, ['eve', 'mal'], STRANGER);
  const { code } = await eve.get('POST', `${TABLES}/quick-join`);
  for (const [way, body] of [['quick-join'], ['rooms'], ['join-code', { code }]]) {
    assert.equal(outcome(await mal.ask('POST', `${TABLES}/${way}`, body)), '429 rate_limited');
  }
  assert.equal(await mal.open('queues/ranked').ended(), '429');
  assert.equal((await mal.get('GET', `${TABLES}/rooms`)).rooms[0].players, 1);
  assert.equal((await player(t, server, 'ann', OTHER).get('POST', `${TABLES}/quick-join`)).code, code);
});

test('a player holds so many seats, and asking again for a quick join takes no second one', async (t) => {
  const [ann, eve] = players(t, await start(t), ['ann', 'eve']);
  const seat = await ann.get('POST', `${TABLES}/quick-join`);
  assert.deepEqual(await ann.get('POST', `${TABLES}/quick-join`), seat);
  assert.deepEqual((await ann.get('GET', `${TABLES}/rooms`)).rooms.map((room) => room.players), [1]);

  const answers = await Promise.all(range(20).map(() => eve.ask('POST', `${TABLES}/rooms`)));
  assert.deepEqual(answers.map(outcome).sort(), [...Array(16).fill('201'), ...Array(4).fill('429 too_many_reservations')]);
});

test('an address makes so many profiles and parties, and can still change its own', async (t) => {
  const server = await start(t, 'new_rooms_per_address_per_hour = 2');
  const name = async (id, via) => outcome(await player(t, server, id, via).ask('PUT', 'players/me/name', { name: id }));
  assert.deepEqual([await name('a', STRANGER), await name('b', STRANGER)], ['200', '200']);
  assert.equal(await name('c', STRANGER), '429 rate_limited');
  assert.equal(outcome(await player(t, server, 'c', STRANGER).ask('POST', 'parties')), '429 rate_limited');
  assert.equal((await player(t, server, 'c', STRANGER).get('GET', 'players/me')).name, null);
  assert.deepEqual([await name('a', STRANGER), await name('c', OTHER)], ['200', '200']);
});
