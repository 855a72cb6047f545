// What an idle core costs, how soon a quiet one answers, and how much a heavy room delays its neighbours.
//   cargo build --release --examples && TICKSHARD_BIN=target/release node benches/latency.mjs
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMs, join, nowMs, range, spread, withServer } from './support.mjs';

const SECONDS = 20;
const TICK_MS = 50;

async function onOneCore(measure) {
  await withServer('examples/neighbours', async (server) => {
    server.cores = 1;
    await server.restart('SIGTERM');
    await measure(server);
  });
}

await onOneCore(async (server) => {
  const before = cpuMs(server.pid);
  await sleep(SECONDS * 1000);
  console.log(`idle: ${((cpuMs(server.pid) - before) / SECONDS / 10).toFixed(3)}% of a core`);

  const { socket } = await join(server, 'light/a');
  const roundTrips = [];
  for (let left = 1000; left > 0; left--) {
    await sleep(2);
    const sentMs = nowMs();
    socket.send('ping');
    await once(socket, 'frame:pong');
    roundTrips.push(nowMs() - sentMs);
  }
  console.log(`quiet round trip: ${spread(roundTrips)}`);
});

for (const neighbour of ['light', 'slow', 'large']) {
  await onOneCore(async (server) => {
    await join(server, `${neighbour}/neighbour`);
    let lateness = [];
    // A clock's epoch is the time at which it started, so each patch says when it was due.
    const record = ({ tick }, { welcome }) => lateness.push(nowMs() - welcome.epoch - tick * TICK_MS);
    for (const room of range(100)) await join(server, `light/${room}`, record);
    lateness = [];
    await sleep(SECONDS * 1000);
    console.log(`patches of 100 light rooms beside a ${neighbour} one arrive late by: ${spread(lateness)}`);
  });
}
