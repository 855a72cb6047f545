// The real client plays on while the server is killed at random moments and comes back on another number of cores.
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../rooms/harness.mjs';
import { startProxy } from '../support/proxy.js';
import { BINARIES } from '../support/server.js';
import { seeded, startLoad } from './load.js';
import { startProbe } from './probe.js';

const KILLS = Number(process.env.TEST_KILLS ?? 50);

test(`${KILLS} kills under load lose no ack, repeat no command and leak no secret`, async (t) => {
  const server = await startProbe(t);
  const proxy = await startProxy(t, server);
  const load = await startLoad(t, proxy.url, { rooms: 12, seats: 3, ticking: 8 });
  const [random, probe] = [seeded(1), server.binary];
  for (const kill of range(KILLS)) {
    // Most kills come in full play, and the others while clients reconnect and rooms load.
    if (kill % 4 > 0) await load.flows();
    await sleep(400 * random());
    server.cores = 1 + Math.floor(4 * random());
    if (kill % 10 === 5) {
      // Recovery runs no game code, so it may even fall to a binary that lacks the game.
      proxy.down = true;
      server.binary = join(BINARIES, 'tickshard');
      await server.restart('SIGKILL');
      server.binary = probe;
    }
    await server.restart('SIGKILL');
    proxy.down = false;
  }
  await load.audit();
});
