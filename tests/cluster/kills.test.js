// The real client plays on in ticking rooms while two nodes are killed in turn, each losing its disk.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded, startLoad } from '../crash/load.js';
import { range } from '../rooms/harness.mjs';
import { until } from '../support/until.js';
import { startBalancer, startCluster } from './cluster.js';

const KILLS = Number(process.env.TEST_KILLS ?? 50);

test(`${KILLS} kills of a node under load lose no ack and repeat no command`, async (t) => {
  const cluster = await startCluster(t, 'examples/probe', { size: 2, cores: 1 });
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
    await victim.start();
  }
  await cluster.settled();
  await load.audit();
});
