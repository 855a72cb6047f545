// A directory in which an operator runs the real binary, and visitors from any loopback address.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import WebSocket from 'ws';
import { RoomClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../rooms/server.mjs';
import { statusOf } from '../support/http.js';
import { freePort } from '../support/ports.js';
import { startProcess } from '../support/process.js';
import { BINARIES } from '../support/server.js';
import { PATIENCE_MS, until } from '../support/until.js';

export const PROBE = 'examples/probe';
export const range = (n) => Array.from({ length: n }, (_, i) => i);

/** Starts its command again whenever that ends, with the socket that it was given, as systemd would. */
const RESTARTER = `while :; do sh -c 'echo "pid $$"; LISTEN_PID=$$ exec "$@"' - "$@"; echo "exit $?"; done`;

export class Site {
  directory = mkdtempSync(join(tmpdir(), 'tickshard-ops-'));
  env = { PATH: `${process.env.PATH}:/usr/sbin`, TICKSHARD_TOKEN_SECRET: SECRET };
  adminPort = 0;
  #undo = [];

  /** Everything that it starts ends with the test `t`. */
  constructor(t, program = 'tickshard') {
    this.binary = join(BINARIES, program);
    const end = () => {
      process.off('exit', end);
      this.#undo.splice(0).forEach((undo) => undo());
      rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
    };
    process.on('exit', end);
    t.after(end);
  }

  /** Calls `undo` when the test ends. */
  defer(undo) {
    this.#undo.push(undo);
  }

  write(name, text) {
    writeFileSync(join(this.directory, name), text, { mode: 0o600 });
    return join(this.directory, name);
  }

  #command({ config, args = [], wrap = [], cores = 2 }) {
    const file = config === undefined ? [] : ['--config', this.write('tickshard.toml', config)];
    const ports = [...(args.includes('--listen') ? [] : ['--listen', '127.0.0.1:0']), '--admin-listen', `127.0.0.1:${this.adminPort}`];
    return [...wrap, this.binary, 'serve', ...ports, '--cores', `${cores}`, ...file, ...args];
  }

  /** Runs a command to its end. */
  exec([command, ...args], env) {
    const options = { cwd: this.directory, env: { ...this.env, ...env }, encoding: 'utf8', timeout: PATIENCE_MS };
    const { status, stdout, stderr, error } = spawnSync(command, args, { ...options, killSignal: 'SIGKILL' });
    if (error) throw error;
    return { status, output: stdout + stderr };
  }

  /** For a server that is expected not to start. */
  attempt(options) {
    return this.exec(this.#command(options), options.env);
  }

  /** Starts a process in a group of its own, and gathers what it prints in `log`. */
  spawn(command, env) {
    const running = startProcess(command, { cwd: this.directory, env: { ...this.env, ...env }, detached: true });
    this.defer(running.kill);
    return running;
  }

  /** Runs a suite of tests with Node, and resolves to its output. It must pass. */
  async passes(args, env) {
    const suite = this.spawn([process.execPath, ...args], { TICKSHARD_BIN: BINARIES, ...env });
    assert.equal(await suite.exited, 0, suite.log);
    return suite.log;
  }

  /** Options: `config` (the file's text), `args`, `env`, `cores` and `wrap` (a command that runs the server). */
  async start(options = {}) {
    const server = this.spawn(this.#command(options), options.env);
    this.port = Number((await server.says(/open https?:\/\/\S+:(\d+)\//))[1]);
    return server;
  }

  /** Starts the server on a socket that outlives it. `restart()` resolves to the old process's exit code. */
  async activate(options = {}) {
    this.port = await freePort();
    const passed = Object.keys({ ...this.env, ...options.env }).map((name) => `--setenv=${name}`);
    const wrap = ['systemd-socket-activate', `--listen=127.0.0.1:${this.port}`, ...passed, 'sh', '-c', RESTARTER, '-'];
    const unit = this.spawn(this.#command({ ...options, wrap: [...(options.wrap ?? []), ...wrap] }), options.env);
    const all = (pattern) => [...unit.log.matchAll(pattern)].map((found) => Number(found[1]));
    unit.restart = async () => {
      const exits = all(/^exit (\d+)$/gm).length;
      process.kill(all(/^pid (\d+)$/gm).at(-1), 'SIGTERM');
      return (await until(() => all(/^exit (\d+)$/gm).length > exits && all(/^exit (\d+)$/gm)))[exits];
    };
    await unit.says(/Listening on/);
    await until(async () => (await this.status('/readyz')) === 200);
    return unit;
  }

  /** Options: `method`, `headers`, `upgrade`, and `localAddress`. */
  status(path, { port = this.port, ...options } = {}) {
    return statusOf(`http://127.0.0.1:${port}`, { path, ...options });
  }

  path(room, player, secret) {
    return `/rooms/${room}?v=5&token=${signToken({ p: player }, secret)}`;
  }

  socket(path, options) {
    const socket = new WebSocket(`ws://127.0.0.1:${this.port}${path}`, { perMessageDeflate: false, ...options });
    this.defer(() => socket.terminate());
    return socket.on('error', () => {});
  }

  /** One attempt to join. `outcome` is `welcome`, or how it was refused. */
  visit(room, player, options) {
    const socket = this.socket(this.path(room, player), options);
    return new Promise((resolve) => {
      socket.once('message', (text) => resolve({ socket, outcome: JSON.parse(text).t }));
      socket.once('error', ({ message }) => resolve({ outcome: message.replace('Unexpected server response: ', '') }));
      socket.once('close', (code, reason) => resolve({ outcome: `${code} ${reason}` }));
    });
  }

  /** A player with our own client, once seated. */
  async play(room, player, options) {
    const url = `ws://127.0.0.1:${this.port}/rooms/${room}`;
    const patience = { timeoutMs: PATIENCE_MS, keepCommandsMs: 2 * PATIENCE_MS };
    const client = new RoomClient(url, { WebSocket, token: signToken({ p: player }), ...patience, ...options });
    this.defer(() => client.close());
    await until(() => client.state);
    return client;
  }
}

/** For the result of `exec` or `attempt`. */
export function assertFails({ status, output }, pattern) {
  assert.match(output, pattern);
  assert.doesNotMatch(output, /panicked/);
  assert.equal(status, 1);
}

/** A field of /proc/PID/status that is in kB, such as VmRSS. */
export function memoryMb(pid, field) {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}
