/** @typedef {'connecting' | 'open' | 'closed'} Status */
/** @typedef {{ code: number, reason: string, error?: unknown }} CloseCause */
/** @typedef {new (url: string) => any} SocketClass A WebSocket class: the platform's, or that of the `ws` package. */
/** @typedef {ReturnType<typeof setTimeout> | undefined} Timer */

/**
 * @typedef {object} LinkOwner
 * @property {(failures: number) => string | Promise<string>} address asked before each attempt
 * @property {() => void} [onOpen]
 * @property {(data: string | ArrayBuffer) => void} onMessage if it throws, the connection is dropped
 * @property {(cause: CloseCause) => void} onDown must call `retry` or `close`
 * @property {string} pingText
 */

/** The code of an ending that no close frame explains. */
const ABNORMAL = 1006;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** A server that announced its restart is back in a moment: this many tries come before any backing off. */
const RETRIES_AFTER_RESTART = 20;
/** Redirects are followed at once, unless they go round in a circle. */
const REDIRECTS_WITHOUT_WAIT = 4;

/**
 * Resolves an address, relative to the page if there is one, to a WebSocket URL.
 * @param {string | URL} address
 */
export function socketUrl(address) {
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  let url;
  try {
    url = new URL(address, base);
  } catch {
    // Reported below, without the address: it may hold a token.
  }
  if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
    throw new TypeError('tickshard: the address must start with ws:// or wss://, or in a page be a relative one');
  }
  url.protocol = url.protocol.replace('http', 'ws');
  url.hash = '';
  return url;
}

/** One WebSocket at a time, opened again with backoff. Only a pong proves it alive, since that needs both directions. */
export class Link {
  /** @type {number | undefined} smoothed, in milliseconds */
  rtt;

  #owner;
  #Socket;
  #pingIntervalMs;
  #timeoutMs;
  /** @type {any} */
  #socket;
  /** Changes whenever an attempt is abandoned, so that its late events are ignored. */
  #attempt = 0;
  #failures = 0;
  #quickRetries = 0;
  /** @type {{ sentAt: number, deadline: Timer, done: (answered: boolean) => void }[]} */
  #pings = [];
  #lastPingAt = 0;
  /** @type {Timer} the next retry, the end of the time to connect, or the next ping */
  #timer;

  /**
   * @param {LinkOwner} owner
   * @param {{ WebSocket?: SocketClass, pingIntervalMs: number, timeoutMs?: number }} options
   */
  constructor(owner, { WebSocket = globalThis.WebSocket, pingIntervalMs, timeoutMs = 10_000 }) {
    if (!WebSocket) {
      throw new TypeError(
        'tickshard: this runtime has no WebSocket (Node has one from version 22). Run `npm install ws`, ' +
          "add `import WebSocket from 'ws'`, and pass `{ WebSocket }` in the options.",
      );
    }
    this.#owner = owner;
    this.#Socket = WebSocket;
    this.#pingIntervalMs = pingIntervalMs;
    this.#timeoutMs = timeoutMs;
  }

  get unsentBytes() {
    return /** @type {number} */ (this.#socket?.bufferedAmount ?? 0);
  }

  async connect() {
    const attempt = this.#abandon();
    const current = () => attempt === this.#attempt;
    this.#timer = setTimeout(() => this.drop('timeout'), this.#timeoutMs);
    let failure = 'token_failed';
    try {
      const address = await this.#owner.address(this.#failures);
      if (!current()) return;
      failure = 'connect_failed';
      this.#socket = new this.#Socket(address);
    } catch (error) {
      // A WebSocket constructor's error can quote the address, and with it the token.
      if (current()) this.drop(failure, failure === 'token_failed' ? error : undefined);
      return;
    }
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onerror = () => {}; // A close follows. Without a listener, `ws` throws.
    this.#socket.onopen = () => {
      if (!current()) return;
      this.#schedulePing();
      this.#owner.onOpen?.();
    };
    this.#socket.onmessage = (/** @type {MessageEvent} */ { data }) => {
      try {
        if (current()) this.#owner.onMessage(data);
      } catch (error) {
        if (current()) this.drop('bad_frame', error);
      }
    };
    this.#socket.onclose = (/** @type {CloseEvent} */ { code, reason }) => {
      if (!current()) return;
      this.#abandon();
      this.#owner.onDown({ code, reason });
    };
  }

  /** The server has let us in: the next loss starts the backoff afresh. */
  established() {
    this.#failures = 0;
    this.#quickRetries = 0;
  }

  /** @param {'lost' | 'restart' | 'redirect'} why */
  retry(why) {
    if (why === 'restart') this.#quickRetries = RETRIES_AFTER_RESTART;
    const exponent = this.#quickRetries-- > 0 ? 0 : this.#failures++;
    if (why === 'redirect' && exponent < REDIRECTS_WITHOUT_WAIT) return void this.connect();
    const longestMs = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** exponent);
    this.#timer = setTimeout(() => this.connect(), longestMs * (0.5 + Math.random() / 2));
  }

  /** @param {string | ArrayBuffer | ArrayBufferView} data */
  send(data) {
    if (this.#socket?.readyState === 1) this.#socket.send(data);
  }

  /** @returns {Promise<boolean>} whether the pong came */
  async ping() {
    if (this.#socket?.readyState !== 1) return false;
    return new Promise((done) => {
      const deadline = setTimeout(() => this.drop('timeout'), this.#timeoutMs);
      this.#lastPingAt = performance.now();
      this.#pings.push({ sentAt: this.#lastPingAt, deadline, done });
      this.send(this.#owner.pingText);
    });
  }

  /** Pings unless that was done lately. */
  check() {
    if (performance.now() - this.#lastPingAt > this.#timeoutMs) this.ping();
  }

  pong() {
    const ping = this.#pings.shift();
    if (!ping) return;
    clearTimeout(ping.deadline);
    const sample = performance.now() - ping.sentAt;
    this.rtt = this.rtt === undefined ? sample : this.rtt + (sample - this.rtt) / 8;
    ping.done(true);
  }

  /**
   * Gives up on this connection without waiting for the other side.
   * @param {string} reason
   * @param {unknown} [error]
   */
  drop(reason, error) {
    const socket = this.#socket;
    this.#abandon();
    socket?.terminate?.(); // `ws` would wait 30 s for an answer to its close frame.
    this.#owner.onDown({ code: ABNORMAL, reason, ...(error === undefined ? {} : { error }) });
  }

  close() {
    this.#abandon();
  }

  #schedulePing() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.ping();
      this.#schedulePing();
    }, this.#pingIntervalMs);
  }

  #abandon() {
    const socket = this.#socket;
    const attempt = ++this.#attempt;
    this.#socket = undefined;
    clearTimeout(this.#timer);
    for (const { deadline, done } of this.#pings.splice(0)) {
      clearTimeout(deadline);
      done(false);
    }
    socket?.close(1000);
    return attempt;
  }
}
