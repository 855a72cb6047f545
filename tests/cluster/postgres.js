import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';

const SCRIPT = fileURLToPath(new URL('postgres', import.meta.url));

/** Nodes must keep it out of their logs. The server itself trusts loopback. */
export const PASSWORD = 'hunter2-of-the-database';

export const urlOf = (ports, database = 'postgres') =>
  `postgres://game:${PASSWORD}@${ports.map((port) => `127.0.0.1:${port}`)}/${database}`;

/** Runs a real PostgreSQL on loopback until the test `t` ends: a new one, or a standby of `primary`. */
export async function startPostgres(t, { primary, settings = [] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tickshard-postgres-'));
  const run = async (...args) => (await promisify(execFile)(SCRIPT, [folder, ...args])).stdout.trim();
  const at = ({ port }) => ['-h', '127.0.0.1', '-p', port, '-U', 'game'];
  let child;
  let exited;

  const postgres = {
    port: await freePort(),

    /** Gives the rows, each as text. */
    async sql(statement) {
      return (await run('psql', ...at(postgres), '-d', 'postgres', '-XAtc', statement)).split('\n').filter(Boolean);
    },

    async start() {
      const options = ['-D', 'data', '-h', '127.0.0.1', '-k', '', '-p', postgres.port, ...settings];
      child = spawn(SCRIPT, [folder, 'postgres', ...options], { stdio: 'ignore' });
      exited = once(child, 'exit');
      postgres.pid = child.pid;
      await until(() => postgres.sql('SELECT 1').catch(() => false));
    },

    /** Ends every process at once, as a crash does. */
    async crash() {
      child?.kill('SIGQUIT');
      await exited;
    },
  };
  t.after(async () => {
    await postgres.crash();
    rmSync(folder, { recursive: true, maxRetries: 3 });
  });
  if (primary) await run('pg_basebackup', ...at(primary), '-D', 'data', '-R', '--checkpoint=fast', '--no-sync');
  else await run('initdb', '-D', 'data', '-U', 'game', '-A', 'trust', '--no-sync');
  await postgres.start();
  return postgres;
}
