// How long a start takes after kill -9: with many sleeping rooms, and until unattended matches tick again.
//   cargo build --release --example probe && TICKSHARD_BIN=target/release node benches/recovery.mjs
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, join, nowMs, rssMb, withServer } from './support.mjs';

/** Gives the time of the new process's start. */
async function crash(server) {
  await server.stop('SIGKILL');
  const startedMs = nowMs();
  await server.start();
  return startedMs;
}

async function fill(server, prefix, rooms, command) {
  await inParallel(rooms, 100, async (room) => {
    const player = await join(server, `probe/${prefix}${room}`);
    await Promise.all([player.request('cmd', command), player.request('leave')]);
  });
}

for (const sleeping of [0, 10_000, 100_000]) {
  await withServer('examples/probe', async (server) => {
    await fill(server, 'asleep', sleeping, { type: 'set', doc: 'x'.repeat(700) });
    const startedMs = await crash(server);
    const readyMs = nowMs() - startedMs;
    await sleep(1000);
    const diskMb = parseInt(execFileSync('du', ['-sm', server.directory]));
    console.log(`${sleeping} sleeping rooms of 1 KB: ready in ${readyMs.toFixed()} ms, ${rssMb(server.pid)} MB of memory, ${diskMb} MB of disk`);

    await fill(server, 'unattended', 1000, { type: 'run', running: true, whileEmpty: true });
    const restartedMs = await crash(server);
    await sleep(5000);
    // A clock's epoch is the time at which it started.
    let lastMs = 0;
    await inParallel(1000, 10, async (room) => {
      const { socket, welcome } = await join(server, `probe/unattended${room}`);
      lastMs = Math.max(lastMs, welcome.epoch);
      socket.terminate();
    });
    console.log(`  and 1000 unattended rooms: all ticking ${(lastMs - restartedMs).toFixed()} ms after the process starts`);
  });
}
