// What must hold on one server and on a cluster alike. Each takes a test and a site.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { until } from '../support/until.js';
import { TABLES, outcome, player, players, range } from './support.js';

async function quickJoinsFillRooms(t, site) {
  const crowd = range(200).map((i) => player(t, site, `crowd-${i}`));
  const options = { test: 'crowd' };
  const seats = await Promise.all(crowd.map((one) => one.get('POST', `${TABLES}/quick-join`, { options })));
  const rooms = [...new Set(seats.map(({ room }) => room))];
  const sizes = rooms.map((room) => seats.filter((seat) => seat.room === room).length);
  assert.deepEqual(sizes, Array(100).fill(2));
  assert.equal(new Set(seats.map(({ code }) => code)).size, 100);

  const visits = await Promise.all(crowd.map((one, i) => one.visit(`tic-tac-toe/${seats[i].room}`)));
  assert.deepEqual(visits, Array(200).fill('welcome'));
  const list = (filter) => crowd[0].get('GET', `${TABLES}/rooms?options.test=crowd&limit=100${filter}`);
  await until(async () => (await list('')).rooms.every((room) => room.players === 2));
  assert.deepEqual((await list('')).rooms.map(({ room }) => room).sort(), rooms.sort());
  assert.deepEqual((await list('&open=true')).rooms, []);
}

async function seatsCodesAndPartiesSurvive(t, site) {
  const [ann, bob, cat, dan, eve] = players(t, site, ['ann', 'bob', 'cat', 'dan', 'eve']);
  const options = { test: 'crash' };
  const [half, full, party] = await Promise.all([
    ann.get('POST', `${TABLES}/quick-join`, { options }),
    bob.get('POST', `${TABLES}/rooms`, { private: true }),
    ann.get('POST', 'parties'),
  ]);
  await Promise.all([
    cat.get('POST', `${TABLES}/join-code`, { code: full.code }),
    bob.get('POST', 'parties/join', { code: party.code }),
  ]);
  await site.crash();

  assert.equal(outcome(await eve.ask('POST', `${TABLES}/join-code`, { code: full.code })), '409 room_full');
  assert.equal(await eve.visit(`tic-tac-toe/${full.room}`), '4001 room_full');
  assert.deepEqual(await cat.get('POST', `${TABLES}/join-code`, { code: full.code }), full);
  assert.deepEqual(await dan.get('POST', `${TABLES}/quick-join`, { options }), half);
  assert.equal(await eve.visit(`tic-tac-toe/${half.room}`), '4001 room_full');
  for (const [one, { room }] of [[ann, half], [dan, half], [bob, full], [cat, full]]) {
    assert.equal(await one.visit(`tic-tac-toe/${room}`), 'welcome');
  }
  const { members } = await cat.get('POST', 'parties/join', { code: party.code });
  assert.deepEqual(members.map(({ id }) => id), ['ann', 'bob', 'cat']);
  assert.deepEqual(await bob.get('GET', 'parties/mine'), { code: party.code, members });
}

async function clientsQueueAgain(t, site) {
  const told = new Set();
  const queue = (side, pair) => {
    const onWaiting = () => told.add(pair);
    return player(t, site, `${side}-${pair}`).queue({ options: { test: 'deploy', pair }, onWaiting });
  };
  const early = range(5).map((pair) => queue('early', pair));
  await until(() => told.size === 5);
  await site.deploy();
  const rooms = await Promise.all([...early, ...range(5).map((pair) => queue('late', pair))]);
  for (const [i, room] of rooms.entries()) {
    await until(() => room.state.running);
    assert.deepEqual(Object.keys(room.state.mines).sort(), [`early-${i % 5}`, `late-${i % 5}`]);
  }
}

async function ratingsChangeOnce(t, site) {
  async function begin(pair) {
    const [winner, loser] = players(t, site, [`winner-${pair}`, `loser-${pair}`]);
    const [, room] = await Promise.all([winner, loser].map((one) => one.queue({ options: { test: 'rating', pair } })));
    await until(() => room.state.running);
    const stats = () => Promise.all([winner, loser].map(async (one) => (await one.client.profile()).stats));
    const rated = () => until(async () => (await stats()).every(({ rating }) => rating));
    // A crash may lose a leave. If it has not, this makes and ends a friendly match, which changes no rating.
    const giveUpAgain = async () => (await loser.client.join('ranked', room.roomId)).leave();
    return { stats, rated, giveUp: () => room.leave(), giveUpAgain };
  }
  const matches = await Promise.all(range(12).map(begin));
  // Each crash comes as the first of six matches has ended, so the others' awards are at any step of their way.
  for (const first of [0, 6]) {
    const leaving = matches.slice(first, first + 6).map((match) => match.giveUp());
    await Promise.race(leaving);
    await site.crash();
    await Promise.all(leaving);
  }
  await Promise.all(matches.map((match) => match.giveUpAgain().then(match.rated)));

  // A match that no crash has met shows what one change is.
  const calm = await begin('calm');
  await calm.giveUp();
  await calm.rated();
  await until(async () => (await calm.stats())[0].wins);
  const [won, lost] = await calm.stats();
  assert.ok(won.wins === 1 && won.rating > 1000 && lost.rating < 1000 && !lost.wins);
  const { client } = player(t, site, 'winner-calm');
  const board = async (stat) => (await client.leaderboard(stat, { limit: 100 })).entries.map(({ rank, value }) => [rank, value]);
  const expected = {
    profiles: Array(12).fill([won, lost]),
    wins: Array(13).fill([1, 1]),
    rating: [...Array(13).fill([1, won.rating]), ...Array(13).fill([14, lost.rating])],
  };
  const found = async () => ({
    profiles: await Promise.all(matches.map((match) => match.stats())),
    wins: await board('wins'),
    rating: await board('rating'),
  });
  // The assertion shows the difference, which a timeout would not.
  await until(async () => isDeepStrictEqual(await found(), expected)).catch(() => {});
  assert.deepEqual(await found(), expected);
  assert.deepEqual((await client.leaderboard('rating')).you, { rank: 1, value: won.rating });
}

/** They can share a site, in this order. */
export const SCENARIOS = {
  '200 quick joins at once make exactly 100 full rooms': quickJoinsFillRooms,
  'held seats, codes and parties survive kill -9': seatsCodesAndPartiesSurvive,
  'a ranked match changes ratings and leaderboards once, through kill -9': ratingsChangeOnce,
  'waiting clients queue again by themselves after a deploy': clientsQueueAgain,
};
