import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until.js';
import { PROBE, api, ask, askAt, asPlayer, enqueue, play, relayClient, scrape, start } from './support.js';

const namesIn = (path) =>
  readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8').match(/\b(tickshard|process)_[a-z_]+\b/g) ?? [];

/** Gives the metrics of a server with a match, a waiting player, a party, a listed room, a ranked player and a ban. */
async function checkQueuesAndPlayers(t) {
  const server = await start(t, 'tickshard');
  const matched = [enqueue(t, server, 'ann'), enqueue(t, server, 'bob')];
  await until(() => matched.every(({ ending }) => ending === '1000 matched'));
  const waiter = enqueue(t, server, 'cat');
  await askAt(server.url, 'POST /api/parties', asPlayer('dan'));
  await askAt(server.url, 'POST /api/games/cards/rooms', asPlayer('dan'));
  await api(server, 'PATCH /api/players/ann', { add: { wins: 1 } });
  await api(server, 'PUT /api/bans/eve');
  await until(async () => waiter.frames.length > 0 && (await api(server, 'GET /api/leaderboards/wins')).total === 1);

  const sum = await scrape(server);
  for (const [value, ...series] of [
    [1, 'tickshard_waiting_players', 'queue="ranked"'],
    [1, 'tickshard_matches_total'],
    [2, 'tickshard_matched_players_total'],
    [1, 'tickshard_parties'],
    [1, 'tickshard_findable_rooms', 'game="cards"'],
    [1, 'tickshard_ranked_players', 'stat="wins"'],
    [1, 'tickshard_bans'],
  ]) {
    assert.equal(sum(...series), value, series.join(' '));
  }
  assert.ok(sum('tickshard_profiles') > 0);
  return api(server, 'GET /metrics');
}

test('metrics count what happened, and are the ones that the docs and rules name', async (t) => {
  const server = await start(t, PROBE);
  const [ann] = [await play(t, server, 'probe/a', 'ann'), await play(t, server, 'probe/b', 'bob')];
  await play(t, server, 'probe/b', 'bob');
  await ann.send({ type: 'run', running: true, whileEmpty: false });
  for (const command of [{ type: 'add', n: -1 }, { type: 'add', n: -2 }, { type: 'what' }, { type: 'panic' }]) {
    await assert.rejects(ann.send(command));
  }
  const [host, guest] = [relayClient(t, server), relayClient(t, server)];
  await guest.join({ name: 'Guest', code: (await host.join({ name: 'Host' })).code });
  await new Promise((resolve) => guest.on('data', resolve) && host.send('x'.repeat(5000)));
  await until(() => ann.state.ticks >= 5);

  const sum = await scrape(server);
  for (const [value, ...series] of [
    [2, 'tickshard_core_up'],
    [1, 'tickshard_store_healthy'],
    [1, 'tickshard_rooms', 'game="probe"', 'status="ticking"'],
    [1, 'tickshard_rooms', 'status="awake"'],
    [2, 'tickshard_connections'],
    [1, 'tickshard_commands_total'],
    [2, 'tickshard_refusals_total', 'cause="game"'],
    [1, 'tickshard_refusals_total', 'cause="invalid"'],
    [1, 'tickshard_refusals_total', 'cause="fault"'],
    [1, 'tickshard_faults_total'],
    [1, 'tickshard_closes_total', 'code="4000"'],
    [1, 'tickshard_relay_rooms'],
    [2, 'tickshard_relay_connections'],
  ]) {
    assert.equal(sum(...series), value, series.join(' '));
  }
  assert.ok(sum('tickshard_tick_seconds_count') > 0 && sum('tickshard_tick_seconds_sum') > 0);
  assert.equal(sum('tickshard_tick_lateness_seconds_count'), sum('tickshard_tick_seconds_count'));
  assert.ok(sum('tickshard_save_seconds_count') >= 3 && sum('tickshard_saved_bytes_total') > 0);
  assert.ok(['in', 'out'].every((way) => sum('tickshard_relay_bytes_total', `direction="${way}"`) > 5000));
  assert.ok(sum('process_open_fds') > sum('tickshard_sockets') && sum('process_resident_memory_bytes') > 1e6);

  const text = (await api(server, 'GET /metrics')) + (await checkQueuesAndPlayers(t));
  assert.doesNotMatch(text, /negative|party|"ann"/, "no label holds a player's or a game's own text");
  const served = [...text.matchAll(/^# TYPE (\w+)/gm)].map((match) => match[1]);
  const documented = namesIn('docs/metrics.md');
  const named = [...documented, ...namesIn('config/alerts.yml'), ...namesIn('docs/admin.md')];
  assert.deepEqual(named.filter((name) => !new RegExp(`^(# TYPE )?${name}[ {]`, 'm').test(text)), [], 'not served');
  assert.deepEqual(served.filter((name) => !documented.includes(name)), [], 'not documented');

  const status = await api(server, 'GET /api/status');
  assert.equal(status.cores[0].connections + status.cores[1].connections, 4);
  assert.deepEqual([status.faults[0].room, status.faults[0].hook], ['probe/a', 'command']);
  await until(async () => (await api(server, 'GET /api/status')).cores.some((core) => core.tickMs?.p99 > 0));
});

test('a pause shows as lateness', async (t) => {
  const server = await start(t, PROBE);
  const ann = await play(t, server, 'probe/a', 'ann');
  await ann.send({ type: 'run', running: true, whileEmpty: false });
  process.kill(server.pid, 'SIGSTOP');
  await sleep(500);
  process.kill(server.pid, 'SIGCONT');
  await until(async () => {
    const sum = await scrape(server);
    return sum('tickshard_tick_lateness_seconds_count') > sum('tickshard_tick_lateness_seconds_bucket', 'le="0.25"');
  });
});

test('a stuck core keeps nothing else from being answered, and its room can then be deleted', async (t) => {
  const server = await start(t, PROBE, '[limits]\nstuck_after_ms = 15000');
  const room = '/api/rooms/probe/a';
  const ann = await play(t, server, 'probe/a', 'ann');
  const { core } = await api(server, `GET ${room}`);
  await ann.send({ type: 'later', name: 'hang', ms: 500 });
  await until(async () => (await ask(server, `GET ${room}`)).body.error === `core ${core} does not answer`);

  const crowd = Array.from({ length: 30 }, () => scrape(server));
  const [status, list, sum] = await Promise.all([api(server, 'GET /api/status'), api(server, 'GET /api/rooms'), ...crowd]);
  assert.deepEqual([core, 1 - core].map((index) => sum('tickshard_core_up', `core="${index}"`)), [0, 1]);
  assert.deepEqual([status.cores[core], status.cores[1 - core].rooms], [null, 0]);
  assert.deepEqual([list.total, list.complete], [1, false]);

  await until(() => !existsSync(`/proc/${server.pid}`));
  await server.start();
  assert.equal((await scrape(server))('tickshard_rooms_set_aside'), 1);
  assert.equal((await api(server, `GET ${room}`)).status, 'set aside');
  assert.equal((await ask(server, `POST ${room}/kick?player=ann`)).status, 503);
  await api(server, `DELETE ${room}`);
  await server.restart('SIGTERM');
  assert.deepEqual((await play(t, server, 'probe/a', 'ann')).state.log, ['join:ann']);
});
