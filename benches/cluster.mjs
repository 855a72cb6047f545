// The figures of docs/cluster.md, on loopback. It starts its own nodes and PostgreSQL.
//
//     cargo build --release --features cluster --bins --example probe
//     TICKSHARD_BIN=target/release node benches/cluster.mjs [failover] [saves] [arithmetic] [large] [dump] [forwarding]
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { RoomClient } from '../client/src/index.js';
import { startBalancer, startCluster } from '../tests/cluster/cluster.js';
import { scrape } from '../tests/admin/support.js';
import { startProbe } from '../tests/crash/probe.js';
import { add, each, move, range, set } from '../tests/rooms/harness.mjs';
import { signToken } from '../tests/rooms/server.mjs';
import { scope } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { pace, seat } from './player.mjs';
import { cpuMs } from './support.mjs';

const WINDOW_MS = 10_000;
/** The cluster that the arithmetic is for. */
const PLANNED_PLAYERS = 30_000;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    // The process has ended since it was listed.
    return '';
  }
}

const cpuUs = (tasks) => sum(tasks.map((task) => Number(proc(`${task}/schedstat`).split(' ')[0]) / 1000));
const nodesCpuUs = (nodes) => sum(nodes.map(({ pid }) => cpuMs(pid) * 1000));
/** Of the children that have ended, such as a vacuum. The kernel counts these in hundredths of a second. */
const endedCpuUs = (pid) => sum(proc(`${pid}/stat`).split(' ').slice(15, 17).map(Number)) * 10_000;
const databaseCpuUs = ({ pid }) => cpuUs(proc(`${pid}/task/${pid}/children`).trim().split(' ')) + endedCpuUs(pid);
const savesOf = async (node) => (await scrape(node))('tickshard_save_seconds_count');
const memoryKb = (nodes) => sum(nodes.map(({ pid }) => Number(proc(`${pid}/status`).match(/RssAnon:\s*(\d+)/)[1])));

/** It vacuums first, since saves cause that work too, but later. */
async function loggedBytes(cluster) {
  await cluster.sql('VACUUM tickshard.records, tickshard.room_deltas');
  return Number(await cluster.sql("SELECT pg_current_wal_insert_lsn() - '0/0'"));
}

/** How much each of the meters rises in one window. */
async function rise(...meters) {
  await sleep(1000);
  const read = async () => {
    const values = [];
    for (const meter of meters) values.push(await meter());
    return values;
  };
  const [before, beganMs] = [await read(), performance.now()];
  await sleep(WINDOW_MS);
  const after = await read();
  return after.map((value, i) => ((value - before[i]) * WINDOW_MS) / (performance.now() - beganMs));
}

/** A bare connection, so that the load costs this process little. */
async function open(t, node, game, room, player) {
  const url = `ws://127.0.0.1:${node.port}/rooms/${game}/${room}?v=5&patches=b2&token=${signToken({ p: player })}`;
  const socket = new WebSocket(url, { perMessageDeflate: false });
  t.after(() => socket.terminate());
  await once(socket, 'message');
  let id = 0;
  return Object.assign(socket, { command: (data) => socket.send(JSON.stringify({ t: 'cmd', id: ++id, data })) });
}

/** The node of each room. */
async function owners(t, cluster, game, rooms) {
  for (const room of rooms) (await open(t, cluster.nodes[0], game, room, 'p0')).close();
  const owned = await each(cluster.nodes, async (node) => (await cluster.roomsOf(node)).map((room) => [room, node]));
  return new Map(owned.flat());
}

