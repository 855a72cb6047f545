// The black-box suites again, with `arena`, `arena-near` and `probe` replaced by those of ./rooms.
import { join } from 'node:path';
import { test } from 'node:test';
import { Site } from '../ops/site.js';
import { CHECKOUT } from '../support/commands.js';
import { BINARIES } from '../support/server.js';

const env = { TICKSHARD_ROOMS: join(CHECKOUT, 'tests/script/rooms') };
// It has no `probe` of its own.
const STOCK = join(BINARIES, 'tickshard');

for (const [file, ...args] of [['rooms/run.mjs', '--server', STOCK, '--probe', STOCK], ['crash/faults.test.js']]) {
  test(`${file} in TypeScript`, (t) => new Site(t).passes([join(CHECKOUT, 'tests', file), ...args], env));
}
