// The real client plays on in ticking rooms while two nodes are killed in turn, each losing its disk. Each comes back
// as another build of a game that is not deterministic.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded, startLoad } from '../crash/load.js';
import { LOTTERY, deploy } from '../crash/lottery.js';
import { range } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { startBalancer, startCluster } from './cluster.js';

const KILLS = Number(process.env.TEST_KILLS ?? 50);

test(`${KILLS} kills of a node under load lose no ack, repeat no command and change no draw`, async (t) => {
  const cluster = await startCluster(t, LOTTERY, { size: 2, cores: 1 });
  const load = await startLoad(t, (await startBalancer(t, cluster)).url, { rooms: 12, seats: 2, ticking: 12 });
  const random = seeded(1);
  for (const kill of range(KILLS)) {
    const victim = cluster.nodes[kill % 2];
    await until(async () => (await cluster.roomsOf(victim)).length > 0);
    // Most kills come in full play, and the others while clients reconnect and slots move.
    if (kill % 4 > 0) await load.flows();
    await sleep(200 * random());
    await victim.stop('SIGKILL');
    // The node is known to be dead, so nothing is learnt by waiting six seconds for its lease. faults.test.js does wait.
    await cluster.sql(`UPDATE tickshard.nodes SET lease_until = now() WHERE address = '${victim.link}'`);
    rmSync(join(victim.directory, 'data'), { recursive: true, force: true });
    deploy(victim, kill % 4 < 2 ? 2 : 1);
    await victim.start();
  }
  await cluster.settled();
  await load.audit();
  assert.deepEqual(load.builds(), [1, 2]);
  assert.notEqual((await cluster.sql('SELECT 1 FROM tickshard.room_deltas')).length, 0);
});
