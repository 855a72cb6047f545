import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const CHECKOUT = resolve(fileURLToPath(import.meta.url), '../../..');
export const TARGET = resolve(CHECKOUT, process.env.CARGO_TARGET_DIR ?? 'target');

/** For builds outside the checkout. They share this target directory, so each dependency is compiled once. */
export const OUTSIDE_TARGET = join(TARGET, 'outside');

/** Resolves to what the program printed. If it fails, so does this, with all of its output. */
export async function run(program, args, { cwd = CHECKOUT, env } = {}) {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 64 << 20 };
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

export const tsc = (args, cwd) => run(join(CHECKOUT, 'node_modules/.bin/tsc'), args, { cwd });

/** An empty folder outside the checkout, until the test `t` ends. */
export function emptyFolder(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tickshard-test-')));
  t.after(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}
