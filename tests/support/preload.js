// Changes what the C library tells a server. Each function gives `env`, to be added to the server's environment.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

function compile(t, source) {
  const folder = mkdtempSync(join(tmpdir(), 'tickshard-preload-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const library = join(folder, 'library.so');
  execFileSync('cc', ['-shared', '-fPIC', '-o', library, fileURLToPath(new URL(source, import.meta.url))]);
  return library;
}

/** A wall clock that runs on from `atMs`. */
export const clockAt = (t, atMs) => ({
  env: { LD_PRELOAD: compile(t, 'clock.c'), CLOCK_SHIFT_S: `${Math.ceil((atMs - Date.now()) / 1000)}` },
});

/** A disk that confirms nothing between `stall` and `resume`. */
export function stallingDisk(t) {
  const library = compile(t, 'stalled-disk.c');
  const file = `${library}.stall`;
  return { env: { LD_PRELOAD: library, STALL_FILE: file }, stall: () => writeFileSync(file, ''), resume: () => rmSync(file) };
}

/** A wall clock that is right until `setOffset` puts it that many seconds ahead. */
export function steppingClock(t) {
  const library = compile(t, 'clock.c');
  const link = `${library}.step`;
  function setOffset(seconds) {
    symlinkSync(`${seconds}`, `${link}.next`);
    renameSync(`${link}.next`, link);
  }
  return { env: { LD_PRELOAD: library, CLOCK_SHIFT_S: '0', CLOCK_STEP_LINK: link }, setOffset };
}

/** A disk that gives EIO between `fail` and `mend`, on the files whose paths have `text`. Or only at the `nth` read. */
export function failingDisk(t) {
  const library = compile(t, 'failing-disk.c');
  const file = `${library}.fault`;
  return {
    env: { LD_PRELOAD: library, FAULT_FILE: file },
    fail: (text, nth = '') => writeFileSync(file, `${text} ${nth}`),
    mend: () => rmSync(file),
  };
}
