import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { cpuMs } from '../benches/support.mjs';

/** The kernel rounds the user's time and its own down to hundredths of a second. */
const ROUNDING_MS = 20;

function ownCpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

test("a benchmark's CPU time includes the threads that have ended", async () => {
  const spin = `const ownCpuMs = ${ownCpuMs}; for (const endMs = ownCpuMs() + 300; ownCpuMs() < endMs; );`;
  await once(new Worker(spin, { eval: true }), 'exit');
  const [beforeMs, measuredMs, afterMs] = [ownCpuMs(), cpuMs(process.pid), ownCpuMs()];
  assert.ok(measuredMs >= beforeMs - ROUNDING_MS && measuredMs <= afterMs + ROUNDING_MS, `${measuredMs} ms of ${beforeMs}`);
});
