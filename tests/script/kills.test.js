// As ../crash/kills.test.js, for a game in TypeScript whose rules are also replaced between the kills.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded, startLoad } from '../crash/load.js';
import { SECRET } from '../rooms/server.mjs';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { gameFolder, write } from './support.js';

const KILLS = 8;

/** The `lottery` example. Build 3 has another version of the state. */
const lottery = (build) => ({
  'rooms/probe.ts': `import { Room } from 'tickshard/room';
    export class Lottery extends Room {
      version = ${build < 3 ? 1 : 2}; tickRate = 20; seatTimeoutMs = 2000; maxCommandsPerSecond = 200;
      initialState() { return { count: 0, ticks: 0, running: false, players: {} }; }
      migrate(_, saved) { return saved; }
      parseCommand(raw) { return raw; }
      onCommand({ id }, { type, n, text, running }) {
        const own = (this.state.players[id] ??= { secret: null, tickets: {} });
        if (type === 'secret') own.secret = text;
        if (type === 'run') { this.state.running = running; this.saveNow(); }
        if (type !== 'add') return;
        this.state.count += n;
        const draw = Math.max(-1, ...Object.keys(own.tickets)) + 1;
        own.tickets[draw] = '${build}-' + Math.random().toString(16).slice(2) + Date.now();
        delete own.tickets[draw - 16];
      }
      onTick() { this.state.ticks += 1; Math.random(); }
      shouldTick() { return this.state.running; }
      ticksWhileEmpty() { return true; }
      view({ id }) { return { count: this.state.count, ticks: this.state.ticks, secret: null, tickets: null, ...this.state.players[id] }; }
    }`,
});

test(`${KILLS} kills and reloads under load lose no ack, repeat no command and change no draw`, async (t) => {
  const folder = gameFolder(t, lottery(1));
  const server = await startServer(t, 'tickshard', { args: ['--rooms', join(folder, 'rooms')], env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const load = await startLoad(t, (await startProxy(t, server)).url, { rooms: 6, seats: 3, ticking: 4 });
  const random = seeded(1);
  for (let kill = 0; kill < KILLS; kill++) {
    await load.flows();
    write(folder, lottery(kill < KILLS * 0.75 ? 2 - (kill % 2) : 3));
    process.kill(server.pid, 'SIGHUP');
    // Every other kill comes while the rules are being replaced.
    if (kill % 2) await until(() => /the rooms have/.test(server.log)).then(() => load.flows());
    await sleep(200 * random());
    server.cores = 1 + Math.floor(3 * random());
    await server.restart('SIGKILL');
  }
  await load.audit();
  assert.deepEqual(load.builds(), [1, 2, 3]);
});
