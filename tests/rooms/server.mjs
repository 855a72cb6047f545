// One server process with its own ports and data directory, and the tokens that it accepts.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { createHmac, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { get as httpGet } from 'node:http';
import { get as httpsGet } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { makeCertificate, startNginx } from '../support/front.js';
import { freePort } from '../support/ports.js';

const START_MS = 15000;
const EXIT_MS = 8000;
const HTTP_MS = 8000;

export const SECRET = 'conformance-secret-not-for-production';
const ENV = { ...process.env, TICKSHARD_TOKEN_SECRET: SECRET };

export const nowSeconds = () => Math.floor(Date.now() / 1000);

/** A join token that is good for an hour, unless `payload` has its own `e`. */
export function signToken(payload, secret = SECRET) {
  const signed = `v1.${Buffer.from(JSON.stringify({ e: nowSeconds() + 3600, ...payload })).toString('base64url')}`;
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`;
}

const live = new Set();

// However the run ends, no server outlives it.
process.on('exit', () => live.forEach((server) => server.abandon()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

/** Making one blocks the run, and seats time out meanwhile, so all servers share it. */
let certificate;

function certificateForRun() {
  const directory = mkdtempSync(join(tmpdir(), 'rooms-certificate-'));
  process.on('exit', () => rmSync(directory, { recursive: true }));
  return makeCertificate(directory);
}

export class Server {
  /** Set if the process ended without being told to. */
  crash = null;
  #directory = mkdtempSync(join(tmpdir(), 'rooms-conformance-'));
  #front;
  #env;
  #nginx;
  #child = null;
  #exit = null;
  #signalled = false;

  /** `front` is what clients go through: nothing, `tls` or `nginx`. */
  constructor(binary, front) {
    this.binary = binary;
    this.#front = front;
    if (front === 'tls') ({ pem: this.ca, env: this.#env } = certificate ??= certificateForRun());
    // Through a proxy, the demo games have to be asked for.
    if (front === 'nginx') this.#env = { TICKSHARD_DEMOS: 'true' };
    live.add(this);
  }

  /** Starts the process, on new ports each time, and returns once it is ready. */
  async start({ cores = 2 } = {}) {
    const port = await freePort();
    this.address = `127.0.0.1:${port}`;
    this.#nginx?.stop();
    if (this.#front === 'nginx') this.#nginx = await startNginx(port);
    /** What clients put before a path. */
    this.base = this.#nginx?.base ?? `${this.ca ? 'wss' : 'ws'}://${this.address}`;
    const admin = `127.0.0.1:${await freePort()}`;
    assert.ok(live.has(this), 'the scenario is over');
    this.#spawn([
      'serve', '--listen', this.address, '--admin-listen', admin,
      '--data-dir', join(this.#directory, 'data'), '--cores', String(cores),
    ]);
    for (const deadline = Date.now() + START_MS; Date.now() < deadline && live.has(this); await sleep(20)) {
      if (this.crash) throw this.crash;
      if (await this.status('/readyz').catch(() => null) === 200) return this;
    }
    assert.fail('/readyz did not answer 200 in time');
  }

  #spawn(args) {
    const child = spawn(this.binary, args, { cwd: this.#directory, env: { ...ENV, ...this.#env }, stdio: ['ignore', 'pipe', 'pipe'] });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output = (output + chunk).slice(-250)));
    this.#child = child;
    this.#signalled = false;
    this.#exit = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('exit', (code, signal) => resolve(code ?? signal));
    }).then((status) => {
      if (!this.#signalled) this.crash = new Error(`the server ended by itself (${status}): ${output}`);
      return status;
    });
  }

  /** Sends the signal before it returns, then resolves when the process is gone. SIGTERM must give exit code 0. */
  async stop(signal) {
    this.#signalled = true;
    this.#child.kill(signal);
    const status = await Promise.race([this.#exit, sleep(EXIT_MS, 'still running', { ref: false })]);
    assert.equal(status, signal === 'SIGTERM' ? 0 : signal, `after ${signal}: ${status}`);
  }

  async restart(signal, options) {
    await this.stop(signal);
    return this.start(options);
  }

  /** Ends the process and removes its data. */
  async dispose() {
    if (this.#child) await this.stop('SIGKILL').catch(() => {});
    this.abandon();
  }

  /** `dispose` for when there is no time to wait. */
  abandon() {
    live.delete(this);
    this.#child?.kill('SIGKILL');
    this.#nginx?.stop();
    rmSync(this.#directory, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Runs another command of the same binary and returns what it printed. */
  async command(...args) {
    const options = { cwd: this.#directory, env: ENV, timeout: START_MS, killSignal: 'SIGKILL' };
    return (await promisify(execFile)(this.binary, args, options)).stdout.trim();
  }

  /** The HTTP status of a GET, which with `upgrade` asks for a WebSocket. */
  status(path, { upgrade = false } = {}) {
    const headers = upgrade ? upgradeHeaders() : {};
    return new Promise((resolve, reject) => {
      const request = (this.ca ? httpsGet : httpGet)(this.base.replace('ws', 'http') + path, { headers, ca: this.ca, agent: false, timeout: HTTP_MS });
      request.on('response', (response) => resolve(response.resume().statusCode));
      request.on('upgrade', (response, socket) => {
        socket.destroy();
        resolve(response.statusCode);
      });
      request.on('timeout', () => request.destroy(new Error(`GET ${path} timed out`)));
      request.on('error', reject);
    });
  }
}

export function upgradeHeaders() {
  return {
    Connection: 'Upgrade',
    Upgrade: 'websocket',
    'Sec-WebSocket-Version': '13',
    'Sec-WebSocket-Key': randomBytes(16).toString('base64'),
  };
}
