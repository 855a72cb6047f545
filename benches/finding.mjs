// Quick joins, queues, lists and ranks, each at a tenth of its size and in full, and what they do to ticking neighbours.
//   cargo build --release --example finding && TICKSHARD_BIN=target/release node benches/finding.mjs [SHARE...]
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../tests/support/until.js';
import { multiplyRecords } from './finding-records.mjs';
import { ask, enqueue, request } from './finding-sockets.mjs';
import { cpuMs, inParallel, join, range, rssMb, spread, withServer } from './support.mjs';

const SHARES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [0.1, 1];
const SECONDS = 4;
const NEIGHBOURS = 20;
/** Ratings lie this far apart, so that those who wait never suit each other. */
const RATING_STEP = 10;
/** How many ratings one command gives. */
const AWARDS = 200;
const ASKS_PER_S = 50;

const withGames = (measure) => withServer('examples/finding', measure);
const figure = (number) => Math.round(number).toLocaleString('en');

/** How many ticks have begun within each bound of their time, by the server's own histogram. */
async function tickCounts(server) {
  const metrics = await (await fetch(`http://${server.admin}/metrics`)).text();
  const counts = new Map();
  for (const [, bound, count] of metrics.matchAll(/^tickshard_tick_lateness_seconds_bucket.*le="(.+?)".* (\d+)$/gm)) {
    const ms = bound === '+Inf' ? Infinity : bound * 1000;
    counts.set(ms, (counts.get(ms) ?? 0) + Number(count));
  }
  return counts;
}

/** Joins rooms that tick on every core, at times that are spread over a tick. */
async function addNeighbours(server) {
  for (const i of range(NEIGHBOURS)) {
    await join(server, `neighbour/${i}`);
    await sleep(2);
  }
}

/** Prints the line that `work` gives, with the server's load and how late its ticks were meanwhile. Gives both its times. */
async function report(server, title, work) {
  const [before, cpuBefore, startMs] = [await tickCounts(server), cpuMs(server.pid), performance.now()];
  const line = await work();
  const [usedMs, tookMs] = [cpuMs(server.pid) - cpuBefore, performance.now() - startMs];
  const ticks = [...(await tickCounts(server))].map(([ms, total]) => [ms, total - before.get(ms)]);
  const within = (share) => ticks.find(([, some]) => some >= share * ticks.at(-1)[1])[0];
  console.log(`${title}: ${line}`);
  console.log(`  server: ${figure((usedMs / tookMs) * 100)}% of a core, ${rssMb(server.pid)} MB`);
  console.log(`  ${figure(ticks.at(-1)[1])} ticks, late by at most: p50 ${within(0.5)}, p99 ${within(0.99)}, all ${within(1)} ms`);
  return { usedMs, tookMs };
}

/** Starts `job` on a schedule that ignores the server's pace. Each time counts from when the schedule let it begin. */
function timeEach(server, title, perSecond, job) {
  const count = Math.ceil(perSecond * SECONDS);
  const work = async () => {
    const [jobs, failures, startMs] = [[], [], performance.now()];
    for (; jobs.length < count; await sleep(1)) {
      const [nowMs, due] = [performance.now(), ((performance.now() - startMs) * perSecond) / 1000];
      while (jobs.length < Math.min(count, due)) {
        // A timer's millisecond is not the server's, but any longer delay may be, since the two share their CPUs.
        const fromMs = Math.min(nowMs, startMs + (jobs.length * 1000) / perSecond + 2);
        const done = job(jobs.length).catch((error) => failures.push(error));
        jobs.push(done.then(() => performance.now() - fromMs));
      }
    }
    const times = await Promise.all(jobs);
    const line = `${spread(times)}; ${figure((count * 1000) / (performance.now() - startMs))} done a second`;
    if (failures.length === 0) return line;
    process.exitCode = 1;
    return `${line}; ${figure(failures.length)} FAILED, the first with: ${failures[0].message}`;
  };
  return report(server, title, work);
}

async function quickJoins(server, perSecond) {
  await addNeighbours(server);
  const idle = await report(server, 'nothing but the neighbours', () => sleep(1000, 'idle'));
  const requests = range(Math.ceil(perSecond * SECONDS)).map((i) => request('POST', '/api/games/table/quick-join', `p${i}`));
  const rooms = new Set();
  const quickJoin = async (i) => rooms.add((await ask(server, requests[i])).room);
  const { usedMs, tookMs } = await timeEach(server, `${figure(perSecond)} quick joins a second`, perSecond, quickJoin);
  const eachUs = ((usedMs - (idle.usedMs * tookMs) / idle.tookMs) * 1000) / requests.length;
  console.log(`  ${figure(requests.length)} seats in ${figure(rooms.size)} rooms, for ${figure(eachUs)} µs of the server's CPU each`);
}