/** From the signal until each player has had a move acked that they made after the node was gone. */
async function failover(t, signal) {
  const cluster = await startCluster(t, 'tickshard');
  const { url } = await startBalancer(t, cluster);
  const clients = range(240).map(
    (i) => new RoomClient(`${url}rooms/arena/r${i >> 2}`, { token: signToken({ p: `p${i}` }), WebSocket }),
  );
  t.after(() => clients.forEach((client) => client.close()));
  const allMove = () =>
    each(clients, (client) => until(() => client.send(move(400 * Math.random(), 0)).then(() => true, () => false)));
  const seconds = [];
  for (const victim of cluster.nodes) {
    await allMove();
    const began = performance.now();
    await victim.stop(signal);
    await allMove();
    seconds.push(((performance.now() - began) / 1000).toFixed(1));
    await victim.start();
    await cluster.settled();
  }
  row(`All 240 players of 60 arenas play again after ${signal} of each node in turn`, `${seconds.join(', ')} s`);
}

/** Each room has one command under way at a time, so each ack is one save. */
async function saves(t, clustered) {
  const rooms = range(600).map((room) => `r${room}`);
  const cluster = clustered ? await startCluster(t, 'examples/probe', { cores: 1 }) : { nodes: [await startProbe(t)] };
  const owner = clustered ? await owners(t, cluster, 'probe', rooms) : new Map();
  let acks = 0;
  const sockets = [];
  for (const room of rooms) sockets.push(await open(t, owner.get(room) ?? cluster.nodes[0], 'probe', room, 'p0'));
  for (const socket of sockets) {
    socket.on('message', (bytes, binary) => {
      const answer = binary ? null : JSON.parse(bytes).t;
      if (answer === 'ack') acks++;
      if (answer === 'ack' || answer === 'reject') socket.command(add(1));
    });
    socket.command(set(randomBytes(750).toString('base64')));
  }
  const [bytes, count, nodesUs, databaseUs] = await rise(
    () => (clustered ? loggedBytes(cluster) : 0),
    () => acks,
    () => nodesCpuUs(cluster.nodes),
    () => (clustered ? databaseCpuUs(cluster.postgres) : 0),
  );
  const cost = (us) => `${(us / count).toFixed(0)} µs`;
  row(
    `Saves of 1 KB rooms, ${clustered ? 'three nodes on PostgreSQL' : 'one server on its own disk'}`,
    `${Math.round((count * 1000) / WINDOW_MS)} a second; CPU for each: ${cost(nodesUs)} in tickshard` +
      (clustered ? `, ${cost(databaseUs)} in PostgreSQL; ${Math.round(bytes / count)} bytes of its log` : ''),
  );
  return databaseUs / count;
}

/** What 1,000 players save, and from that and the cost of a save on a busy database, what many more would need. */
async function arithmetic(t) {
  const busy = scope();
  const saveUs = await saves(busy, true).finally(busy.end);
  const cluster = await startCluster(t, 'tickshard', { size: 1, cores: 1 });
  const [[node], players] = [cluster.nodes, []];
  // They take turns in this order. Were a room's players side by side, their commands would share a tick and its save.
  for (const n of range(10)) players.push(...(await each(range(100), (room) => seat(t, node, `arena/r${room}`, `p${n}`))));
  pace(t, players, players.length, () => move(Math.round(2000 * Math.random()), Math.round(2000 * Math.random())));
  const [bytes, count] = (await rise(() => loggedBytes(cluster), () => savesOf(node))).map((n) => (n * 1000) / WINDOW_MS);
  const load = (times) => `${Math.round(count * times)} saves and ${((bytes * times) / 1e6).toFixed(2)} MB of log a second`;
  const times = PLANNED_PLAYERS / players.length;
  row('1,000 arena players, with a command a second each', `${load(1)}; ${Math.round(bytes / count)} bytes a save`);
  row(`By arithmetic, ${PLANNED_PLAYERS} of them`, `${load(times)}; ${((count * times * saveUs) / 1e6).toFixed(1)} cores of PostgreSQL`);
}

