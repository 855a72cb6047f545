import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { blocksOf } from '../starter/reader.js';
import { CHECKOUT, tsc } from '../support/commands.js';
import { startProcess } from '../support/process.js';
import { startServer } from '../support/server.js';
import { gameFolder, STRICT, tickshard, write } from './support.js';

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');
/** The files that these blocks are. Each names its path in its first line. */
const filesOf = (blocks) => Object.fromEntries(blocks.map(({ text }) => [/^\/\/ (.*)/.exec(text)[1], text]));

test('the kit reaches queues, profiles, the backend and other rooms', async () => {
  assert.match(await tickshard(['test', '--rooms', 'kit'], join(CHECKOUT, 'tests/script')), /^7 passed$/m);
});

test("the manual's examples have the right types, and pass their tests", async (t) => {
  const files = filesOf(['docs/typescript-rooms.md', 'docs/testing.md'].flatMap(blocksOf));
  files['tests/zod.test.ts'] = `import { assert, test, TestRoom } from 'tickshard/testing';
    test('Zod says what is wrong', () => {
      const room = new TestRoom('auction');
      room.join('ann');
      const reason = 'invalid_command: Too small: expected number to be >0 (at gold)';
      for (let sent = 0; sent < 20; sent++) assert.refused(() => room.send('ann', { gold: 0 }), reason);
    });`;
  const folder = gameFolder(t, files);
  assert.match(await tickshard(['test'], folder), /^4 passed$/m);
  await tsc([...STRICT, ...Object.keys(files)], folder);
});

test('the game that came from Colyseus has the right types, passes its test, and plays', async (t) => {
  const files = filesOf(blocksOf('docs/migrating-from-colyseus.md').filter(({ language }) => language === 'ts'));
  const folder = gameFolder(t, files);
  assert.match(await tickshard(['test'], folder), /^1 passed$/m);

  const { port } = await startServer(t, 'tickshard', { args: ['--rooms', join(folder, 'rooms')] });
  write(folder, { 'page/main.ts': files['page/main.ts'].replace('3536', port) });
  await tsc([...STRICT, '--noEmit', 'false', '--outDir', 'built', ...Object.keys(files)], folder);
  const page = startProcess([process.execPath, '--experimental-websocket', 'built/page/main.js'], { cwd: folder });
  t.after(() => page.stop('SIGKILL'));
  for (const line of [/^add \S+$/m, /^welcome \S+$/m, /^draw \S+ 50$/m]) await page.says(line);
});

for (const page of ['README.md', 'docs/finding.md', 'docs/players.md', 'docs/action-games.md']) {
  test(`the rooms of ${page} have the right types, and load`, async (t) => {
    const rooms = blocksOf(page).filter(({ language, text }) => language === 'ts' && text.includes('extends Room'));
    assert.ok(rooms.length > 0);
    // Each has a folder of its own, since two examples may name the same queue.
    const files = Object.fromEntries(rooms.map(({ text }, index) => [`rooms${index}/game.ts`, text]));
    const configs = Object.fromEntries(rooms.map((_, index) => [`${index}.toml`, `rooms = "rooms${index}"`]));
    const folder = gameFolder(t, { ...files, ...configs });
    for (const config of Object.keys(configs)) await tickshard(['check-config', config], folder);
    await tsc([...STRICT, ...Object.keys(files)], folder);
  });
}

test('a failed test names its line, and the others still run', async (t) => {
  const folder = gameFolder(t, {
    'rooms/probe.ts': read('tests/script/rooms/probe.ts'),
    'tests/broken.test.ts': 'let = ;',
    'tests/deep/a.test.ts': `import { assert, test, TestRoom } from 'tickshard/testing';
      test('differs', () => assert.equal({ a: [1, { b: 2 }] }, { a: [1, { b: '2' }] }));
      test('throws', () => { const room = new TestRoom('probe'); room.join('ann'); room.send('ann', { type: 'panic' }); });
      test('is refused', () => new TestRoom('probe').join('banned'));
      test('is not refused', () => assert.refused(() => {}, 'no'));
      test('has a stranger', async () => new TestRoom('probe').view('nobody'));
      test('works', async () => assert.equal([NaN, { a: [] }], [NaN, { a: [] }]));`,
  });
  const { message } = await tickshard(['test'], folder).then(assert.fail, (error) => error);
  for (const expected of [
    /tests\/broken.test.ts:1:/,
    /expected "2", got 2 \(at a.1.b\) at tests\/deep\/a.test.ts:2$/m,
    /a hook failed: command: Error: asked to at rooms\/probe.ts:\d+ at tests\/deep\/a.test.ts:3$/m,
    /Refused: banned at tests\/deep\/a.test.ts:4$/m,
    /but the room accepted/,
    /nobody has not joined/,
    /6 failed, 1 passed/,
  ]) {
    assert.match(message, expected);
  }
});

test('the types and the manual have the members that a room and the kit have', async (t) => {
  const list = `import * as room from 'tickshard/room'; import * as kit from 'tickshard/testing';
    const own = (kind) => Object.getOwnPropertyNames(kind.prototype).filter((name) => name !== 'constructor');
    kit.test(JSON.stringify([own(room.Room), Object.keys(room), own(kit.TestRoom), Object.keys(kit)]), () => {});`;
  const folder = gameFolder(t, { 'rooms/probe.ts': read('tests/script/rooms/probe.ts'), 'tests/list.test.ts': list });
  const [members, roomExports, kitMembers, kitExports] = JSON.parse(/\[\[.*/.exec(await tickshard(['test'], folder)));
  const names = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name).sort();
  const [types, kitTypes] = [read('client/room/index.d.ts'), read('client/room/testing.d.ts')];
  const exported = /^export (?:abstract )?(?:class|function|const) (\w+)/gm;

  members.push('initialState', 'parseCommand', 'onCommand');
  assert.deepEqual(names(types, /^ {2}protected (?:abstract |readonly )?(\w+)/gm), members.sort());
  assert.deepEqual(names(/^\| Every game[^]*?\n\n/m.exec(read('docs/typescript-rooms.md'))[0], /`(\w+)`/g), members);
  assert.deepEqual(names(types, exported), roomExports.sort());
  assert.deepEqual(names(kitTypes.split('class TestRoom')[1], /^ {2}(?!constructor)(?:readonly )?(\w+)/gm), kitMembers.sort());
  assert.deepEqual(names(kitTypes, exported), kitExports.sort());
});
