/** At one every 5 s, a lasting change of latency is followed within 20 s. */
const READINGS_KEPT = 4;
/** Readings that arrive this close together, as after a pause, count as one. */
const BURST_MS = 1000;

/** Estimates the room's tick. A reading can arrive late but never early, so the earliest of the last few is the best. */
export class TickClock {
  /** @type {number | undefined} set while the simulation is stopped */
  #stoppedAt;
  /** @type {number | undefined} */
  #epoch;
  /** @type {{ arrivedAt: number, tickZeroAt: number }[]} of this epoch */
  #readings = [];

  /**
   * @param {{ tick: number, ms?: number, epoch?: number }} frame
   * @param {number} tickRate
   * @param {number} now
   * @returns {boolean} whether the clock has stopped or started afresh
   */
  read({ tick, ms, epoch = 0 }, tickRate, now) {
    const stopped = ms === undefined || tickRate === 0;
    const restarted = stopped || epoch !== this.#epoch || this.#readings.length === 0;
    if (restarted) this.#readings = [];
    this.#stoppedAt = stopped ? tick : undefined;
    this.#epoch = epoch;
    if (stopped) return true;
    if (now - (this.#readings.at(-1)?.arrivedAt ?? -Infinity) >= BURST_MS) {
      this.#readings = [...this.#readings, { arrivedAt: now, tickZeroAt: Infinity }].slice(-READINGS_KEPT);
    }
    this.reached(tick + (ms * tickRate) / 1000, tickRate, now);
    return restarted;
  }

  /**
   * Carries on from the present tick at another rate, until the next reading.
   * @param {number} oldRate
   * @param {number} tickRate
   * @param {number} now
   */
  changeRate(oldRate, tickRate, now) {
    const tick = this.tickAt(now, oldRate, 0);
    if (tick === undefined || this.#readings.length === 0) return;
    this.#readings = [];
    this.read({ tick, ms: 0 }, tickRate, now);
    this.#epoch = undefined;
  }

  /**
   * The room is at this tick or past it. Views say so, and mend a late reading before the next one comes.
   * @param {number} tick
   * @param {number} tickRate
   * @param {number} now
   */
  reached(tick, tickRate, now) {
    const latest = this.#readings.at(-1);
    if (latest) latest.tickZeroAt = Math.min(latest.tickZeroAt, now - (tick * 1000) / tickRate);
  }

  /**
   * @param {number} now
   * @param {number} tickRate
   * @param {number} rtt
   */
  tickAt(now, tickRate, rtt) {
    if (this.#readings.length === 0) return this.#stoppedAt;
    const tickZeroAt = Math.min(...this.#readings.map((reading) => reading.tickZeroAt));
    return ((now - tickZeroAt + rtt / 2) * tickRate) / 1000;
  }
}
