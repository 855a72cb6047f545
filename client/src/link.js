import { deadline } from './deadline.js';
import { Heartbeat } from './heartbeat.js';
import { checkAddress, Refusal } from './http.js';
import { playgroundPlayer } from './playground.js';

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

export const DEFAULT_TIMEOUT_MS = 10_000;
/** The close code of a server that will be back in a moment. */
export const RESTART = 1012;
/** The code of an ending that no close frame explains. */
const ABNORMAL = 1006;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** A server that announced its restart is back in a moment: this many tries come before any backing off. */
const RETRIES_AFTER_RESTART = 20;
/** Redirects are followed at once, unless they go round in a circle. */
const REDIRECTS_WITHOUT_WAIT = 4;
/** Firefox delays each WebSocket after a failed one, by up to a minute. Past this many, it waits for HTTP to answer. */
const FAILED_SOCKETS_IN_FIREFOX = 2;
/** A page's policy may forbid HTTP requests, so one in this many attempts opens a WebSocket all the same. */
const ATTEMPTS_PER_BLIND_SOCKET = 32;

/** @param {number} code a close code */
export const isFinal = (code) => code >= 4000 && code < 4100;

/** A word that nobody else will choose, by which the server knows a client again on its next connection. */
export const randomName = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((word) => word.toString(36)).join('-');

/** @param {number} failures before this one */
export const retryDelay = (failures) =>
  Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** failures) * (0.5 + Math.random() / 2);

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

/**
 * Whether the same attempt would fail again. If so it says why on the console, since the client is about to close.
 * @param {CloseCause} cause
 */
export function reportIfLasting({ error }) {
  const lasting = error instanceof Refusal && error.lasting;
  if (lasting) console.error(error.message);
  return lasting;
}

/** One WebSocket at a time, opened again with backoff. */
export class Link {
  /** @readonly */
  heartbeat;

  #owner;
  #Socket;
  #timeoutMs;
  /** @type {any} */
  #socket;
  /** Aborted when the attempt is abandoned, so that its late events are ignored. */
  #attempt = new AbortController();
  #failures = 0;
  #quickRetries = 0;
  /** Attempts since a socket last opened. */
  #unopened = 0;
  /** Sockets that have opened since the server last let us in. */
  #ungreeted = 0;
  /** Cancels the next retry, or the time limit for connecting. */
  #cancelTimer = () => {};

  /**
   * @param {LinkOwner} owner
   * @param {{ WebSocket?: SocketClass, pingIntervalMs: number, timeoutMs?: number }} options
   */
  constructor(owner, { WebSocket = globalThis.WebSocket, pingIntervalMs, timeoutMs = DEFAULT_TIMEOUT_MS }) {
    if (!WebSocket) {
      throw new TypeError(
        'tickshard: this runtime has no WebSocket (Node has one from version 22). Run `npm install ws`, ' +
          "add `import WebSocket from 'ws'`, and pass `{ WebSocket }` in the options.",
      );
    }
    this.#owner = owner;
    this.#Socket = playgroundPlayer()?.link.socketClass(WebSocket) ?? WebSocket;
    this.#timeoutMs = timeoutMs;
    const pinger = { sendPing: () => this.send(owner.pingText), onSilence: () => this.drop('timeout') };
    this.heartbeat = new Heartbeat(pinger, pingIntervalMs, timeoutMs);
  }

