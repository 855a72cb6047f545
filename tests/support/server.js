import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from './ports.js';
import { until } from './until.js';

export const BINARIES = resolve(process.env.TICKSHARD_BIN ?? fileURLToPath(new URL('../../target/debug', import.meta.url)));
const START_ATTEMPTS = 3;

/**
 * Runs a real server on loopback, with a data directory of its own, until the test `t` ends. Each start takes a new
 * port: a proxy gives clients an address that stays. `env` is added to its environment, and `args` to `serve`.
 */
export async function startServer(t, program = 'tickshard', { env, args = [], cores = 2 } = {}) {
  const binary = resolve(BINARIES, program);
  if (!existsSync(binary))
    throw new Error(`${binary} is missing: run \`cargo build --bins --examples\`, or set TICKSHARD_BIN`);
  const directory = mkdtempSync(join(tmpdir(), 'tickshard-test-'));
  let child;
  let exited;
  const running = () => child.exitCode === null && child.signalCode === null;
  const kill = () => child.kill('SIGKILL');

  const server = {
    binary,
    directory,
    cores,

    async start(attempt = 1) {
      server.port = await freePort();
      server.url = `http://127.0.0.1:${server.port}/`;
      server.admin = `127.0.0.1:${await freePort()}`;
      const addresses = ['--listen', `127.0.0.1:${server.port}`, '--admin-listen', server.admin];
      const options = { cwd: directory, env: { ...process.env, ...env } };
      child = spawn(binary, ['serve', ...addresses, '--data-dir', 'data', '--cores', server.cores, ...args], options);
      exited = once(child, 'close');
      Object.assign(server, { pid: child.pid, log: '' });
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (server.log += chunk));
      const ready = () =>
        fetch(`${server.url}readyz`).then(
          ({ ok }) => ok,
          () => false,
        );
      await until(() => !running() || ready());
      if (running()) return;
      await exited;
      // Another process can take a free port first.
      if (attempt === START_ATTEMPTS) throw new Error(`${program} did not start: ${server.log}`);
      await server.start(attempt + 1);
    },

    /** Resolves to the exit code. */
    async stop(signal) {
      child.kill(signal);
      return (await exited)[0];
    },

    async restart(signal, { wipe = false } = {}) {
      await server.stop(signal);
      if (wipe) rmSync(join(directory, 'data'), { recursive: true });
      await server.start();
    },
  };

  process.on('exit', kill);
  t.after(async () => {
    process.off('exit', kill);
    await server.stop('SIGKILL');
    rmSync(directory, { recursive: true });
  });
  await server.start();
  return server;
}