/** Enough commands that the room is also written whole. */
async function large(t) {
  const cluster = await startCluster(t, 'examples/probe', { size: 1, cores: 1 });
  const enter = (id) => seat(t, cluster.nodes[0], 'probe/large', id);
  for (const n of range(64)) {
    const player = await enter(`gone${n}`);
    await player.send({ type: 'secret', text: randomBytes(12_000).toString('base64') });
    await player.leave();
  }
  const [player, before, count] = [await enter('ann'), await loggedBytes(cluster), 1002];
  for (let n = 0; n < count; n++) await Promise.all([player.send(add(1)), sleep(6)]);
  row('A small change to a 1 MB room', `${Math.round(((await loggedBytes(cluster)) - before) / count)} bytes of log`);
}

/** One room is saved again and again while a snapshot is held, as by `pg_dump`. */
async function dump(t) {
  const cluster = await startCluster(t, 'examples/probe', { size: 1, cores: 1 });
  const player = await seat(t, cluster.nodes[0], 'probe/busy', 'ann');
  await player.send(set(randomBytes(750).toString('base64')));
  // It ends with the database.
  cluster.sql('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(3600) FROM tickshard.cluster').catch(() => {});
  await until(async () => (await cluster.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")).length);
  async function play(count) {
    const [acksMs, beforeUs] = [[], databaseCpuUs(cluster.postgres)];
    while (acksMs.length < count) {
      const beganMs = performance.now();
      // The pause keeps the player within the probe's 200 commands a second.
      await Promise.all([player.send(add(1)).then(() => acksMs.push(performance.now() - beganMs)), sleep(6)]);
    }
    const costUs = (databaseCpuUs(cluster.postgres) - beforeUs) / count;
    return `acked in ${median(acksMs).toFixed(1)} ms, for ${costUs.toFixed(0)} µs of PostgreSQL's CPU`;
  }
  row("One room's first saves while a snapshot is held", await play(500));
  await play(5500);
  row('The same after 6,000 saves', await play(500));
}

/** Arenas of ten, in which one dot is always on the move. */
async function forwarding(t, forwarded) {
  const cluster = await startCluster(t, 'tickshard', { size: 2, cores: 1 });
  const rooms = range(100).map((room) => `r${room}`);
  const owner = await owners(t, cluster, 'arena', rooms);
  const emptyKb = memoryKb(cluster.nodes);
  const sockets = [];
  for (const room of rooms) {
    const node = cluster.nodes.find((node) => (node !== owner.get(room)) === forwarded);
    sockets.push(...(await each(range(10), (seat) => open(t, node, 'arena', room, `p${seat}`))));
  }
  const roundTripsUs = [];
  for (const socket of sockets) {
    const began = performance.now();
    socket.ping();
    await once(socket, 'pong');
    roundTripsUs.push((performance.now() - began) * 1000);
  }

  let frames = 0;
  sockets.forEach((socket) => socket.on('message', () => frames++));
  const steer = () => sockets.forEach((socket, i) => (i % 10 ? socket.send('ping') : socket.command(move(1e5, 1e5))));
  const steering = setInterval(steer, 5000);
  t.after(() => clearInterval(steering));
  steer();
  const [count, us] = await rise(() => frames, () => nodesCpuUs(cluster.nodes));
  const kb = (memoryKb(cluster.nodes) - emptyKb) / sockets.length;
  row(
    `1,000 ${forwarded ? 'forwarded' : 'direct'} players, both nodes together`,
    `${(us / count).toFixed(1)} µs of CPU a frame; ${kb.toFixed(0)} KB a player; round trip ${median(roundTripsUs).toFixed(0)} µs`,
  );
}

const RUNS = [
  [failover, 'SIGKILL'],
  [failover, 'SIGTERM'],
  [saves, false],
  [arithmetic],
  [large],
  [dump],
  [forwarding, false],
  [forwarding, true],
];
const asked = process.argv.slice(2);
for (const [measure, variant] of RUNS.filter(([{ name }]) => !asked.length || asked.includes(name))) {
  const t = scope();
  await measure(t, variant).finally(t.end);
}
