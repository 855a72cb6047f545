import { request } from './http.js';

/** A reading that may be further out than this is taken again. */
const TOLERANCE_MS = 1000;
const MAX_REQUESTS = 3;

/** Estimates the server's Unix time, whatever the device's clock says. */
export class ServerTime {
  #url;
  /** @type {{ offset: number, doubtMs: number } | undefined} `offset` is from `performance.now()` */
  #reading;
  #deviceOffset = deviceOffset();
  #requestsLeft = 0;
  #asking = false;
  #closed = new AbortController();

  /** @param {URL} url where the server tells its time */
  constructor(url) {
    this.#url = url;
  }

  /**
   * Takes the time from a greeting that has just arrived.
   * @param {number} serverMs
   * @param {number} askedAt the server read its clock at some moment since then
   */
  read(serverMs, askedAt) {
    this.#reading = readingOf(serverMs, askedAt);
    this.#deviceOffset = deviceOffset();
    this.#requestsLeft = MAX_REQUESTS;
  }

  /** @param {number} rtt */
  now(rtt) {
    const reading = this.#reading;
    if (!reading) return Date.now();
    // `performance.now()` may stop while a device sleeps. That looks the same as a change of the device's clock.
    if (Math.abs(deviceOffset() - this.#deviceOffset) > TOLERANCE_MS) {
      this.#deviceOffset = deviceOffset();
      this.#requestsLeft = MAX_REQUESTS;
      reading.doubtMs = Infinity;
    }
    if (reading.doubtMs > TOLERANCE_MS) this.#ask();
    return performance.now() + reading.offset + Math.min(rtt, reading.doubtMs) / 2;
  }

  close() {
    this.#closed.abort();
  }

  async #ask() {
    const { signal } = this.#closed;
    if (this.#asking || this.#requestsLeft === 0 || signal.aborted) return;
    this.#asking = true;
    this.#requestsLeft--;
    const askedAt = performance.now();
    const answer = await request(this.#url, { signal }).catch(() => undefined);
    this.#asking = false;
    if (typeof answer?.body !== 'number') return;
    const reading = readingOf(answer.body, askedAt);
    if (reading.doubtMs < (this.#reading?.doubtMs ?? Infinity)) this.#reading = reading;
  }
}

const deviceOffset = () => Date.now() - performance.now();

/**
 * @param {number} serverMs
 * @param {number} askedAt
 */
const readingOf = (serverMs, askedAt) => ({
  offset: serverMs - performance.now(),
  doubtMs: performance.now() - askedAt,
});
