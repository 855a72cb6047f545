/** Estimates the room's tick from its clock readings. */
export class ServerClock {
  /** @type {{ epoch: number, tickZeroAt: number } | { stoppedAt: number } | undefined} */
  #reading;

  /**
   * @param {{ tick: number, ms?: number, epoch?: number }} frame
   * @param {number} tickRate
   * @param {number} now
   */
  read({ tick, ms, epoch = 0 }, tickRate, now) {
    if (ms === undefined || tickRate === 0) {
      this.#reading = { stoppedAt: tick };
      return;
    }
    const tickZeroAt = now - ms - (tick * 1000) / tickRate;
    const last = this.#reading;
    if (last && 'epoch' in last && last.epoch === epoch) last.tickZeroAt += (tickZeroAt - last.tickZeroAt) / 4;
    else this.#reading = { epoch, tickZeroAt };
  }

  /**
   * @param {number} now
   * @param {number} tickRate
   * @param {number} rtt
   */
  tickAt(now, tickRate, rtt) {
    const reading = this.#reading;
    if (!reading || 'stoppedAt' in reading) return reading?.stoppedAt;
    return ((now - reading.tickZeroAt + rtt / 2) * tickRate) / 1000;
  }
}
