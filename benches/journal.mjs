// What saving costs, for two builds side by side.
//   cargo build --release --features cluster --bins --example probe      (in each checkout)
//   node benches/journal.mjs --bin OLD/release --bin target/release [--rounds 2] [--seconds 4] [--scale 1] [NAME...]
// Run it as root, who alone may read a server's /proc/PID/io. `--scale` multiplies the numbers of players.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { startCluster } from '../tests/cluster/cluster.js';
import { SECRET } from '../tests/rooms/server.mjs';
import { scope } from '../tests/support/scope.js';
import { startServer } from '../tests/support/server.js';
import { pace, seat } from './player.mjs';
import { cpuMs, inParallel, range } from './support.mjs';

const text = (fallback) => ({ type: 'string', default: fallback });
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { bin: { type: 'string', multiple: true }, rounds: text('2'), seconds: text('4'), scale: text('1') },
});
if (!options.bin) throw new Error('name each build with --bin FOLDER');
const SECONDS = Number(options.seconds);
const PROBE = 'examples/probe';

const scaled = (players) => Math.ceil(players * options.scale);
const procField = (pid, file, name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1]);
const start = (t, bin, program) => startServer(t, resolve(bin, program), { cores: 1, env: { TICKSHARD_TOKEN_SECRET: SECRET } });
const ADD = () => ({ type: 'add', n: 1 });
const MOVE = () => ({ type: 'move', x: Math.round(2000 * Math.random()), y: Math.round(2000 * Math.random()) });

function quantile(values, share) {
  const sorted = Float64Array.from(values).sort();
  const at = share * (sorted.length - 1);
  return (sorted[Math.floor(at)] + sorted[Math.ceil(at)]) / 2;
}

/** After a second to warm up: the ack times of a `pace`, and how fast each of the counters that `read` gives grows. */
async function observe(commands, read) {
  await sleep(1000);
  const [before, startMs] = [await read(), performance.now()];
  commands.ackMs = [];
  await sleep(SECONDS * 1000);
  const [acks, after, seconds] = [[...commands.ackMs], await read(), (performance.now() - startMs) / 1000];
  return {
    'acks a second': acks.length / seconds,
    'ack p50, ms': quantile(acks, 0.5),
    'ack p99, ms': quantile(acks, 0.99),
    ...Object.fromEntries(Object.keys(after).map((name) => [name, (after[name] - before[name]) / seconds])),
  };
}

/** A build whose metrics do not count syncs gives none. */
async function onDisk(server) {
  const metrics = await (await fetch(`http://${server.admin}/metrics`)).text();
  return {
    'CPU, %': cpuMs(server.pid) / 10,
    'written, KB a second': procField(server.pid, 'io', 'write_bytes') / 1000,
    'syncs a second': Number(/^tickshard_store_syncs_total (\S+)/m.exec(metrics)?.[1]),
  };
}

/** Each transaction that writes takes an id, and syncs the database's log as it commits. */
async function onDatabase(cluster) {
  const [row] = await cluster.sql("SELECT pg_current_wal_lsn() - '0/0', pg_snapshot_xmax(pg_current_snapshot())");
  const [bytes, commits] = row.split('|').map(Number);
  return { 'CPU, %': cpuMs(cluster.nodes[0].pid) / 10, 'WAL, KB a second': bytes / 1000, 'commits a second': commits };
}

/** Rooms of ten, where each player moves once a second. */
async function fillArenas(t, server) {
  const players = [];
  await inParallel(scaled(1000), 50, async (n) => players.push(await seat(t, server, `arena/r${n % scaled(100)}`, `p${n}`)));
  return pace(t, players, players.length, MOVE);
}

/** A probe room with 1 MB of state and a small view: 64 players have each left a secret. */
async function fillLargeRoom(t, server) {
  for (const n of range(64)) {
    const player = await seat(t, server, 'probe/large', `gone${n}`);
    await player.send({ type: 'secret', text: randomBytes(12_000).toString('base64') });
    await player.leave();
  }
  return Promise.all(range(3).map((n) => seat(t, server, 'probe/large', `p${n}`)));
}

async function joinAtOnce(t, bin, count) {
  const server = await start(t, bin, 'tickshard');
  // The neighbour has a thread of its own, since this one is kept busy by the crowd's frames.
  const neighbour = new Worker(new URL('neighbour.mjs', import.meta.url), { workerData: { port: server.port } });
  t.after(() => neighbour.terminate());
  await once(neighbour, 'message');
  const [beforeMs, startMs] = [cpuMs(server.pid), performance.now()];
  await Promise.all(range(scaled(count)).map((n) => seat(t, server, 'arena/crowd', `p${n}`)));
  const figures = { 'all seated, ms': performance.now() - startMs, 'CPU, ms': cpuMs(server.pid) - beforeMs };
  await sleep(500);
  neighbour.postMessage('report');
  const [lateMs] = await once(neighbour, 'message');
  return { ...figures, 'peak memory, MB': procField(server.pid, 'status', 'VmHWM') / 1024, "neighbour's latest tick, ms": lateMs };
}

const SCENARIOS = {
  async 'arenas-on-disk'(t, bin) {
    const server = await start(t, bin, 'tickshard');
    return observe(await fillArenas(t, server), () => onDisk(server));
  },

  async 'arenas-on-postgres'(t, bin) {
    const cluster = await startCluster(t, resolve(bin, 'tickshard'), { size: 1, cores: 1 });
    return observe(await fillArenas(t, cluster.nodes[0]), () => onDatabase(cluster));
  },

  async 'large-ticking-room'(t, bin) {
    const server = await start(t, bin, PROBE);
    const players = await fillLargeRoom(t, server);
    await players[0].send({ type: 'run', running: true, whileEmpty: false });
    return observe(pace(t, players, 60, ADD), () => onDisk(server));
  },

  /** The acks are the neighbours'. */
  async 'beside-a-large-event-room'(t, bin) {
    const server = await start(t, bin, PROBE);
    pace(t, await fillLargeRoom(t, server), 120, ADD);
    const neighbours = await Promise.all(range(10).map((n) => seat(t, server, `probe/small${n}`, 'ann')));
    return observe(pace(t, neighbours, 100, ADD), () => onDisk(server));
  },

  '200-join': (t, bin) => joinAtOnce(t, bin, 200),
  '2000-join': (t, bin) => joinAtOnce(t, bin, 2000),
};

const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
const show = (value) => (Number.isNaN(value) ? 'none' : Number(value.toPrecision(3)));

console.log(`Medians of ${options.rounds} rounds, with the range. Players × ${options.scale}.\n`);
printRow(['Scenario', 'Figure', ...options.bin]);
printRow(['---', '---', ...options.bin.map(() => '---')]);
for (const name of positionals.length ? positionals : Object.keys(SCENARIOS)) {
  if (!SCENARIOS[name]) throw new Error(`the scenarios are ${Object.keys(SCENARIOS).join(', ')}`);
  const runs = options.bin.map(() => []);
  for (const round of range(Number(options.rounds))) {
    // The machine drifts, so the builds take turns to go first.
    const order = [...options.bin.entries()];
    for (const [index, bin] of round % 2 ? order.reverse() : order) {
      const t = scope();
      runs[index].push(await SCENARIOS[name](t, bin).finally(t.end));
    }
  }
  for (const figure of Object.keys(runs[0][0])) {
    const cells = runs.map((own) => [0.5, 0, 1].map((share) => show(quantile(own.map((run) => run[figure]), share))));
    printRow([name, figure, ...cells.map(([median, least, most]) => (least === most ? median : `${median} (${least} to ${most})`))]);
  }
}
