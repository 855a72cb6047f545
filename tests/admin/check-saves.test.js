import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startCluster } from '../cluster/cluster.js';
import { urlOf } from '../cluster/postgres.js';
import { pathOf, scratchFolder } from '../stores/support.js';
import { BINARIES } from '../support/server.js';
import { PROBE, editStore, play, start } from './support.js';

const PANICS = 'examples/panics';

function checkSaves(program, directory, { args = [], env } = {}) {
  const options = { cwd: directory, env: { ...process.env, ...env }, encoding: 'utf8' };
  const { status, stdout, stderr } = spawnSync(join(BINARIES, program), ['check-saves', ...args], options);
  return `${stdout}${stderr}exit ${status}`;
}

/** Of these two rooms, the game's next version can load only one. */
async function saveTwoRooms(t, server) {
  await (await play(t, server, 'panics/bad', 'ann')).send({ panicIn: 'migrate' });
  return play(t, server, 'panics/good', 'ann');
}

function assertOnlyNextVersionFails(directory, args) {
  assert.equal(checkSaves(PANICS, directory, { args }), 'saved rooms that load: 2\nexit 0');
  assert.match(
    checkSaves(PANICS, directory, { args, env: { NEXT_VERSION: 'yes' } }),
    /^panics\/bad: .*saved as version 1.*migrate.*panics\.rs.*\nerror: 1 of 2 saved rooms cannot be loaded.*\nexit 1$/,
  );
}

test('check-saves names the rooms that fail, beside a running server and on a stopped one', async (t) => {
  const server = await start(t, PANICS);
  const ann = await saveTwoRooms(t, server);
  assertOnlyNextVersionFails(server.directory);
  await ann.send('setTimer');
  await server.stop('SIGKILL');
  assertOnlyNextVersionFails(server.directory);
});

test("check-saves reads a cluster's database", async (t) => {
  const { nodes, postgres } = await startCluster(t, PANICS, { size: 1 });
  await saveTwoRooms(t, nodes[0]);
  assertOnlyNextVersionFails(scratchFolder(t), ['--cluster', urlOf([postgres.port])]);
});

test("check-saves leaves every byte of a released server's directory as it is", (t) => {
  const folder = scratchFolder(t);
  execFileSync('tar', ['-xzf', pathOf('b537366/busy.tar.gz'), '--no-same-owner', '-C', folder]);
  const contents = () =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name))]);
  const before = contents();
  const unchecked = ['arena', 'tic-tac-toe'].map((game) => `not checked: 1 (this binary has no game "${game}")\n`);
  assert.equal(checkSaves(PROBE, folder), `${unchecked.join('')}saved rooms that load: 8\nexit 0`);
  assert.match(checkSaves('tickshard', folder), /saved rooms that load: 2\nexit 0$/);
  assert.deepEqual(contents(), before);
});

test('check-saves fails on a save that does not decode, and where there is no store', async (t) => {
  const server = await start(t, PROBE);
  await play(t, server, 'probe/a', 'ann');
  await editStore(server, (records) => records.map((record) => ({ ...record, value: Buffer.from('rubbish') })));
  assert.match(checkSaves(PROBE, server.directory), /^probe\/a: .*cannot be decoded.*exit 1$/s);
  assert.match(checkSaves(PROBE, scratchFolder(t)), /there is no store.*exit 1$/s);
});
