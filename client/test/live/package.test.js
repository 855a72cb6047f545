// The package as a user gets it, and the examples of its manual.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CHECKOUT, emptyFolder, run, tsc } from '../../../tests/support/commands.js';
import { startServer } from '../../../tests/support/server.js';

const inCheckout = (path) => join(CHECKOUT, path);
const pages = readdirSync(inCheckout('docs')).filter((name) => /^(client\b.*|playground)\.md$/.test(name));
const paths = [...pages.map((name) => `docs/${name}`), 'client/README.md'];
const manual = paths.map((path) => readFileSync(inCheckout(path), 'utf8')).join('');
// Those that begin with a file's name belong to a Vite project: see tests/browser/frameworks.test.js.
const examples = [...manual.matchAll(/^```([jt]s)\n(?!\/\/ \S+\n)(.*?)^```/gms)];

/** A fresh clone, as far as npm cares: nothing is installed or built in it. */
async function freshClone(t) {
  const cwd = emptyFolder(t);
  for (const path of ['package.json', 'package-lock.json', 'client', 'LICENSE-APACHE', 'LICENSE-MIT']) {
    cpSync(inCheckout(path), join(cwd, path), { recursive: true });
  }
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'All']])
    await run('git', [...settings, ...args], { cwd });
  return cwd;
}

const SOURCES = {
  'a git URL': (clone) => `git+file://${clone}`,
  'a folder': (clone) => join(clone, 'client'),
  'a packed file': async (cwd) => join(cwd, (await run('npm', ['pack', '--silent', './client'], { cwd })).trim()),
};

for (const [name, source] of Object.entries(SOURCES)) {
  test(`installed from ${name}, the examples type-check, and the one for Node runs`, async (t) => {
    const cwd = emptyFolder(t);
    writeFileSync(join(cwd, 'package.json'), '{"type":"module"}');
    await run('npm', ['install', '--offline', '--no-audit', await source(await freshClone(t))], { cwd });
    for (const path of ['node_modules/ws', 'node_modules/@types']) symlinkSync(inCheckout(path), join(cwd, path));

    const files = examples.map(([, language, code], i) => {
      writeFileSync(join(cwd, `${i}.${language}`), code);
      return `${i}.${language}`;
    });
    assert.ok(files.length >= 10);
    const flags = '--noEmit --strict --allowJs --checkJs --module nodenext --target es2022 --types ws'.split(' ');
    await tsc([...flags, ...files], cwd);

    const { port } = await startServer(t);
    const [, , forNode] = examples.find(([code]) => code.includes("from 'ws'") && code.includes('room.leave'));
    const check = "if (room.state.dots[room.you].tx !== 100) throw new Error('the move does not show');\n";
    writeFileSync(join(cwd, 'node.js'), forNode.replace('3536', port).replace('await room.leave', `${check}$&`));
    await run(process.execPath, ['node.js'], { cwd });
  });
}

test('client/types is what `npm run types` makes', async (t) => {
  const fresh = emptyFolder(t);
  await tsc(['-p', 'client', '--outDir', fresh]);
  const contents = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]);
  assert.deepEqual(contents(inCheckout('client/types')), contents(fresh));
});

test('both manifests describe one package', () => {
  const [root, client] = ['package.json', 'client/package.json'].map((path) => {
    const { name, version, license, engines, dependencies } = JSON.parse(readFileSync(inCheckout(path), 'utf8'));
    return { name, version, license, engines, dependencies };
  });
  assert.deepEqual(root, client);
});
