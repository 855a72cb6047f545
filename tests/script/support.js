import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CHECKOUT, emptyFolder, run } from '../support/commands.js';
import { BINARIES } from '../support/server.js';

export const tickshard = (args, cwd) => run(join(BINARIES, 'tickshard'), args, { cwd });

export function write(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** A game's folder with these files, in which Zod and our own npm package are installed. */
export function gameFolder(t, files) {
  const folder = emptyFolder(t);
  write(folder, { 'package.json': '{ "type": "module" }', 'node_modules/.keep': '', ...files });
  symlinkSync(join(CHECKOUT, 'node_modules/zod'), join(folder, 'node_modules/zod'));
  symlinkSync(join(CHECKOUT, 'client'), join(folder, 'node_modules/tickshard'));
  return folder;
}

export const STRICT = '--strict --noEmit --noImplicitOverride --skipLibCheck -t es2022 -m nodenext'.split(' ');
