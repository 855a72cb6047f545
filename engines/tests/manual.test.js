// The examples, and the code of docs/godot.md, docs/csharp.md and docs/relay-engines.md, against the real server.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import WebSocket from 'ws';
import { guest, RoomClient } from '../../client/src/index.js';
import { emptyFolder, run } from '../../tests/support/commands.js';
import { startServer } from '../../tests/support/server.js';
import { until } from '../../tests/support/until.js';
import { assertNoErrors, blocksOf, CSHARP, GODOT, inEngines, start } from './engines.js';

/** Writes a page's three scripts and the relay's into a folder, with the addresses of real servers. Gives the stock one. */
async function writeScripts(t, page, language, fileOf) {
  const [stock, range] = await Promise.all([startServer(t), startServer(t, 'examples/range')]);
  const blocks = [...blocksOf(page, language), ...blocksOf('relay-engines', language)];
  assert.equal(blocks.length, 4);
  for (const [i, code] of blocks.entries()) writeFileSync(fileOf(i), code.replace('3536', [stock, stock, range, stock][i].port));
  return stock;
}

/** Runs a program until it has printed this. */
async function prints(t, command, pattern) {
  const running = start(t, command);
  await running.says(pattern);
  await running.stop('SIGKILL');
  assertNoErrors(running.log);
}

/** Runs a relay script beside the first client of docs/relay.md, which comes second and so is greeted. */
async function greets(t, command, { port }) {
  const script = start(t, command);
  await script.says(/RoomJoined/);
  const chat = ['--input-type=module', '--eval', blocksOf('relay', 'js')[0], 'chat.mjs', 'Bob', `ws://127.0.0.1:${port}/v3/ws`];
  await prints(t, [process.execPath, ...chat], /GameData Hello, Bob/);
  assertNoErrors(script.log);
}

/** Resolves once a JavaScript client sees a dot at this place. */
function dotReaches(t, url, place) {
  const room = new RoomClient(url, { token: guest(), WebSocket });
  t.after(() => room.close());
  return until(() => Object.values(room.state?.dots ?? {}).some(({ x, y }) => x === place.x && y === place.y));
}

test("the Godot page's scripts work in a new project that has only the addon", async (t) => {
  const project = emptyFolder(t);
  cpSync(inEngines('godot/addons'), `${project}/addons`, { recursive: true });
  writeFileSync(`${project}/project.godot`, 'config_version=5\n');
  const server = await writeScripts(t, 'godot', 'gdscript', (i) => `${project}/${i}.gd`);
  await start(t, [...GODOT, '--path', project, '--import']).exited;
  const use = (i) => [...GODOT, '--path', project, '--script', inEngines('godot/tests/use.gd'), '--', `${i}.gd`];

  await prints(t, use(0), /The room has the move/);
  await dotReaches(t, `${server.url}rooms/arena/lobby`, { x: 230, y: 160 });
  await prints(t, use(2), /at 400.00/);
  await greets(t, use(3), server);
  await prints(t, use(1), /Friends can join with the code \w+/);
});

test("the C# page's scripts work with stand-ins for Unity", async (t) => {
  const folder = emptyFolder(t);
  const server = await writeScripts(t, 'csharp', 'csharp', (i) => `${folder}/${i}.cs`);
  await run('dotnet', ['build', inEngines('tests/unity'), `-p:Scripts=${folder}`, '--disable-build-servers', '--verbosity', 'quiet']);
  const use = (name) => ['dotnet', inEngines('tests/unity/bin/Debug/net8.0/Manual.dll'), name];

  await prints(t, use('Arena'), /at 3.75/);
  await prints(t, use('Strafing'), /at 10.00/);
  await greets(t, use('Chat'), server);
  await prints(t, use('Lobby'), /Friends can join with the code \w+\nYou play X/);
});

test('both examples play the arena', async (t) => {
  const url = `${(await startServer(t)).url}rooms/arena/examples`;
  const godot = start(t, [...GODOT, '--path', inEngines('godot'), '--script', 'tests/use.gd', '--', 'example/arena.gd', url]);
  await dotReaches(t, url, { x: 230, y: 160 });
  await prints(t, ['dotnet', inEngines('csharp/Example~/bin/Debug/net8.0/Arena.dll'), url], /at 230, 160\n[^]*you at 350, 50\n/);
  assertNoErrors(godot.log);
});

test('a client of your own can be checked as the manual says', async () => {
  const printed = await run(process.execPath, ['tests/vectors/check.js', ...CSHARP, 'play']);
  assert.match(printed, /^ok patches-b2$/m);
});

test('each part of the Unity package has a .meta file, and no other is left over', () => {
  for (const folder of ['csharp', 'csharp/Runtime']) {
    const names = readdirSync(inEngines(folder)).filter((name) => !name.endsWith('~'));
    const parts = names.filter((name) => !name.endsWith('.meta'));
    assert.deepEqual(names.sort(), [...parts, ...parts.map((name) => `${name}.meta`)].sort(), 'run engines/write-unity-metas');
  }
  const versionOf = (path) => JSON.parse(readFileSync(inEngines(path), 'utf8')).version;
  assert.equal(versionOf('csharp/package.json'), versionOf('../client/package.json'));
});
