import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { emptyFolder, OUTSIDE_TARGET, run } from '../support/commands.js';
import { playArena } from './arena.js';

test('the crate file builds a binary that runs the arena and starts a game', async (t) => {
  const cwd = emptyFolder(t);
  // Installing it below is the verification.
  await run('cargo', ['package', '--locked', '-p', 'tickshard', '--allow-dirty', '--no-verify', '--target-dir', cwd]);
  const file = readdirSync(join(cwd, 'package')).find((name) => name.endsWith('.crate'));
  const paths = (await run('tar', ['-xvmf', join('package', file)], { cwd })).split('\n');
  const unwanted = /node_modules|^[^/]+\/(tests|client\/test|loadtest|target|data|scripts)\//;
  assert.deepEqual(
    paths.filter((path) => unwanted.test(path)),
    [],
  );

  const source = join(cwd, file.replace('.crate', ''));
  const install = ['install', '--locked', '--debug', '--path', source, '--root', cwd, '--target-dir', OUTSIDE_TARGET];
  await run('cargo', install, { cwd });
  const binary = join(cwd, 'bin/tickshard');
  await t.test('the arena', (t) => playArena(t, binary));

  await run(binary, ['new', 'pong'], { cwd });
  const dependency = `tickshard = { path = "${source}", default-features = false, features = ["server"] }`;
  assert.ok(readFileSync(join(cwd, 'pong/Cargo.toml'), 'utf8').includes(dependency));
  const written = readdirSync(join(cwd, 'pong')).sort();
  assert.deepEqual(written, ['.gitignore', 'Cargo.toml', 'README.md', 'jsconfig.json', 'page', 'src', 'types']);
});

test('without default features, no dependency is for Linux alone', async () => {
  const tree = async (target, ...options) => {
    const args = ['tree', '--locked', '-p', 'tickshard', '--edges', 'normal,build', '--prefix', 'none'];
    const text = await run('cargo', [...args, '--target', target, ...options]);
    return new Set(text.match(/^\S+/gm));
  };
  const linux = 'x86_64-unknown-linux-gnu';
  const [server, bare] = [await tree(linux), await tree(linux, '--no-default-features')];
  for (const name of ['glommio-ng', 'io-uring', 'linux-raw-sys', 'nix', 'rustix', 'signal-hook', 'sled', 'socket2']) {
    assert.deepEqual([name, server.has(name), bare.has(name)], [name, true, false]);
  }

  // A new dependency that does not say where it builds would slip past that list. Such crates bind to the system.
  const windows = await tree('x86_64-pc-windows-msvc', '--no-default-features');
  const bindings = [...windows].filter((name) => /^(libc|cc)$|-sys$/.test(name) && !name.startsWith('windows'));
  assert.deepEqual(bindings, []);
});