/** Resolves once the leaderboard has them all. */
async function rate(server, ratings) {
  const room = await join(server, 'ladder/ratings');
  const board = request('GET', '/api/leaderboards/rating', 'ann');
  room.socket.on('frame:reject', ({ reason }) => assert.fail(reason));
  for (let from = 0; from < ratings.length; from += AWARDS) {
    await room.request('cmd', Object.fromEntries(ratings.slice(from, from + AWARDS)));
    await until(async () => (await ask(server, board)).total === Math.min(from + AWARDS, ratings.length));
  }
}

async function matches(server, tickets) {
  // Each arrival suits one ticket. As many more wait at first, so that there are never fewer than `tickets`.
  const perSecond = Math.min(50, tickets / SECONDS);
  const arrivals = Math.ceil(perSecond * SECONDS);
  const waiting = range(tickets + arrivals).map((i) => [`waiter-${i}`, i * RATING_STEP]);
  const partner = (i) => Math.floor((i * waiting.length) / arrivals);
  await rate(server, [...waiting, ...range(arrivals).map((i) => [`arrival-${i}`, waiting[partner(i)][1]])]);
  await addNeighbours(server);
  const visits = [];
  await report(server, `${figure(waiting.length)} rated players queue`, async () => {
    await inParallel(waiting.length, 50, (i) => (visits[i] = enqueue(server, waiting[i][0])).waiting);
    return 'all wait';
  });
  const arrive = (i) => Promise.all([enqueue(server, `arrival-${i}`).matched, visits[partner(i)].matched]);
  await timeEach(server, `from connecting until both have the match, among ${figure(tickets)} tickets`, perSecond, arrive);
  visits.forEach(({ socket }) => socket.destroy());
}

/** The directory and the leaderboard are restored from a backup, since filling them through the API takes minutes. */
async function listsAndRanks(server, rooms, players) {
  await ask(server, request('POST', '/api/games/table/rooms', 'ann'));
  await rate(server, [['ann', 1]]);
  // Only the oldest room has the rare map, so a search for it looks at every other first.
  const listing = (entry, i) => {
    const info = { map: i === 0 ? 'rare' : `map-${i % 10}`, host: `Player ${i}` };
    return [`table/${randomUUID()}`, { ...entry, number: i + 1, code: `${i}`.padStart(6, '0'), listing: { ...entry.listing, info } }];
  };
  const score = (entry, i) => [`rating/player-${i}`, { ...entry, value: (i * 7919) % 100_003, name: `Player ${i}` }];
  await multiplyRecords(server, { 'table/': [rooms, listing], 'rating/': [players, score] });
  await addNeighbours(server);

  const list = (query) => request('GET', `/api/games/table/rooms?${query}`, 'ann');
  const rank = (i) => request('GET', `/api/leaderboards/rating?offset=${(i * 104_729) % players}`, `player-${(i * 7907) % players}`);
  await report(server, `loading ${figure(rooms)} rooms and ${figure(players)} scores`, async () => {
    const startMs = performance.now();
    // A question that comes during a long load gets 503.
    const [, { total }] = await Promise.all([list(''), rank(0)].map((bytes) => until(() => ask(server, bytes).catch(() => false))));
    assert.equal(total, players);
    return `${figure(performance.now() - startMs)} ms`;
  });

  const page = (query, length) => {
    const bytes = list(query);
    return async () => assert.equal((await ask(server, bytes)).rooms.length, length);
  };
  await timeEach(server, `a page of 50 among ${figure(rooms)} rooms`, ASKS_PER_S, page('', 50));
  await timeEach(server, '  with a filter that no room of the page passes', ASKS_PER_S, page('info.map=none', 0));
  await report(server, '  every page, until a rare filter has found its one room', async () => {
    const startMs = performance.now();
    let [pages, found] = [0, { rooms: [], next: rooms + 1 }];
    for (; found.rooms.length === 0; pages++) found = await ask(server, list(`info.map=rare&after=${found.next}`));
    return `${pages} pages in ${figure(performance.now() - startMs)} ms`;
  });
  const ranks = range(ASKS_PER_S * SECONDS).map(rank);
  const ownRank = async (i) => assert.ok((await ask(server, ranks[i])).you.rank >= 1);
  await timeEach(server, `a rank, and 20 entries, among ${figure(players)} players`, ASKS_PER_S, ownRank);
}

for (const share of SHARES) {
  const size = (full) => Math.ceil(full * share);
  console.log(`\n=== ${share} of the full size`);
  await withGames((server) => quickJoins(server, size(5000)));
  await withGames((server) => matches(server, size(10_000)));
  await withGames((server) => listsAndRanks(server, size(100_000), size(1_000_000)));
}
