import { Glide } from './glide.js';
import { produce } from './produce.js';

/** @import { GlideOptions } from './glide.js' */
/** @import { Input } from './input-encoder.js' */

/** @typedef {{ tick: number, input: Input }} Stamped */

/**
 * The player's own part of the view, before and after the open tick: the one whose input has not been sent yet.
 * @template {object} Own
 */
export class InputPrediction {
  /** How many views have shown a guess to be wrong. */
  corrections = 0;
  #step;
  #glide;
  /** @type {{ before: Own, after: Own } | undefined} none while the view has no such part */
  #own;

  /**
   * @param {(own: Own, input: Input, tick: number) => void} step
   * @param {GlideOptions} options
   */
  constructor(step, options) {
    this.#step = step;
    this.#glide = new Glide(options);
  }

  /**
   * Starts from a view, at a tick that does not follow from the last.
   * @param {Own | undefined} own
   * @param {Stamped[]} unconfirmed
   * @param {Stamped | undefined} open none while no inputs are sent
   * @param {number} now
   */
  restart(own, unconfirmed, open, now) {
    this.#own = own && this.#replay(own, unconfirmed, open);
    if (this.#own) this.#glide.restart(this.#own.before, this.#own.after, now);
    else this.#glide.clear();
  }

  /**
   * Predicts the same open tick again, from a newer view.
   * @param {Own | undefined} own
   * @param {Stamped[]} unconfirmed
   * @param {Stamped} open
   * @param {number} now
   */
  correct(own, unconfirmed, open, now) {
    if (!own || !this.#own) return this.restart(own, unconfirmed, open, now);
    this.#own = this.#replay(own, unconfirmed, open);
    if (this.#glide.correct(this.#own.before, this.#own.after, now)) this.corrections++;
  }

  /** @param {Stamped} open the tick after the one that was open */
  next(open) {
    if (!this.#own) return;
    this.#own = this.#replay(this.#own.after, [], open);
    this.#glide.begin(this.#own.before, this.#own.after);
  }

  /**
   * Gives the open tick another input, unless that would take back movement that has been drawn.
   * @param {Stamped} open
   * @returns {boolean} whether it did
   */
  change(open) {
    if (!this.#own) return true;
    const own = this.#replay(this.#own.before, [], open);
    if (!this.#glide.redirect(own.after)) return false;
    this.#own = own;
    return true;
  }

  /**
   * @param {number} now
   * @param {number} [progress] the share of the open tick that has passed
   * @returns {Own | undefined}
   */
  draw(now, progress) {
    return this.#own && { ...this.#own.after, ...this.#glide.draw(now, progress) };
  }

  /**
   * @param {Own} own
   * @param {Stamped[]} unconfirmed
   * @param {Stamped | undefined} open
   */
  #replay(own, unconfirmed, open) {
    const run = (/** @type {Own} */ from, /** @type {Stamped[]} */ inputs) =>
      produce(from, (draft) => inputs.forEach(({ input, tick }) => this.#step(draft, input, tick)));
    const before = run(own, unconfirmed);
    return { before, after: open ? run(before, [open]) : before };
  }
}
