// examples/lottery.rs is a game that is not deterministic, in three builds.
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BINARIES } from '../support/server.js';

export const LOTTERY = 'examples/lottery';

/** Has the server's next start run this build. */
export function deploy(server, build) {
  server.binary = join(server.directory, `lottery-${build}`);
  rmSync(server.binary, { force: true });
  symlinkSync(join(BINARIES, LOTTERY), server.binary);
}
