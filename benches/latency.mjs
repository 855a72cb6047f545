// What an idle core costs, what batching adds to a round trip, and how much a heavy room delays its neighbours.
//   cargo build --release --example neighbours && TICKSHARD_BIN=target/release node benches/latency.mjs
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as spin, setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { cpuMs, join, nowMs, range, spread, withServer } from './support.mjs';

const SECONDS = 20;
const TICK_MS = 50;
const PINGERS = 100;
const PINGS_PER_MS = { quiet: 0.2, busy: 10 };

const pin = (pid, cpu) => execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', cpu, pid].map(String));

/** The store's threads share the core's CPU, as they do on a machine with a shard on each. */
async function onOneCore(measure) {
  pin(process.pid, 0);
  await withServer('examples/neighbours', async (server) => {
    server.cores = 1;
    await server.restart('SIGTERM');
    pin(process.pid, 1);
    await measure(server);
  });
}

/** Pings the sockets in turn, evenly spaced. This process never sleeps meanwhile, so that it adds little itself. */
async function roundTrips(sockets, perMs) {
  const [times, count, startMs] = [[], perMs * SECONDS * 500, nowMs()];
  const waiting = sockets.map((socket) => {
    const sentMs = [];
    socket.removeAllListeners('message');
    socket.on('message', (text) => `${text}` === 'pong' && times.push(nowMs() - sentMs.shift()));
    return sentMs;
  });
  for (let sent = 0; times.length < count; await spin()) {
    if (sent === count || sent > (nowMs() - startMs) * perMs) continue;
    const turn = sent++ % sockets.length;
    waiting[turn].push(nowMs());
    sockets[turn].send('ping');
  }
  return spread(times);
}

async function reportRoundTrips(name, sockets) {
  for (const [load, perMs] of Object.entries(PINGS_PER_MS)) {
    console.log(`round trip to ${name}, ${load} (${perMs * 1000} a second): ${await roundTrips(sockets, perMs)}`);
  }
}

await onOneCore(async (server) => {
  const before = cpuMs(server.pid);
  await sleep(SECONDS * 1000);
  console.log(`idle: ${((cpuMs(server.pid) - before) / SECONDS / 10).toFixed(3)}% of a core`);

  const players = await Promise.all(range(PINGERS).map((room) => join(server, `light/${room}`)));
  const sockets = players.map(({ socket }) => socket);
  await reportRoundTrips('tickshard', sockets);
});

const echo = fork(`${import.meta.dirname}/echo.mjs`);
const [port] = await once(echo, 'message');
pin(echo.pid, 0);
const sockets = range(PINGERS).map(() => new WebSocket(`ws://127.0.0.1:${port}`));
await Promise.all(sockets.map((socket) => once(socket, 'open')));
await reportRoundTrips('a bare echo', sockets);
echo.disconnect();

for (const neighbour of ['light', 'slow', 'large']) {
  await onOneCore(async (server) => {
    await join(server, `${neighbour}/neighbour`);
    let lateness = [];
    // A clock's epoch is the time at which it started, so each patch says when it was due.
    const record = ({ tick }, { welcome }) => lateness.push(nowMs() - welcome.epoch - tick * TICK_MS);
    for (const room of range(100)) {
      await join(server, `light/${room}`, record);
      // Some room is then due whenever the neighbour runs.
      await sleep(3);
    }
    const seconds = [];
    while (seconds.length < SECONDS) {
      seconds.push((lateness = []));
      await sleep(1000);
    }
    console.log(`patches of 100 light rooms beside a ${neighbour} one arrive late by: ${spread(seconds.flat())}`);
    console.log(`  the latest of each second: ${spread(seconds.map((second) => Math.max(...second)))}`);
  });
}
