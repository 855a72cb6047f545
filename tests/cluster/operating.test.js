import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, join, startProbe } from '../crash/probe.js';
import { Client } from '../rooms/client.mjs';
import { add, each, later, moveTo, range, run, secret } from '../rooms/harness.mjs';
import { SECRET, signToken } from '../rooms/server.mjs';
import { until } from '../support/until.js';
import { startCluster, writeConfig } from './cluster.js';
import { PASSWORD, startPostgres, urlOf } from './postgres.js';

const PROBE = 'examples/probe';
const ANY_PORTS = ['--listen', '127.0.0.1:0', '--admin-listen', '127.0.0.1:0'];
const ROOMS = range(24).map((room) => `r${room}`);

function command(server, args, env = {}) {
  const options = { cwd: server.directory, env: { ...process.env, ...env }, timeout: 60_000, encoding: 'utf8' };
  const { status, stdout, stderr } = spawnSync(server.binary, args, options);
  assert.ok(!(stdout + stderr).includes(PASSWORD), stdout + stderr);
  return { status, output: stdout + stderr };
}

test('a new node takes its share and disturbs no other room, and operators see it', async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  const players = await each(ROOMS, (room) => join(t, cluster.nodes[0], room, 'ann'));
  const slots = () => cluster.sql('SELECT slot, fence FROM tickshard.slots');
  const before = new Set(await slots());
  const newcomer = await cluster.add();
  await cluster.settled();
  assert.equal((await slots()).filter((slot) => !before.has(slot)).length, Math.floor(4096 / 3));
  const moved = await cluster.roomsOf(newcomer);
  await each(players, (player, i) => (moved.includes(ROOMS[i]) ? player.closed(1012, 'restarting') : player.does(add(1))));

  const admin = (path) => fetch(`http://${cluster.nodes[0].admin}/${path}`);
  await until(async () => (await (await admin('metrics')).text()).includes(`tickshard_cluster_slots{node="${newcomer.link}"} 1365`));
  const { nodes } = (await (await admin('api/status')).json()).cluster;
  assert.deepEqual(nodes.map(({ address }) => address).sort(), cluster.nodes.map(({ link }) => link).sort());
  const refusal = await admin(`api/rooms/probe/${moved[0]}`);
  assert.deepEqual([refusal.status, (await refusal.text()).includes(newcomer.link)], [421, true]);
});

test("a dead node's timers and unattended matches wake with nobody connected", async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  const [victim, heir] = cluster.nodes;
  await each(ROOMS, async (room) => (await join(t, heir, room, 'ann')).does(add(1)));
  const [timed, racing] = await cluster.roomsOf(victim);
  const [timer, racer] = await each([timed, racing], (room) => join(t, heir, room, 'ann'));
  await racer.does(run(true, true));
  await racer.leave();
  await timer.does(later('alarm', 5000));
  await timer.leave();
  await victim.stop('SIGKILL');

  const rows = 'SELECT name, value FROM tickshard.records UNION ALL SELECT name, delta FROM tickshard.room_deltas';
  const saved = async (room) => (await cluster.sql(`SELECT encode(value, 'hex') FROM (${rows}) AS saved WHERE name = 'probe/${room}'`)).join('');
  const lastOfVictim = await saved(racing);
  await until(async () => (await saved(racing)) !== lastOfVictim);
  await until(async () => Buffer.from(await saved(timed), 'hex').includes('timer:alarm'));
});

test('a player who gave up during a failover does not replace their next connection', async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  const [victim, heir] = cluster.nodes;
  await each(ROOMS, (room) => join(t, heir, room, 'ann'));
  const rooms = await cluster.roomsOf(victim);
  await victim.stop('SIGKILL');
  const waiting = await each(rooms, async (room) => {
    const impatient = connect(t, heir, room, 'bob');
    await impatient.opened();
    impatient.ws.close();
    return connect(t, heir, room, 'bob');
  });
  await cluster.settled([heir]);
  await each(waiting, async (bob) => {
    await bob.frame('welcome', 0);
    await bob.does(add(1));
    assert.deepEqual(bob.view.log.filter((entry) => entry.endsWith(':bob')), ['join:bob']);
  });
});

test('a player is handed over between the rooms of two nodes', async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  await each(ROOMS, (room) => join(t, cluster.nodes[0], room, 'bob'));
  const [[here], [there]] = await each(cluster.nodes, cluster.roomsOf);
  const ann = await join(t, cluster.nodes[1], here, 'ann');
  await ann.does(secret('luggage'));
  ann.send(moveTo({ id: there }));
  await ann.closed(4004, there);
  assert.equal((await join(t, cluster.nodes[0], there, 'ann')).view.secret, 'luggage');
});

