// The real client plays on while the server is killed at random moments and comes back on another number of cores,
// as another build of a game that is not deterministic.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../rooms/harness.mjs';
import { SECRET } from '../rooms/server.mjs';
import { startProxy } from '../support/proxy.js';
import { BINARIES, startServer } from '../support/server.js';
import { seeded, startLoad } from './load.js';
import { LOTTERY, deploy } from './lottery.js';

const KILLS = Number(process.env.TEST_KILLS ?? 50);

test(`${KILLS} kills under load lose no ack, repeat no command, change no draw and leak no secret`, async (t) => {
  const server = await startServer(t, LOTTERY, { env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const proxy = await startProxy(t, server);
  const load = await startLoad(t, proxy.url, { rooms: 12, seats: 3, ticking: 8 });
  const random = seeded(1);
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
    }
    // Build 3 migrates the state, so there is no way back from it.
    deploy(server, kill < KILLS * 0.75 ? 2 - (kill % 2) : 3);
    await server.restart('SIGKILL');
    proxy.down = false;
  }
  await load.audit();
  assert.deepEqual(load.builds(), [1, 2, 3]);
});
