// Writes a release's stores with that release's binaries. README.md says how to run it, and what they hold.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROBE, api, editStore, succeed } from '../admin/support.js';
import { startPostgres, urlOf } from '../cluster/postgres.js';
import { OPS } from '../relay/harness.mjs';
import { SECRET } from '../rooms/server.mjs';
import { freePort } from '../support/ports.js';
import { scope } from '../support/scope.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { HANDOVERS, LOBBY_PASSWORD, STARTS_ARENA, configure, connect, enter, pathOf } from './support.js';
import { relayClients, scratchFolder, startOn, startWebhook } from './support.js';

const [release] = process.argv.slice(2);
if (!release) throw new Error('usage: TICKSHARD_BIN=FOLDER node tests/stores/write.js RELEASE');
const output = (name) => pathOf(`${release}/${name}`);
const t = scope();

/** A room that is set aside gets no messages, which holds a handover to it at its first step. */
async function restartWithout(server, handovers) {
  await server.stop('SIGKILL');
  const folder = join(server.directory, 'data/set-aside');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const player of handovers) writeFileSync(join(folder, `probe.${player}-to`), '');
  await server.start();
}

/** Gives the path of a backup with the token secret, and a handover at each step. */
async function writeHandovers() {
  const server = await startServer(t, PROBE);
  writeFileSync(join(server.directory, 'data/token-secret'), SECRET, { mode: 0o600 });
  await restartWithout(server, HANDOVERS);
  const deleter = await enter(t, server, 'probe/sent-from-deleted-from', 'deleter');
  for (const player of HANDOVERS) {
    const client = await enter(t, server, `probe/${player}-from`, player);
    await client.does({ type: 'add', n: 7 });
    await client.does({ type: 'secret', text: `gold of ${player}` });
    await client.does({ type: 'move', room: `${player}-to` });
    client.drop();
  }
  await deleter.does({ type: 'delete' });
  let atFirstStep;
  const stillWaiting = ['sent', 'sent-from-deleted'];
  const nameOf = ({ key }) => `${key.subarray(3)}`;
  const backup = join(scratchFolder(t), 'handovers.backup');
  await succeed(server, 'backup', backup);
  await editStore(await startOn(t, backup, 'tickshard'), (records) => (atFirstStep = records));

  await restartWithout(server, stillWaiting);
  await connect(t, server, 'probe/received-from', 'received').closed(4004, 'received-to');
  await connect(t, server, 'probe/arrived-from', 'arrived').closed(4004, 'arrived-to');
  await enter(t, server, 'probe/arrived-to', 'arrived');
  await connect(t, server, 'probe/redirected-from', 'redirected').closed(4004, 'redirected-to');
  await succeed(server, 'backup', backup);

  // The moment between the two rooms' saves is too short to hit, so two senders get their earlier saves back. The
  // stock binary has no `probe`, and leaves these rooms as they are.
  const stock = await startOn(t, backup, 'tickshard');
  const isUnconfirmed = (record) => ['probe/received-from', 'probe/arrived-from'].includes(nameOf(record));
  await editStore(stock, (records) => [...records.filter((one) => !isUnconfirmed(one)), ...atFirstStep.filter(isUnconfirmed)]);
  await succeed(stock, 'backup', backup);
  return backup;
}

async function writeResults(server) {
  for (const room of ['delivered', 'refused']) {
    await enter(t, server, `ranked/${room}`, 'ann');
    await (await enter(t, server, `ranked/${room}`, 'bob')).leave();
  }
  await until(async () => (await api(server, 'GET /api/results')).results.filter(({ attempts }) => attempts).length === 2);
}

async function writeTable(server) {
  const guest = await (await fetch(`${server.url}api/accounts/guest`, { method: 'POST' })).json();
  const ann = await enter(t, server, 'tic-tac-toe/table', 'ann');
  await enter(t, server, 'tic-tac-toe/table', guest.id, guest.token);
  await ann.isRefused({ type: 'play', cell: 9 }, 'no_such_cell');
  await ann.does({ type: 'play', cell: 4 });
  return guest;
}

async function writeLobbies(server) {
  const clients = relayClients(t, server);
  const [host, friend, banned] = [await clients.v3(OPS), await clients.v3(), await clients.v3()];
  const password = LOBBY_PASSWORD;
  await host.create({ max_players: 5, password });
  await friend.join([host], { password });
  await banned.join([host, friend], { password });
  await host.op('BanPlayer', { player_id: banned.id }, 'PlayerBanned');
  const starters = await clients.room([3, 3]);
  await clients.start(starters);
  const note = ({ name, id, claim, room, starting }) => ({ name, id, claim, code: room.room_code, match: starting?.match });
  return { host: note(host), friend: note(friend), banned: note(banned), starters: starters.map(note) };
}

/** Plays on the stock binary, calls `beforeKill`, and kills it with everyone connected. */
async function play(server, name, beforeKill) {
  await writeResults(server);
  const notes = { guest: await writeTable(server), ...(await writeLobbies(server)) };
  await beforeKill?.();
  await server.stop('SIGKILL');
  writeFileSync(output(`${name}.json`), `${JSON.stringify({ writtenAt: Date.now(), ...notes }, null, 2)}\n`);
}

async function writeSingle(handovers, args) {
  const server = await startOn(t, handovers, 'tickshard', { args });
  await play(server, 'busy', () => succeed(server, 'backup', 'busy.backup'));
  copyFileSync(join(server.directory, 'busy.backup'), output('busy.backup'));
  execFileSync('tar', ['-czf', output('busy.tar.gz'), '--owner=0', '--group=0', '-C', server.directory, 'data']);
  return server;
}

async function writeCluster(handovers, args, single) {
  const postgres = await startPostgres(t);
  const cluster = ['--cluster', urlOf([postgres.port])];
  await succeed(single, 'restore', handovers, ...cluster);
  const link = ['--cluster-listen', `127.0.0.1:${await freePort()}`];
  const node = await startServer(t, 'tickshard', { args: [...args, ...cluster, ...link], env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  await play(node, 'cluster');
  const dump = execFileSync(pathOf('../cluster/postgres'), [scratchFolder(t), 'pg_dump', '--no-owner', cluster[1]]);
  // Only the newest versions of psql know these two commands.
  writeFileSync(output('cluster.sql'), `${dump}`.replace(/^\\(un)?restrict .*\n/gm, ''));
}

try {
  mkdirSync(output(''), { recursive: true });
  const handovers = await writeHandovers();
  const args = configure(t, await startWebhook(t, ({ room }) => room === 'delivered'), STARTS_ARENA);
  await writeCluster(handovers, args, await writeSingle(handovers, args));
} finally {
  await t.end();
}
