/** A view this much later or earlier than usual says nothing about jitter. */
const OUTLIER_MS = 500;
/** Views that stay that late for this long show a lasting change. */
const LASTING_MS = 500;

/** How late a room's views arrive, and how much that varies, in milliseconds. */
export class Lateness {
  mean = 0;
  jitter = 0;
  #measured = false;
  /** @type {number | undefined} when the present run of very late views began */
  #lateSince;

  /**
   * @param {number} sample
   * @param {number} now
   */
  add(sample, now) {
    const deviation = sample - this.mean;
    // The views that waited during a pause arrive all at once, and so are left out.
    if (this.#measured && deviation > OUTLIER_MS && now - (this.#lateSince ??= now) < LASTING_MS) return;
    this.#lateSince = undefined;
    if (this.#measured && Math.abs(deviation) <= OUTLIER_MS) {
      this.jitter += (Math.abs(deviation) - this.jitter) / 4;
      this.mean += deviation / 8;
    } else {
      this.#measured = true;
      this.mean = sample;
    }
  }
}
