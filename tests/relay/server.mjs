// A real server whose config `import-config` made of a Signal Fish Server config.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { emptyFolder } from '../support/commands.js';
import { BINARIES, startServer } from '../support/server.js';
import { Context } from './harness.mjs';

export const OPEN = { enforce_app_id_allowlist: false };

/**
 * Runs it until the test `t` ends. `toml` is appended to the imported config.
 * `server.clients()` gives the factories that scenarios use, for the server's current address.
 */
export async function startRelay(t, json, { toml = '', cores = 3 } = {}) {
  const theirs = join(emptyFolder(t), 'config.json');
  writeFileSync(theirs, JSON.stringify(json));
  const imported = execFileSync(join(BINARIES, 'tickshard'), ['import-config', theirs], { stdio: 'pipe' });
  const server = await startServer(t, 'tickshard', { cores, config: `${imported}\n${toml}`, args: ['--demos'] });
  server.clients = () => {
    const context = new Context(`ws://127.0.0.1:${server.port}`);
    t.after(() => context.clients.forEach((client) => client.drop()));
    return context;
  };
  return server;
}