test("a forwarded client's address counts against the limits of its room's node", async (t) => {
  const toml = 'trusted_proxies = ["127.0.0.1"]\n[limits]\nrooms_in_memory_per_address = 2';
  const cluster = await startCluster(t, PROBE, { size: 2, args: writeConfig(t, toml) });
  const headers = { 'X-Forwarded-For': '203.0.113.7' };
  for (const room of ROOMS) {
    const url = `ws://127.0.0.1:${cluster.nodes[0].port}/rooms/probe/${room}?v=5&token=${signToken({ p: 'ann' })}`;
    const ann = new Client(url, 'ann', { headers });
    t.after(() => ann.drop());
    await until(() => ann.view || ann.ws.readyState === ann.ws.CLOSED);
  }
  for (const node of cluster.nodes) assert.equal((await cluster.roomsOf(node)).length, 2);
});

test("each node's match results are delivered once, also after the courier's node has left", async (t) => {
  const delivered = [];
  const webhook = createServer(async (request, response) => {
    delivered.push((await json(request)).room);
    response.end();
  });
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  t.after(() => webhook.close().closeAllConnections());
  const toml = `[webhook]\nurl = "http://127.0.0.1:${webhook.address().port}/"\nsecret = "a secret for the webhook"`;
  const cluster = await startCluster(t, 'tickshard', { args: writeConfig(t, toml) });
  const finish = (rooms, node) =>
    each(rooms, async (room) => {
      const [, loser] = await each(['ann', 'bob'], (player) => join(t, node, room, player, 'ranked'));
      loser.sendLeave();
      await until(() => delivered.includes(room));
    });

  await finish(ROOMS.slice(0, 12), cluster.nodes[0]);
  await until(async () => !(await cluster.sql("SELECT 1 FROM tickshard.records WHERE space = 3 AND name LIKE 'n%'")).length);
  const [link] = await cluster.sql('SELECT address FROM tickshard.slots JOIN tickshard.nodes ON id = node WHERE slot = 0');
  const others = cluster.nodes.filter((node) => node.link !== link);
  await cluster.nodes.find((node) => node.link === link).stop('SIGTERM');
  await cluster.settled(others);
  await finish(ROOMS.slice(12), others[0]);
  await sleep(2000);
  assert.deepEqual(delivered.sort(), [...ROOMS].sort());
});

test("a single server's data moves into a cluster", async (t) => {
  const [single, postgres] = await Promise.all([startProbe(t), startPostgres(t)]);
  await each(ROOMS, async (room, i) => (await join(t, single, room, 'ann')).does(add(i)));
  await single.stop('SIGTERM');
  const asNode = ['--cluster', urlOf([postgres.port]), '--cluster-listen', '127.0.0.1:0', ...ANY_PORTS];
  assert.match(command(single, asNode, { TICKSHARD_TOKEN_SECRET: SECRET }).output, /holds a single server's rooms/);
  assert.equal(command(single, ['backup', 'all.backup']).status, 0);
  const restore = () => command(single, ['restore', 'all.backup', '--cluster', urlOf([postgres.port])]);
  assert.equal(restore().status, 0);
  assert.match(restore().output, /restore into an empty one/);

  const { nodes } = await startCluster(t, PROBE, { postgres });
  await each(ROOMS, async (room, i) => assert.equal((await join(t, nodes[i % 3], room, 'bob')).view.count, i));
});

test('a node that is set up wrongly says why, and disturbs nobody', async (t) => {
  const { nodes, postgres } = await startCluster(t, PROBE, { size: 1 });
  const players = await each(ROOMS, (room) => join(t, nodes[0], room, 'ann'));
  const good = { url: urlOf([postgres.port]), link: '127.0.0.1:0', secret: SECRET };
  for (const [wrong, why] of [
    [{ secret: `not ${SECRET}` }, `the node at ${nodes[0].link} has another token secret`],
    [{ secret: undefined }, 'needs the same token secret'],
    [{ link: '0.0.0.0:0' }, 'that the other nodes can reach'],
    [{ url: urlOf([postgres.port], 'missing') }, 'database "missing" does not exist'],
    [{ url: `${good.url}?sslmode=verify-full` }, 'server does not support TLS'],
    [{ url: good.url.replace('postgres', 'mysql') }, 'is not like postgres://'],
  ]) {
    const { url, link, secret } = { ...good, ...wrong };
    const addresses = [...ANY_PORTS, '--cluster-listen', link];
    const env = { TICKSHARD_TOKEN_SECRET: secret, RUST_LOG: 'trace' };
    const { status, output } = command(nodes[0], ['--cluster', url, '--data-dir', 'other', ...addresses], env);
    assert.ok(status === 1 && output.includes(why), output.slice(-500));
  }
  await each(players, (player) => player.does(add(1)));

  const [, file] = writeConfig(t, `token_secret = "${SECRET}"\n[cluster]\nurl = "${good.url}"`);
  assert.match(command(nodes[0], ['check-config', file]).output, /needs --cluster-listen or cluster.listen/);
  const withListen = command(nodes[0], ['check-config', file], { TICKSHARD_CLUSTER__LISTEN: '127.0.0.1:3538' });
  assert.equal(withListen.status, 0, withListen.output);
});
