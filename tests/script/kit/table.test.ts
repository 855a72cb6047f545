import { assert, fetched, mockFetch, test, TestRoom } from 'tickshard/testing';
import type { State } from './table.ts';

const table = () => new TestRoom<State, string>('table');

test('the backend makes a room, reserves its seats and calls it', () => {
  const room = table();
  assert.refused(() => room.join('ann'), 'no_such_room');
  assert.refused(() => room.create({ stake: 11 }), 'too_high');
  room.reserve({ stake: 3 }, { ann: { team: 1 } });
  assert.refused(() => room.join('bob'), 'not_invited');
  room.setClaims('ann', { vip: true });
  room.join('ann');
  room.send('ann', 'tell');
  assert.equal(room.messages('ann'), [[{ vip: true }, { team: 1 }, { stake: 3 }, [], [[], ['ann']]]]);
  assert.equal(room.call('stake'), 3);
  assert.refused(() => room.call('other'), 'invalid_call');
});

test('a quick join makes a room, which lists and closes itself', () => {
  const room = table();
  assert.equal(room.quickJoin('ann', { stake: 2 }), room.id);
  room.join('ann');
  assert.equal([room.listing?.info, room.listing?.maxPlayers, room.listing?.open], [{ stake: 2 }, 2, true]);
  room.send('ann', 'close');
  assert(room.quickJoin('bob', { stake: 2 }) !== room.id);
});

test('a queue widens its gap, makes teams, and the match counts once through a crash', () => {
  const room = table();
  room.award('dee', { add: { skill: 1_500 } });
  const players = ['ann', 'bob', 'cy', 'dee'];
  for (const player of players) room.queue(player, 'pairs');
  room.advance(2_000);
  assert.equal(room.matches, []);
  room.advance(4_000);
  const [{ teams }] = room.matches;
  for (const player of players) room.join(player);
  room.send('ann', 'win');
  room.crash();
  room.advance(60_000);
  const { stats, data } = room.profile('ann');
  assert.equal([stats.wins, stats.stake, data.last], [1, 1, 'pairs']);
  const loser = teams!.find((team) => !team.includes('ann'))!.find((player) => player !== 'dee')!;
  assert(stats.skill! > 1_000 && room.profile(loser).stats.skill! < 1_000);
});

test("the game's rule keeps players apart, and backfill replaces one who never comes", () => {
  const room = table();
  room.setClaims('ann', { avoids: 'bob' });
  for (const player of ['ann', 'bob']) room.queue(player, 'duel');
  assert.equal(room.matches, []);
  room.queue('cy', 'duel');
  const [here] = room.matches[0].players.filter((player) => player !== 'cy');
  room.join(here);
  room.advance(35_000);
  assert.equal(room.state.log, ['missed cy']);
  assert.equal([room.matches[1].room, room.matches[1].players], [room.id, [here === 'ann' ? 'bob' : 'ann']]);
});

test('signals and players go to other games', () => {
  const room = table();
  room.create();
  room.join('ann');
  room.signal('probe/hall', 7);
  room.send('ann', 'wave');
  room.send('ann', 'go');
  assert.equal([room.state.log, room.signals], [[['probe/hall', 7]], [{ to: 'probe/hall', data: { id: 'ann' } }]]);
  assert.equal([room.closed('ann'), room.carried('ann')], ['probe/hall', { stake: 1 }]);
});

test('fetch is answered by the test', () => {
  const room = table();
  mockFetch('https://bank.example/pay', { body: { paid: true } });
  room.create();
  room.join('ann');
  room.send('ann', 'pay');
  assert.equal(room.state.log, [{ paid: true }]);
  assert.equal(fetched(), [{ url: 'https://bank.example/pay', method: 'POST', headers: {}, body: 'ann' }]);
});

test('a room can come from any file', () => {
  const room = new TestRoom('rooms/probe.ts');
  room.join('ann');
  assert.equal(room.call({ type: 'add', n: 2 }), 2);
});
