import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Client } from '../rooms/client.mjs';
import { Context, GAME, assert, eq, freshCode, has, range } from '../relay/harness.mjs';
import { BINARIES } from '../support/server.js';
import { until } from '../support/until.js';
import { startCluster, writeConfig } from './cluster.js';

const ofRelay = (name) => fileURLToPath(new URL(`../relay/${name}`, import.meta.url));

/** Clients of these nodes. Each connects to the next in turn. */
function clientsOf(t, nodes) {
  const context = new Context(...nodes.map((node) => `ws://127.0.0.1:${node.port}`));
  t.after(() => context.clients.forEach((client) => client.drop()));
  return context;
}

/**
 * The node that has a lobby. That need not be its maker's node: a node begins to serve its slots a moment after the
 * database shows them as its own, and until then it makes its lobbies on the other nodes.
 */
async function ownerOf(cluster, { room_id }) {
  const [address] = await cluster.sql(`SELECT address FROM tickshard.records JOIN tickshard.slots USING (slot)
    JOIN tickshard.nodes ON id = node WHERE encode(name, 'hex') = '${room_id.replaceAll('-', '')}'`);
  return cluster.nodes.find((node) => node.link === address);
}

const startOpen = (t, toml = '') =>
  startCluster(t, 'tickshard', {
    args: writeConfig(t, `[relay]\nopen = true\n[relay.budgets]\njoins = 1000\n${toml}`),
  });

test('every relay scenario passes with its clients spread over three nodes', async (t) => {
  const toml = execFileSync(join(BINARIES, 'tickshard'), ['import-config', ofRelay('reference.json')], { stdio: 'pipe' });
  const { nodes } = await startCluster(t, 'tickshard', { args: writeConfig(t, toml) });
  const addresses = `${nodes.map((node) => `ws://127.0.0.1:${node.port}`)}`;
  const output = await new Promise((resolve) => {
    execFile(process.execPath, [ofRelay('run.mjs'), addresses], (_, out, err) => resolve(out + err));
  });
  assert.match(output.replace(/^ok .*\n/gm, ''), /^\d+ passed, 0 failed\n$/);
});

test('a connection follows its rooms from node to node, with pipelined messages in order', async (t) => {
  const clients = clientsOf(t, (await startOpen(t)).nodes);
  const hosts = [];
  while (hosts.length < 30) hosts.push((await clients.room([3], { room_code: freshCode() }))[0]);
  const rover = await clients.v3();
  // Far more than the links hold, so that bytes are on their way at every hop.
  const padding = 'x'.repeat(20_000);
  const visits = range(60).map((visit) => [visit, hosts[visit % hosts.length]]);
  for (const [visit, host] of visits) {
    rover.send('JoinRoom', rover.joinFields(host)).play({ visit, padding }).send('LeaveRoom');
  }
  for (const [visit, host] of visits) {
    await rover.expect('RoomJoined', { room_id: host.room.room_id });
    await rover.expect('RoomLeft');
    has(await host.take('GameData'), { data: { visit, padding } });
  }
  await rover.quiet();
});

/** For each node, a player who is connected to it and has made a lobby on it. */
async function hostsOn(t, cluster) {
  const hosts = [];
  for (const node of cluster.nodes) {
    const clients = clientsOf(t, [node]);
    const host = await until(async () => {
      const [maker] = await clients.room([3]);
      return (await ownerOf(cluster, maker.room)) === node && maker;
    });
    hosts.push(host);
  }
  return hosts;
}

test('a client that is not reading changes rooms at once, whichever nodes they are on', async (t) => {
  const cluster = await startOpen(t);
  const [home, second, third] = await hostsOn(t, cluster);
  const rover = await clientsOf(t, cluster.nodes).v3();
  rover.name = 'rover';
  await rover.join([home]);
  for (const [from, to] of [
    [home, second],
    [second, third],
    [third, home],
  ]) {
    await clientsOf(t, []).changeRoomStalled(rover, from, to);
  }
});

test('a client is warned when the node that only forwards it stops', async (t) => {
  const cluster = await startOpen(t);
  const [, host] = await hostsOn(t, cluster);
  const guest = await clientsOf(t, cluster.nodes).v3();
  guest.name = 'guest';
  await guest.join([host]);
  await cluster.nodes[0].stop('SIGTERM');
  await guest.expect('GoingAway');
  await guest.closed(4000, 'server_shutdown');
});

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`a party outlives ${signal} of its node`, async (t) => {
    const cluster = await startOpen(t);
    const party = await clientsOf(t, cluster.nodes).room([3, 3, 2]);
    const [a, b] = party;
    const victim = await ownerOf(cluster, a.room);
    await victim.stop(signal);
    if (signal === 'SIGTERM') for (const member of [a, b]) await member.take('GoingAway');
    const forwarded = party.filter((_, i) => cluster.nodes[i] !== victim);
    for (const member of forwarded) await member.closed(4000, 'server_shutdown');

    const others = cluster.nodes.filter((node) => node !== victim);
    const clients = clientsOf(t, others);
    const [backA, backB] = [await clients.v3(), await clients.v3()];
    // The first of these waits for the slot to have an owner.
    await backA.send('Reconnect', a.claim).send('Ping').take('Reconnected', 30_000);
    await backA.take('Pong');
    has(await backB.reconnect(b), { room_code: a.room.room_code });
    backA.play('still here');
    has(await backB.take('GameData'), { data: 'still here', epoch: 2 });
  });
}

test('the seats of players behind a frozen node are free for them to come back', async (t) => {
  const cluster = await startOpen(t, '[relay.timing]\nprobe_interval_ms = 0');
  const party = await clientsOf(t, cluster.nodes).room([3, 3, 3]);
  const owner = cluster.nodes.indexOf(await ownerOf(cluster, party[0].room));
  const [frozen, third] = [(owner + 1) % 3, (owner + 2) % 3];
  process.kill(cluster.nodes[frozen].pid, 'SIGSTOP');
  has(await party[owner].take('PlayerLeft', 20_000), { player_id: party[frozen].id });
  await (await clientsOf(t, [cluster.nodes[third]]).v3()).reconnect(party[frozen]);
});

test('a lobby starts a match on any node', async (t) => {
  const cluster = await startOpen(t, `[relay.games.${GAME.relay}]\nstarts = "arena"`);
  const clients = clientsOf(t, cluster.nodes);
  const routes = new Set();
  for (let round = 0; routes.size < 2; round++) {
    const members = await clients.room([3, 3, 2]);
    await clients.start(members);
    for (const [i, { starting }] of members.entries()) {
      const { path, token, player_id } = starting.match;
      const player = new Client(`ws://127.0.0.1:${cluster.nodes[i].port}${path}?v=5&token=${token}`, player_id, {});
      t.after(() => player.drop());
      eq((await player.frame('welcome', 0)).you, player_id);
    }
    const owner = await cluster.ownerOf(members[0].starting.match.path.split('/').pop());
    if (owner !== cluster.nodes[0]) routes.add(owner);
    assert.ok(round < 60, 'no match was placed on another node');
  }
});
