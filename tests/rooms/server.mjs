// A server as the scenarios use it, and the tokens that it accepts.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../support/commands.js';
import { makeCertificate, startNginx } from '../support/front.js';
import { statusOf } from '../support/http.js';
import { scope } from '../support/scope.js';
import { startServer } from '../support/server.js';

export { upgradeHeaders } from '../support/http.js';

const EXIT_MS = 8000;

export const SECRET = 'conformance-secret-not-for-production';
const ENV = { TICKSHARD_TOKEN_SECRET: SECRET };

export const nowSeconds = () => Math.floor(Date.now() / 1000);

/** A join token that is good for an hour, unless `payload` has its own `e`. */
export function signToken(payload, secret = SECRET) {
  const signed = `v1.${Buffer.from(JSON.stringify({ e: nowSeconds() + 3600, ...payload })).toString('base64url')}`;
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`;
}

/** Making one blocks the run, and seats time out meanwhile, so all servers share it. */
let certificate;

function certificateForRun() {
  const directory = mkdtempSync(join(tmpdir(), 'rooms-certificate-'));
  process.on('exit', () => rmSync(directory, { recursive: true }));
  return makeCertificate(directory);
}

export class Server {
  /** Ends all that it has started. */
  scope = scope();
  #front;
  #server;

  /** `front` is what clients go through: nothing, `tls` or `nginx`. */
  constructor(binary, front) {
    this.binary = binary;
    this.#front = front;
    if (front === 'tls') this.ca = (certificate ??= certificateForRun()).pem;
  }

  /** Set if the process ended without being told to. */
  get crash() {
    return this.#server?.crash;
  }

  /** Starts the process, on new ports each time, and returns once it is ready. */
  async start({ cores = 2 } = {}) {
    if (this.#server) {
      await Object.assign(this.#server, { cores }).start();
    } else {
      // Through a proxy, the demo games have to be asked for.
      const env = { ...ENV, ...(this.#front === 'nginx' && { TICKSHARD_DEMOS: 'true' }) };
      this.#server = await startServer(this.scope, this.binary, { cores, env, certificate: this.ca && certificate });
    }
    const nginx = this.#front === 'nginx' && (await startNginx(this.#server.port));
    if (nginx) this.scope.after(nginx.stop);
    /** What clients put before a path. */
    this.base = nginx.base ?? `${this.ca ? 'wss' : 'ws'}://127.0.0.1:${this.#server.port}`;
    return this;
  }

  /** Sends the signal before it returns, then resolves when the process is gone. SIGTERM must give exit code 0. */
  async stop(signal) {
    if (this.crash) throw this.crash;
    const code = await Promise.race([this.#server.stop(signal), sleep(EXIT_MS, 'still running', { ref: false })]);
    assert.equal(code, signal === 'SIGTERM' ? 0 : null, `after ${signal}: ${code}`);
  }

  async restart(signal, options) {
    await this.stop(signal);
    return this.start(options);
  }

  /** Ends the process and removes its data. */
  dispose() {
    return this.scope.end();
  }

  /** Runs another command of the same binary and returns what it printed. */
  async command(...args) {
    return (await run(this.binary, args, { cwd: tmpdir(), env: ENV })).trim();
  }

  /** The HTTP status of a GET, which with `upgrade` asks for a WebSocket. */
  status(path, { upgrade } = {}) {
    return statusOf(this.base.replace('ws', 'http') + path, { upgrade, ca: this.ca });
  }
}
