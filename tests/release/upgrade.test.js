// Deploys of this version over the released one. `scripts/test-upgrade` builds that, and names its folder in RELEASED_BIN.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { startBalancer, startCluster, writeConfig } from '../cluster/cluster.js';
import { startLoad } from '../crash/load.js';
import { join } from '../crash/probe.js';
import { Context, GAME } from '../relay/harness.mjs';
import { Client } from '../rooms/client.mjs';
import { add, each, moveTo, range, secret } from '../rooms/harness.mjs';
import { SECRET } from '../rooms/server.mjs';
import { startProxy } from '../support/proxy.js';
import { BINARIES, startServer } from '../support/server.js';
import { until } from '../support/until.js';

const PROBE = 'examples/probe';
const LOAD = { rooms: 12, seats: 2, ticking: 6 };
const released = (program) => resolve(process.env.RELEASED_BIN ?? assert.fail('run scripts/test-upgrade'), program);

/** Stops the server as a deploy does, and starts this version in its place. */
async function upgrade(server, program) {
  assert.equal(await server.stop('SIGTERM'), 0, server.log);
  server.binary = resolve(BINARIES, program);
  await server.start();
}

/** A released node, and then one of this version. */
async function startMixed(t, program, args) {
  const cluster = await startCluster(t, released(program), { size: 2, args });
  await upgrade(cluster.nodes[1], program);
  await cluster.settled();
  return cluster;
}

test('a single server is upgraded under load, and then killed', async (t) => {
  const server = await startServer(t, released(PROBE), { env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const load = await startLoad(t, (await startProxy(t, server)).url, LOAD);
  await upgrade(server, PROBE);
  await load.flows();
  await server.restart('SIGKILL');
  await load.audit();
});

test('a cluster is upgraded node by node under load, after one node has gone forth and back', async (t) => {
  const cluster = await startCluster(t, released(PROBE));
  const load = await startLoad(t, (await startBalancer(t, cluster)).url, LOAD);
  const resumes = () => cluster.settled().then(load.flows);
  const [first] = cluster.nodes;
  await upgrade(first, PROBE);
  await resumes();
  // The released nodes must read all that this version has saved, even if it had no time to tidy up.
  first.binary = released(PROBE);
  await first.restart('SIGKILL');
  await resumes();
  const hasDeltas = async () => (await cluster.sql('SELECT 1 FROM tickshard.room_deltas LIMIT 1')).length > 0;
  for (const node of cluster.nodes) {
    assert.equal(await hasDeltas(), false, 'a released node cannot read them');
    await upgrade(node, PROBE);
    await resumes();
  }
  await until(hasDeltas);
  // From here on a released node would load stale rooms, so it must not start.
  first.binary = released(PROBE);
  await assert.rejects(first.restart('SIGKILL'), /schema 2, from a later release/);
  first.binary = resolve(BINARIES, PROBE);
  await first.start();
  await resumes();
  await load.audit();
});

test('players are handed over between versions, both ways, through either node', async (t) => {
  const cluster = await startMixed(t, PROBE);
  await each(range(40), async (room) => (await join(t, cluster.nodes[0], `r${room}`, 'keeper')).does(add(1)));
  const rooms = await each(cluster.nodes, cluster.roomsOf);
  for (const [entry, node] of cluster.nodes.entries()) {
    for (const from of [0, 1]) {
      const [player, here, there] = [`via-${entry}-from-${from}`, rooms[from].pop(), rooms[1 - from].pop()];
      const leaver = await join(t, node, here, player);
      await leaver.does(secret('luggage'));
      leaver.send(moveTo({ id: there }));
      await leaver.closed(4004, there);
      const { view } = await join(t, node, there, player);
      assert.deepEqual([view.secret, view.log.filter((line) => line === `arrive:${player}`).length], ['luggage', 1]);
    }
  }
});

test('a lobby on either version starts a match on the other', async (t) => {
  const config = `[relay]\nopen = true\nbudgets.joins = 1000\n[relay.games.${GAME.relay}]\nstarts = "arena"`;
  const cluster = await startMixed(t, 'tickshard', writeConfig(t, config));
  const addresses = cluster.nodes.map((node) => `ws://127.0.0.1:${node.port}`);
  const routes = new Set();
  for (let round = 0; !(routes.has('0 to 1') && routes.has('1 to 0')); round++) {
    assert.ok(round < 60, `only these lobbies and matches were tried: ${[...routes]}`);
    const clients = new Context(addresses[round % 2], addresses[1 - (round % 2)]);
    t.after(() => clients.clients.forEach((client) => client.drop()));
    const members = await clients.room([3, 3]);
    await clients.start(members);
    for (const [seat, { starting }] of members.entries()) {
      const { path, token, player_id } = starting.match;
      const player = new Client(`${addresses[seat]}${path}?v=5&token=${token}`, player_id, {});
      assert.equal((await player.frame('welcome', 0)).you, player_id);
      player.drop();
    }
    const [lobby] = await cluster.sql(`SELECT address FROM tickshard.records JOIN tickshard.slots USING (slot)
      JOIN tickshard.nodes ON id = node WHERE encode(name, 'hex') = '${members[0].room.room_id.replaceAll('-', '')}'`);
    const match = await cluster.ownerOf(members[0].starting.match.path.split('/').pop());
    routes.add(`${cluster.nodes.findIndex(({ link }) => link === lobby)} to ${cluster.nodes.indexOf(match)}`);
  }
});
