/** A position in a recording, in milliseconds, that moves at a speed until it reaches an end. */
export class Playhead {
  #position = 0;
  #since = 0;
  #speed = 0;
  #end = Infinity;

  /** @param {number} now */
  at(now) {
    return Math.min(this.#position + (now - this.#since) * this.#speed, this.#end);
  }

  /**
   * @param {number} now
   * @param {number} speed
   * @param {number} end
   */
  run(now, speed, end) {
    this.#position = this.at(now);
    this.#since = now;
    this.#speed = speed;
    this.#end = end;
  }

  /** @param {number} position */
  hold(position) {
    this.#position = position;
    this.#speed = 0;
    this.#end = Infinity;
  }
}
