// The real client plays on through a load balancer while nodes and databases fail.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLoad } from '../crash/load.js';
import { join } from '../crash/probe.js';
import { add } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { readiness, startBalancer, startCluster, startForwarder } from './cluster.js';
import { startPostgres, urlOf } from './postgres.js';

const PROBE = 'examples/probe';

/** Keeps commands going in rooms of both modes on every node. */
const play = async (t, cluster) => startLoad(t, (await startBalancer(t, cluster)).url, { rooms: 18, seats: 2, ticking: 6 });

/** A player who is connected straight to `node`, in a room of that node whose count is 1. */
async function seatOn(t, cluster, node) {
  for (let attempt = 0; ; attempt++) {
    const room = `direct-${node.port}-${attempt}`;
    const player = await join(t, node, room, 'ann');
    await player.does(add(1));
    if ((await cluster.roomsOf(node)).includes(room)) return { room, player };
  }
}

test('kill -9 of a node whose data directory is then removed', async (t) => {
  const cluster = await startCluster(t, PROBE);
  const load = await play(t, cluster);
  const [victim, ...others] = cluster.nodes;
  await victim.stop('SIGKILL');
  rmSync(joinPath(victim.directory, 'data'), { recursive: true, force: true });
  await cluster.settled(others);
  await load.flows();
  await victim.start();
  await cluster.settled();
  await load.audit();
});

test('a node that is frozen past its lease confirms nothing when it wakes', async (t) => {
  const cluster = await startCluster(t, PROBE);
  const [victim, ...others] = cluster.nodes;
  const { room, player } = await seatOn(t, cluster, victim);
  const forwarded = await join(t, others[0], room, 'bob');
  const load = await play(t, cluster);
  process.kill(victim.pid, 'SIGSTOP');
  player.send(add(100));
  await cluster.settled(others);
  await forwarded.closed(1012, 'restarting');
  await (await join(t, others[0], room, 'bob')).does(add(10));

  process.kill(victim.pid, 'SIGCONT');
  await player.closed();
  assert.deepEqual([player.view.count, player.all('ack').length], [1, 1]);
  await cluster.settled();
  assert.equal((await join(t, victim, room, 'cy')).view.count, 11);
  await load.audit();
});

test('a node that is cut off from the database lets go, and comes back by itself', async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  const others = [...cluster.nodes];
  const cable = await startForwarder(t, () => cluster.postgres.port);
  const victim = await cluster.add(urlOf([cable.port]));
  await cluster.settled();
  const { room, player } = await seatOn(t, cluster, victim);
  const load = await play(t, cluster);
  cable.hold(true);
  player.send(add(100));
  await cluster.settled(others);
  await player.closed();
  assert.deepEqual([player.view.count, player.all('ack').length], [1, 1]);
  await until(async () => (await readiness(victim)) === 503);
  await (await join(t, others[0], room, 'bob')).does(add(10));
  await load.flows();

  // Its old saves reach the database now.
  cable.hold(false);
  await cluster.settled();
  assert.equal((await join(t, victim, room, 'cy')).view.count, 11);
  await load.audit();
});

test('a synchronous standby is promoted', async (t) => {
  const primary = await startPostgres(t, { settings: ['--synchronous-standby-names=*'] });
  const standby = await startPostgres(t, { primary });
  const cluster = await startCluster(t, PROBE, { postgres: primary, url: urlOf([primary.port, standby.port]) });
  const { player } = await seatOn(t, cluster, cluster.nodes[0]);
  const load = await play(t, cluster);

  // The primary takes saves that the standby does not get, and then dies.
  await standby.crash();
  player.send(add(100));
  await until(async () => (await primary.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")).length);
  await sleep(1000);
  assert.equal(player.all('ack').length, 1);
  await primary.crash();
  await standby.start();
  await standby.sql('SELECT pg_promote()');

  cluster.postgres = standby;
  await cluster.settled();
  await load.audit();
});

test('play resumes by itself when the database comes back after every lease has ended', async (t) => {
  const cluster = await startCluster(t, PROBE);
  const load = await play(t, cluster);
  await cluster.postgres.crash();
  await until(async () => (await Promise.all(cluster.nodes.map(readiness))).every((status) => status === 503));
  await cluster.postgres.start();
  await cluster.settled();
  await load.audit();
});

test('a rolling restart loses nothing, not even a tick', async (t) => {
  const cluster = await startCluster(t, PROBE);
  const load = await play(t, cluster);
  for (const node of cluster.nodes) {
    const room = (await seatOn(t, cluster, node)).room;
    const racer = await join(t, node, room, 'bob');
    await racer.does({ type: 'run', running: true, whileEmpty: false });
    await racer.does(add(41));
    assert.equal(await node.stop('SIGTERM'), 0, node.log);
    await racer.closed(1012, 'restarting');
    const back = await join(t, cluster.nodes.find((other) => other !== node), room, 'cy');
    assert.ok(back.view.count === 42 && back.tick >= racer.tick, `${back.view.count} at tick ${back.tick}`);
    await load.flows();
    await node.start();
    await cluster.settled();
  }
  await load.audit();
});