  get unsentBytes() {
    return /** @type {number} */ (this.#socket?.bufferedAmount ?? 0);
  }

  async connect() {
    this.close();
    const { signal } = (this.#attempt = new AbortController());
    this.#cancelTimer = deadline(this.#timeoutMs, () => this.drop('timeout'));
    let address;
    try {
      await undefined; // A client that is closed as soon as it is made, as React does in development, asks for no token.
      if (!signal.aborted) address = await this.#owner.address(this.#failures);
    } catch (error) {
      if (!signal.aborted) this.drop(error instanceof Refusal ? error.reason : 'token_failed', error);
    }
    if (address === undefined || signal.aborted) return;
    if (waitsForHttp(this.#unopened++)) {
      const { reachable, refusal } = await checkAddress(address, signal);
      if (signal.aborted) return;
      if (refusal || !reachable) return this.drop(refusal?.reason ?? '', refusal);
    }
    this.#open(address, signal);
  }

  /** The server has let us in: the next loss starts the backoff afresh. */
  established() {
    this.#failures = this.#quickRetries = this.#ungreeted = 0;
    this.heartbeat.answered();
  }

  /** @param {'lost' | 'restart' | 'redirect'} why */
  retry(why) {
    if (why === 'restart') this.#quickRetries = RETRIES_AFTER_RESTART;
    const exponent = this.#quickRetries-- > 0 ? 0 : this.#failures++;
    if (why === 'redirect' && exponent < REDIRECTS_WITHOUT_WAIT) return void this.connect();
    const timer = setTimeout(() => this.connect(), retryDelay(exponent));
    this.#cancelTimer = () => clearTimeout(timer);
  }

  /** @param {string | ArrayBuffer | ArrayBufferView} data */
  send(data) {
    if (this.#socket?.readyState === 1) this.#socket.send(data);
  }

  /**
   * Gives up on this connection without waiting for the other side.
   * @param {string} reason
   * @param {unknown} [error]
   */
  drop(reason, error) {
    const socket = this.#socket;
    this.close();
    socket?.terminate?.(); // `ws` would wait 30 s for an answer to its close frame.
    this.#owner.onDown({ code: ABNORMAL, reason, ...(error === undefined ? {} : { error }) });
  }

  /** Ends the connection or the attempt, with everything that it was waiting for. */
  close() {
    const socket = this.#socket;
    this.#socket = undefined;
    this.#attempt.abort();
    this.#cancelTimer();
    this.heartbeat.stop();
    socket?.close(1000);
  }

  /**
   * @param {string} address
   * @param {AbortSignal} signal
   */
  #open(address, signal) {
    try {
      this.#socket = new this.#Socket(address);
    } catch {
      // The constructor's own error can quote the address, and with it the token.
      const message = 'a WebSocket to this address is not allowed here; a page on https:// needs wss://';
      return this.drop('connect_failed', new Refusal('connect_failed', message, true));
    }
    this.#socket.binaryType = 'arraybuffer';
    this.#socket.onerror = () => {}; // A close follows. Without a listener, `ws` throws.
    this.#socket.onopen = () => {
      if (signal.aborted) return;
      this.#unopened = 0;
      this.#cancelTimer();
      this.heartbeat.start();
      // A large first view on a slow link holds up the pong too, so each attempt allows it more time.
      this.heartbeat.expectAnswer(this.#timeoutMs * ++this.#ungreeted);
      this.#owner.onOpen?.();
    };
    this.#socket.onmessage = (/** @type {MessageEvent} */ { data }) => {
      try {
        if (!signal.aborted) this.#owner.onMessage(data);
      } catch (error) {
        if (!signal.aborted) this.drop('bad_frame', error);
      }
    };
    this.#socket.onclose = async (/** @type {CloseEvent} */ { code, reason }) => {
      if (signal.aborted) return;
      if (code === ABNORMAL && this.#unopened > 0) {
        const { refusal } = await checkAddress(address, signal);
        if (!signal.aborted) this.drop(refusal?.reason ?? reason, refusal);
      } else {
        this.close();
        this.#owner.onDown({ code, reason });
      }
    };
  }
}

/** @param {number} unopened attempts since a socket last opened */
function waitsForHttp(unopened) {
  const isFirefox = globalThis.navigator?.userAgent?.includes('Firefox/');
  return isFirefox && unopened >= FAILED_SOCKETS_IN_FIREFOX && unopened % ATTEMPTS_PER_BLIND_SOCKET !== 0;
}
