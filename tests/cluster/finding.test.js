// Finding a game on three nodes, behind a load balancer.
import { test } from 'node:test';
import { SCENARIOS } from '../finding/scenarios.js';
import { startCluster, startForwarder } from './cluster.js';

test('on three nodes', async (t) => {
  const cluster = await startCluster(t, 'tickshard', { cores: 1 });
  let turn = 0;
  const { url } = await startForwarder(t, () => cluster.nodes[turn++ % cluster.nodes.length].port);
  const site = {
    url,

    async crash() {
      await Promise.all(cluster.nodes.map((node) => node.stop('SIGKILL')));
      // The nodes are known to be dead, so nothing is learnt by waiting for their leases.
      await cluster.sql('UPDATE tickshard.nodes SET lease_until = now()');
      await Promise.all(cluster.nodes.map((node) => node.start()));
      await cluster.settled();
    },

    async deploy() {
      for (const node of cluster.nodes) await node.restart('SIGTERM');
      await cluster.settled();
    },
  };
  for (const [name, scenario] of Object.entries(SCENARIOS)) await t.test(name, (t) => scenario(t, site));
});
