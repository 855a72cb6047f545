import FakeTimers from '@sinonjs/fake-timers';
import { RoomClient } from '../src/index.js';

/** Virtual time, and a WebSocket class and an HTTP server whose far ends the test plays. */
export function fakeWorld(t) {
  const clock = FakeTimers.install({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  t.after(() => clock.uninstall());
  const sockets = [];
  /** `answer` gives `[status, body]`, or nothing for a server that cannot be reached. */
  const http = { requests: [], answer: () => undefined };
  t.mock.method(globalThis, 'fetch', async (url, init) => {
    http.requests.push({ url, ...init });
    const [status, body] = (await http.answer(url, init)) ?? [];
    if (!status) throw new TypeError('fetch failed');
    return { status, json: async () => body };
  });

  class WebSocket {
    readyState = 0;
    bufferedAmount = 0;
    pings = 0;
    #sent = [];

    constructor(url) {
      this.url = new URL(url);
      this.madeAt = clock.now;
      sockets.push(this);
    }

    send(data) {
      if (data === 'ping' || data === '{"type":"Ping"}') this.pings++;
      else this.#sent.push(typeof data === 'string' ? JSON.parse(data) : data);
    }

    close() {
      this.readyState = 3;
    }

    /** What the client has sent since the last call, pings aside. */
    take() {
      return this.#sent.splice(0);
    }

    accept() {
      this.readyState = 1;
      this.onopen();
    }

    say(...messages) {
      for (const message of messages) {
        const raw = typeof message === 'string' || message instanceof ArrayBuffer;
        this.onmessage({ data: raw ? message : JSON.stringify(message) });
      }
    }

    hangUp(code = 1006, reason = '') {
      this.readyState = 3;
      this.onclose({ code, reason });
    }
  }

  /** Lets time pass until the client opens another socket. */
  async function nextSocket() {
    const count = sockets.length;
    await clock.tickAsync(0);
    while (sockets.length === count && clock.countTimers() > 0) await clock.nextAsync();
    if (sockets.length === count) throw new Error('the client has stopped connecting');
    return sockets.at(-1);
  }

  return { clock, sockets, http, WebSocket, nextSocket };
}

export const welcome = (fields) => ({
  t: 'welcome',
  v: 5,
  you: 'me',
  seq: 0,
  tick: 0,
  tickRate: 0,
  state: { n: 0 },
  players: [{ id: 'me', connected: true }],
  ...fields,
});

/** A RoomClient whose socket is open. `greeting` is added to its welcome; with null, none is sent. */
export async function fakeRoom(t, greeting = {}, options = {}) {
  const world = fakeWorld(t);
  const room = new RoomClient('ws://game.test/rooms/arena/lobby', { WebSocket: world.WebSocket, ...options });
  const reconnect = async (fields) => {
    const socket = await world.nextSocket();
    socket.accept();
    if (fields) socket.say(welcome(fields), 'pong');
    return socket;
  };
  return { ...world, room, reconnect, socket: await reconnect(greeting) };
}

/** Resolves to `ok`, or to why not. */
export const outcome = (promise) =>
  promise.then(
    () => 'ok',
    (error) => error.reason ?? error.code,
  );

export function record(emitter, event) {
  const calls = [];
  emitter.on(event, (...args) => calls.push(args));
  return calls;
}

export const bytes = (hex) => new Uint8Array(Buffer.from(hex.replaceAll(/\s/g, ''), 'hex')).buffer;

/** mulberry32: whole numbers below the argument. */
export function seededRandom(seed) {
  return (bound) => {
    seed = (seed + 0x6d2b79f5) | 0;
    let x = Math.imul(seed ^ (seed >>> 15), seed | 1);
    x ^= x + Math.imul(x ^ (x >>> 7), x | 61);
    return ((x ^ (x >>> 14)) >>> 0) % bound;
  };
}
