import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { BINARIES } from './support/server.js';

test("duel's rules pass their own tests", () => {
  const args = ['test', '--rooms', 'src/bin/tickshard/rooms', 'tests/duel/rules.test.ts'];
  execFileSync(join(BINARIES, 'tickshard'), args, { cwd: new URL('..', import.meta.url), stdio: 'inherit' });
});
