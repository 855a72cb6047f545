// The package as a user gets it, and the examples of its manual.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { startServer } from '../../../tests/support/server.js';

const inRepository = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

test('the examples type-check against the packed package, and the one for Node runs', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'tickshard-package-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) =>
    promisify(execFile)(program, args, { cwd, timeout: 120_000 }).catch(({ stdout, stderr }) =>
      assert.fail(stdout + stderr),
    );

  writeFileSync(join(cwd, 'package.json'), '{"type":"module"}');
  const { stdout } = await run('npm', 'pack', '--silent', inRepository('client'));
  await run('npm', 'install', '--offline', '--no-audit', `./${stdout.trim()}`);
  cpSync(inRepository('node_modules/ws'), join(cwd, 'node_modules/ws'), { recursive: true });
  symlinkSync(inRepository('node_modules/@types'), join(cwd, 'node_modules/@types'));

  const manual = ['docs/client.md', 'client/README.md']
    .map((path) => readFileSync(inRepository(path), 'utf8'))
    .join('');
  const examples = [...manual.matchAll(/^```([jt]s)\n(.*?)^```/gms)];
  const files = examples.map(([, language, code], i) => {
    writeFileSync(join(cwd, `${i}.${language}`), code);
    return `${i}.${language}`;
  });
  assert.ok(files.length >= 7);
  const flags = '--noEmit --strict --allowJs --checkJs --module nodenext --target es2022 --types ws'.split(' ');
  await run(inRepository('node_modules/.bin/tsc'), ...flags, ...files);

  const { port } = await startServer(t);
  const [, , forNode] = examples.find(([code]) => code.includes("from 'ws'"));
  const check = "if (room.state.dots[room.you].tx !== 100) throw new Error('the move does not show');\n";
  writeFileSync(join(cwd, 'node.js'), forNode.replace('3536', port).replace('await room.leave', `${check}$&`));
  await run(process.execPath, 'node.js');
});
