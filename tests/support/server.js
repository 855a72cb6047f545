import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DRIVER } from './drivers.js';
import { statusOf } from './http.js';
import { freePort } from './ports.js';
import { startProcess } from './process.js';
import { until } from './until.js';

export const BINARIES = resolve(process.env.TICKSHARD_BIN ?? fileURLToPath(new URL('../../target/debug', import.meta.url)));
const START_ATTEMPTS = 3;

const directories = new Set();
const remove = (directory) => directories.delete(directory) && rmSync(directory, { recursive: true, maxRetries: 5 });
process.on('exit', () => directories.forEach(remove));

/**
 * Runs a real server on loopback, with a data directory of its own, until the test `t` ends. Each start takes a new
 * port: a proxy gives clients an address that stays. `binary` and `cores` may be changed for the next start.
 *
 * `env` is added to its environment, and `args` to `serve`. `config` is the text of its config file. `certificate`, from
 * `makeCertificate`, turns TLS on.
 */
export async function startServer(t, program = 'tickshard', { env, args = [], cores = 2, config, certificate } = {}) {
  const binary = resolve(BINARIES, program);
  if (!existsSync(binary))
    throw new Error(`${binary} is missing: run \`cargo build --bins --examples --features cluster\`, or set TICKSHARD_BIN`);
  const directory = mkdtempSync(join(tmpdir(), 'tickshard-test-'));
  directories.add(directory);
  if (config !== undefined) {
    writeFileSync(join(directory, 'tickshard.toml'), config, { mode: 0o600 });
    args = ['--config', 'tickshard.toml', ...args];
  }
  env = { ...process.env, ...(DRIVER.proof && { TICKSHARD_LOG__LEVEL: 'info' }), ...certificate?.env, ...env };
  let running;
  let isWanted = false;

  const server = {
    binary,
    directory,
    cores,

    get log() {
      return running.log;
    },

    set log(text) {
      running.log = text;
    },

    /** An error, if the process has ended without being told to. */
    get crash() {
      if (!isWanted || running.isRunning()) return undefined;
      const { exitCode, signalCode } = running.child;
      return new Error(`${program} ended by itself (${exitCode ?? signalCode}): ${running.log.slice(-250)}`);
    },

    async start(attempt = 1) {
      server.port = await freePort();
      server.url = `${certificate ? 'https' : 'http'}://127.0.0.1:${server.port}/`;
      server.admin = `127.0.0.1:${await freePort()}`;
      if (!directories.has(directory)) throw new Error('the test is over');
      const addresses = ['--listen', `127.0.0.1:${server.port}`, '--admin-listen', server.admin];
      const options = [...addresses, '--data-dir', 'data', '--cores', server.cores, ...DRIVER.args, ...args];
      running = startProcess([...DRIVER.wrap, server.binary, 'serve', ...options], { cwd: directory, env });
      server.pid = running.pid;
      isWanted = true;
      const isReady = async () => (await statusOf(`${server.url}readyz`, { ca: certificate?.pem }).catch(() => 0)) === 200;
      await until(() => !running.isRunning() || isReady());
      if (running.isRunning()) return void (DRIVER.proof && (await running.says(DRIVER.proof)));
      await running.exited;
      const isPortTaken = running.log.includes('is already in use');
      // Another process can take a free port first.
      if (!isPortTaken || attempt === START_ATTEMPTS) throw new Error(`${program} did not start: ${running.log}`);
      await server.start(attempt + 1);
    },

    /** Resolves to the exit code. */
    stop(signal) {
      isWanted = false;
      return running.stop(signal);
    },

    async restart(signal, { wipe = false } = {}) {
      await server.stop(signal);
      if (wipe) rmSync(join(directory, 'data'), { recursive: true });
      await server.start();
    },
  };

  t.after(async () => {
    if (running) await server.stop('SIGKILL');
    remove(directory);
  });
  await server.start();
  return server;
}
