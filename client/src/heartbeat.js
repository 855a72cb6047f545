import { deadline } from './deadline.js';

/** @import { Timer } from './link.js' */

const SAMPLES_KEPT = 5;
/** With fewer samples than this, the median cannot outvote a bad one. */
const SAMPLES_TRUSTED = 3;
/** A round trip this long may have measured a pause of the page. */
const SUSPECT_MS = 500;
/** The share of its time that an answer gets before a ping asks whether the link is alive. */
const SHARE_BEFORE_PING = 1 / 4;

/** The pings of one connection after another. Only an answer proves a link alive, since that needs both directions. */
export class Heartbeat {
  /** @type {number | undefined} the median of the last few round trips, in milliseconds */
  rtt;

  #owner;
  #intervalMs;
  #timeoutMs;
  /** @type {number[]} */
  #samples = [];
  /** @type {{ sentAt: number, cancelDeadline: () => void, done: (answered: boolean) => void }[]} */
  #pings = [];
  /** @type {Timer} unset while there is no connection */
  #regularPing;
  /** @type {Timer} */
  #pingForAnswer;

  /**
   * @param {{ sendPing: () => void, onSilence: () => void }} owner
   * @param {number} intervalMs
   * @param {number} timeoutMs
   */
  constructor(owner, intervalMs, timeoutMs) {
    this.#owner = owner;
    this.#intervalMs = intervalMs;
    this.#timeoutMs = timeoutMs;
  }

  start() {
    this.#regularPing = setTimeout(() => {
      this.start();
      this.ping();
    }, this.#intervalMs);
  }

  stop() {
    clearTimeout(this.#regularPing);
    this.#regularPing = undefined;
    this.answered();
    for (const { cancelDeadline, done } of this.#pings.splice(0)) {
      cancelDeadline();
      done(false);
    }
  }

  /** @returns {Promise<boolean>} whether the pong came */
  async ping(timeoutMs = this.#timeoutMs) {
    if (this.#regularPing === undefined) return false;
    return new Promise((done) => {
      this.#pings.push({ sentAt: performance.now(), cancelDeadline: deadline(timeoutMs, this.#owner.onSilence), done });
      this.#owner.sendPing();
    });
  }

  pong() {
    const ping = this.#pings.shift();
    if (!ping) return;
    ping.cancelDeadline();
    const sample = performance.now() - ping.sentAt;
    this.#samples = [...this.#samples, sample].slice(-SAMPLES_KEPT);
    this.rtt = [...this.#samples].sort((a, b) => a - b)[(this.#samples.length - 1) >> 1];
    if (this.rtt > SUSPECT_MS && this.#samples.length < SAMPLES_TRUSTED) this.ping();
    ping.done(true);
  }

  /** The link is silent unless `answered` is called, or a pong comes, within the time. A quick answer costs no ping. */
  expectAnswer(timeoutMs = this.#timeoutMs) {
    if (this.#regularPing === undefined) return;
    this.#pingForAnswer ??= setTimeout(() => {
      this.#pingForAnswer = undefined;
      this.ping(timeoutMs * (1 - SHARE_BEFORE_PING));
    }, timeoutMs * SHARE_BEFORE_PING);
  }

  answered() {
    clearTimeout(this.#pingForAnswer);
    this.#pingForAnswer = undefined;
  }
}
