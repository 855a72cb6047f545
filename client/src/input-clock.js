/** The clock runs this much faster or slower while it is off its schedule. */
const SLEW = 0.2;
/** Further behind its schedule than this, the clock jumps. Further ahead, it waits. */
const FAR_MS = 250;

/** The player's own time, in ticks. The input stamped N is due when it reaches N. It never goes back. */
export class InputClock {
  #tick = 0;
  #now = 0;
  /** How far the schedule is ahead, in milliseconds. */
  #gapMs = 0;
  /** @type {{ tick: number, dueAt: number } | undefined} the schedule that the room has asked for */
  pace;

  /**
   * @param {number} tick
   * @param {number} now
   */
  start(tick, now) {
    this.#tick = tick;
    this.#now = now;
  }

  /**
   * @param {number} now
   * @param {number} tickMs
   * @param {number} estimate the tick to aim at while there is no `pace`
   * @returns {number} the tick, with a fraction
   */
  advance(now, tickMs, estimate) {
    const wanted = this.pace ? this.pace.tick + (now - this.pace.dueAt) / tickMs : estimate;
    const elapsed = (now - this.#now) / tickMs;
    const gap = wanted - (this.#tick + elapsed);
    const far = FAR_MS / tickMs;
    if (gap > far) this.#tick = wanted;
    else if (gap < -far) this.#tick = Math.max(this.#tick, wanted + far);
    else this.#tick += elapsed + Math.max(-elapsed * SLEW, Math.min(gap, elapsed * SLEW));
    this.#now = now;
    this.#gapMs = (wanted - this.#tick) * tickMs;
    return this.#tick;
  }

  /**
   * How long after the last `advance` the next input is due.
   * @param {number} tickMs
   */
  msUntilDue(tickMs) {
    const ms = (Math.floor(this.#tick) + 1 - this.#tick) * tickMs;
    const onSchedule = ms - this.#gapMs;
    return Math.max(ms / (1 + SLEW), Math.min(onSchedule, ms / (1 - SLEW)), onSchedule - FAR_MS);
  }
}
