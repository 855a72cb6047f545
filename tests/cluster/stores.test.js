// The database of a released cluster opens whole. ../stores/README.md says what it holds.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SECRET } from '../rooms/server.mjs';
import { checkHandovers, checkPlay } from '../stores/checks.js';
import { RELEASES, checkClock, notesOf, pathOf, scratchFolder } from '../stores/support.js';
import { freePort } from '../support/ports.js';
import { clockAt } from '../support/preload.js';
import { startServer } from '../support/server.js';
import { startPostgres, urlOf } from './postgres.js';

async function loadDump(t, dump) {
  const postgres = await startPostgres(t);
  // psql may run as another user, who cannot read the repository.
  const folder = scratchFolder(t);
  chmodSync(folder, 0o755);
  writeFileSync(join(folder, 'dump.sql'), `\\set ON_ERROR_STOP on\n${readFileSync(dump)}`, { mode: 0o644 });
  await postgres.sql(`\\i ${join(folder, 'dump.sql')}`);
  // Leases go by the database's clock, which the test does not move.
  await postgres.sql('UPDATE tickshard.nodes SET lease_until = now()');
  return postgres;
}

for (const release of RELEASES) {
  const [dump, notes] = [`${release}/cluster.sql`, notesOf(`${release}/cluster`)];
  const opener = (t) => async (program, args) => {
    const { port } = await loadDump(t, pathOf(dump));
    const cluster = ['--cluster', urlOf([port]), '--cluster-listen', `127.0.0.1:${await freePort()}`];
    const env = { TICKSHARD_TOKEN_SECRET: SECRET, ...clockAt(t, notes.writtenAt).env };
    const node = await startServer(t, program, { args: [...args, ...cluster], env, cores: 3 });
    await checkClock(node, env);
    return node;
  };
  test(`${dump} has handovers that arrive once`, (t) => checkHandovers(t, opener(t)));
  test(`${dump} has its seats, lobbies and results`, (t) => checkPlay(t, opener(t), notes));
}
