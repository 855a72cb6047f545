import { Unproxied } from './unproxied.js';

/** @import { SocketClass } from './link.js' */

const [CONNECTING, OPEN, CLOSED] = [0, 1, 3];
const LOST = { code: 1006, reason: '' };

/** A bad network, for trying a game out. Its settings can be changed at any time. */
export class SlowLink extends Unproxied {
  /** Half of it is added in each direction. */
  roundTripMs;
  /** Each message is up to this much later still. Their order is kept. */
  jitterMs;
  bytesReceived = 0;
  #isCut = false;
  /** @type {Set<() => void>} for each socket, what ends it */
  #sockets = new Set();

  /** @param {{ roundTripMs?: number, jitterMs?: number }} [settings] */
  constructor({ roundTripMs = 0, jitterMs = 0 } = {}) {
    super();
    this.roundTripMs = roundTripMs;
    this.jitterMs = jitterMs;
  }

  get isCut() {
    return this.#isCut;
  }

  /** Ends every connection, with what is on its way, and lets none through until `mend`. */
  cut() {
    this.#isCut = true;
    for (const lose of [...this.#sockets]) lose();
  }

  mend() {
    this.#isCut = false;
  }

  /**
   * Makes a request over this link.
   * @template Result
   * @param {() => Promise<Result>} request
   */
  async carry(request) {
    const cross = async () => {
      await new Promise((resolve) => setTimeout(resolve, this.#delayMs()));
      if (this.#isCut) throw new TypeError('the link is cut');
    };
    await cross();
    const result = await request();
    await cross();
    return result;
  }

  /**
   * A class for a client's `WebSocket` option, whose connections go over this link.
   * @param {SocketClass} [Socket] the class that really connects
   * @returns {SocketClass}
   */
  socketClass(Socket = globalThis.WebSocket) {
    const link = this;
    return class {
      readyState = CONNECTING;
      /** @type {(() => void) | undefined} */
      onopen;
      /** @type {((event: { data: any }) => void) | undefined} */
      onmessage;
      /** @type {((event: { code: number, reason: string }) => void) | undefined} */
      onclose;
      #socket;
      #up = link.#direction();
      #down = link.#direction();

      /** @param {string} url */
      constructor(url) {
        if (link.#isCut) {
          setTimeout(this.#lose);
          return;
        }
        const socket = (this.#socket = new Socket(url));
        link.#sockets.add(this.#lose);
        socket.binaryType = 'arraybuffer';
        socket.onerror = () => {};
        socket.onopen = () =>
          this.#down.add(() => {
            this.readyState = OPEN;
            this.onopen?.();
          });
        socket.onmessage = (/** @type {MessageEvent} */ { data }) => {
          link.bytesReceived += data.byteLength ?? new TextEncoder().encode(data).length;
          this.#down.add(() => this.onmessage?.({ data }));
        };
        socket.onclose = (/** @type {CloseEvent} */ event) => this.#down.add(() => this.#end(event));
      }

      get bufferedAmount() {
        return this.#socket?.bufferedAmount ?? 0;
      }

      /** @param {unknown} data */
      send(data) {
        this.#up.add(() => this.#socket.readyState === OPEN && this.#socket.send(data));
      }

      /** @param {number} [code] */
      close(code) {
        this.#up.add(() => this.#socket?.close(code));
      }

      #lose = () => {
        this.#socket?.close();
        this.#end(LOST);
      };

      /** @param {{ code: number, reason: string }} cause */
      #end({ code, reason }) {
        this.#up.close();
        this.#down.close();
        link.#sockets.delete(this.#lose);
        this.readyState = CLOSED;
        this.onclose?.({ code, reason });
      }
    };
  }

  #delayMs() {
    return this.roundTripMs / 2 + Math.random() * this.jitterMs;
  }

  /** Runs tasks in order, each after its delay. */
  #direction() {
    let last = Promise.resolve();
    let closed = false;
    return {
      add: (/** @type {() => void} */ task) => {
        const delayMs = this.#delayMs();
        const due = delayMs > 0 ? new Promise((resolve) => setTimeout(resolve, delayMs)) : undefined;
        last = last.then(() => due).then(() => void (closed || task()));
      },
      close: () => void (closed = true),
    };
  }
}
