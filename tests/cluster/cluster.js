// Real nodes on one PostgreSQL, and the network between them and their clients.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SECRET } from '../rooms/server.mjs';
import { freePort } from '../support/ports.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { PASSWORD, startPostgres, urlOf } from './postgres.js';

const HEALTH_CHECK_MS = 250;

export const readiness = (node) =>
  fetch(`${node.url}readyz`, { signal: AbortSignal.timeout(2000) }).then(
    ({ status }) => status,
    () => 0,
  );

/** Gives the arguments for a node with this config, and the demo games. */
export function writeConfig(t, toml) {
  const folder = mkdtempSync(join(tmpdir(), 'tickshard-cluster-'));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'config.toml'), toml, { mode: 0o600 });
  return ['--config', join(folder, 'config.toml'), '--demos'];
}

/** Runs `size` nodes until the test `t` ends. `url` is how they reach the database, if not directly. */
export async function startCluster(t, program, { size = 3, postgres, url, args = [], cores } = {}) {
  postgres ??= await startPostgres(t);
  const cluster = {
    postgres,
    nodes: [],
    sql: (statement) => cluster.postgres.sql(statement),

    async add(own = url ?? urlOf([postgres.port])) {
      const link = `127.0.0.1:${await freePort()}`;
      const node = await startServer(t, program, {
        cores,
        env: { TICKSHARD_TOKEN_SECRET: SECRET },
        args: ['--cluster', own, '--cluster-listen', link, ...args],
      });
      t.after(() => assert.doesNotMatch(node.log, new RegExp(`${PASSWORD}|${SECRET}`)));
      cluster.nodes.push(Object.assign(node, { link }));
      return node;
    },

    /** Resolves once exactly these nodes have all the slots, in equal shares. */
    async settled(nodes = cluster.nodes) {
      const fair = `SELECT address FROM tickshard.slots JOIN tickshard.nodes ON id = node WHERE lease_until > now()
        GROUP BY id HAVING abs(count(*) - 4096.0 / ${nodes.length}) < 1`;
      const links = `${nodes.map((node) => node.link).sort()}`;
      await until(async () => `${(await cluster.sql(fair)).sort()}` === links);
      await until(async () => (await Promise.all(nodes.map(readiness))).every((status) => status === 200));
    },

    /** The ids of the saved rooms that a node has. */
    roomsOf: (node) =>
      cluster.sql(`SELECT split_part(convert_from(name, 'UTF8'), '/', 2) FROM tickshard.records
        JOIN tickshard.slots USING (slot) JOIN tickshard.nodes ON id = node WHERE space = 1 AND address = '${node.link}'`),

    async ownerOf(room) {
      for (const node of cluster.nodes) if ((await cluster.roomsOf(node)).includes(room)) return node;
      assert.fail(`nobody has ${room}`);
    },
  };
  await Promise.all(Array.from({ length: size }, () => cluster.add()));
  await cluster.settled();
  return cluster;
}

/** Passes each connection on to the port of loopback that `choose` gives, if it gives one. */
export async function startForwarder(t, choose) {
  const sockets = new Set();
  let holding = false;
  const listener = createServer({ noDelay: true }, (client) => {
    const port = choose();
    if (!port) return client.destroy();
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on('data', (chunk) => to.write(chunk));
      from.on('error', () => {});
      from.on('close', () => sockets.delete(from) && to.end());
      if (holding) from.pause();
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    listener.close();
    sockets.forEach((socket) => socket.destroy());
  });
  const { port } = listener.address();
  return {
    port,
    url: `http://127.0.0.1:${port}/`,
    /** While it holds, nothing gets through and nobody is told. Afterwards all of it arrives, late. */
    hold(on) {
      holding = on;
      sockets.forEach((socket) => (on ? socket.pause() : socket.resume()));
    },
  };
}

/** A TCP load balancer: round robin over the nodes whose `/readyz` answers. */
export function startBalancer(t, cluster) {
  const down = new Set();
  const check = async (node) => ((await readiness(node)) === 200 ? down.delete(node) : down.add(node));
  const checks = setInterval(() => cluster.nodes.forEach(check), HEALTH_CHECK_MS);
  t.after(() => clearInterval(checks));
  let turn = 0;
  return startForwarder(t, () => {
    const up = cluster.nodes.filter((node) => !down.has(node));
    return up[turn++ % up.length]?.port;
  });
}
