// The conformance suites and the crash tests on epoll: asked for, and taken because io_uring is forbidden.
// `scripts/test` runs them on io_uring by themselves. Each server that they start must name its driver in its log.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { CHECKOUT } from '../support/commands.js';
import { BINARIES } from '../support/server.js';
import { PROBE, Site } from './site.js';

const TEST_KILLS = '10';
const DRIVERS = ['epoll', 'seccomp'];
/** It sleeps for over a minute, so it runs beside the others. Those take turns, to leave CPU for the other test files. */
const WAITING = 'crash/timeouts.test.js';
const crashTests = readdirSync(join(CHECKOUT, 'tests/crash')).map((name) => `crash/${name}`);
const BUSY = [
  ...crashTests.filter((file) => file.endsWith('.test.js') && file !== WAITING).map((file) => [file]),
  ['rooms/run.mjs', '--server', join(BINARIES, 'tickshard'), '--probe', join(BINARIES, PROBE)],
  ['relay/conformance.test.mjs'],
];

function suite(TEST_IO, [file, ...args]) {
  test(`${file} with TEST_IO=${TEST_IO}`, (t) => new Site(t).passes([join(CHECKOUT, 'tests', file), ...args], { TEST_IO, TEST_KILLS }));
}

describe('without io_uring', { concurrency: true }, () => {
  for (const driver of DRIVERS) suite(driver, [WAITING]);
  describe('in turn', { concurrency: 1 }, () => {
    for (const command of BUSY) for (const driver of DRIVERS) suite(driver, command);
  });
});
