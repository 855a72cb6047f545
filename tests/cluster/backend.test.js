import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROBE, api, ask, play } from '../admin/support.js';
import { until } from '../support/until.js';
import { startCluster } from './cluster.js';

test("any node answers the studio's backend, and a ban reaches them all", async (t) => {
  const { nodes } = await startCluster(t, PROBE, { size: 2 });
  for (const [index, node] of nodes.entries()) {
    assert.equal((await ask(node, 'PUT /api/rooms/probe/a')).status, index === 0 ? 201 : 200);
    assert.equal((await api(node, 'POST /api/rooms/probe/a/call', { type: 'add', n: 1 })).reply, index + 1);
    assert.equal((await api(node, 'PATCH /api/players/guest', { add: { coins: 0.5 } })).stats.coins, (index + 1) / 2);
  }
  for (const node of nodes) assert.equal((await api(node, 'POST /api/players/guest/move', { to: 'ann' })).stats.coins, 1);
  for (const [index, node] of nodes.entries()) {
    const player = await play(t, node, 'probe/a', `p${index}`);
    await api(node, `PUT /api/bans/p${index}`);
    assert.equal(await until(() => player.ending), '4003 banned');
  }
});

test('a change without an idempotency key waits for a slot that has no owner, and counts once', async (t) => {
  const cluster = await startCluster(t, PROBE, { size: 2 });
  const [survivor, victim] = cluster.nodes;
  await victim.stop('SIGKILL');
  const players = Array.from({ length: 16 }, (_, index) => `p${index}`);
  const add = async (player) => (await api(survivor, `PATCH /api/players/${player}`, { add: { coins: 1 } })).stats.coins;
  assert.deepEqual(await Promise.all(players.map(add)), Array(16).fill(1));
});
