import { mock } from 'node:test';
import RealWebSocket from 'ws';
import { RoomClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../rooms/server.mjs';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { Puppet } from './puppet.js';

/** Scripts name this server, which does not exist. */
export const SERVER = 'ws://game.test/';

/** Runs the JavaScript client against a real server until `t` ends, and writes down as steps all that happens to it. */
export async function startRecorder(t, program, roundTripMs = 40) {
  const server = await startServer(t, program, { env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const proxy = await startProxy(t, server, { roundTripMs });
  const [steps, log] = [[], []];
  let startedAt, socket;
  const note = (...step) => steps.push([Math.floor(performance.now() - (startedAt ??= performance.now())), ...step]);
  /** In a script, a token is the player's id. */
  const real = (address) => {
    const url = new URL(String(address).replace(/^\w+:\/\/game.test\//, proxy.url));
    url.searchParams.set('token', signToken({ p: url.searchParams.get('token') }));
    return url;
  };

  const realFetch = fetch;
  const mocks = [
    mock.method(Math, 'random', () => 1),
    mock.method(console, 'error', () => {}),
    mock.method(globalThis, 'fetch', async (url, init) => {
      const close = steps.findLast(([, action]) => action === 'close');
      const response = await realFetch(real(url), init);
      close.push([response.status, await response.clone().json()]);
      return response;
    }),
  ];
  t.after(() => mocks.forEach((mocked) => mocked.mock.restore()));

  class WebSocket extends RealWebSocket {
    #isWanted = true;

    constructor(address) {
      super(real(address));
      socket = this;
      const noteIfWanted = (...step) => this.#isWanted && note(...step);
      this.on('open', () => noteIfWanted('open'));
      this.on('message', (data, isBinary) => noteIfWanted(isBinary ? 'binary' : 'text', Buffer.from(data).toString(isBinary ? 'hex' : 'utf8')));
      this.on('close', (code, reason) => noteIfWanted('close', code, String(reason)));
    }

    close(code, reason) {
      // `ws` calls this too, with the reason as bytes, when it is the server that closes.
      if (!Buffer.isBuffer(reason)) this.#isWanted = false;
      super.close(code, reason);
    }
  }

  const puppet = new Puppet(WebSocket, (...entry) => log.push(entry));
  t.after(() => puppet.quit());
  const recorder = {
    server,
    proxy,
    steps,
    log,
    get room() {
      return puppet.room;
    },
    /** Takes a game step. */
    do(action, ...args) {
      note(action, ...args);
      return puppet[action](...args);
    },
    /** Resolves once the client has a connection, and has measured it. */
    isOpen: () => until(() => puppet.room.status === 'open' && puppet.room.rtt !== undefined),
    join: (path, options) => recorder.do('join', `${SERVER}rooms/${path}`, { token: 'ann', ...options }),
    /** Hands the client a message that the server did not send. */
    inject: (data) => socket.emit('message', Buffer.from(data), typeof data !== 'string'),
    /** Another player, who is not recorded. */
    async other(path, options) {
      const other = new RoomClient(`${proxy.url}rooms/${path}`, { token: signToken({ p: 'bob' }), WebSocket: RealWebSocket, ...options });
      t.after(() => other.close());
      return other.opened();
    },
  };
  return recorder;
}
