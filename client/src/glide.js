/**
 * @typedef {object} GlideOptions
 * @property {readonly string[]} [fields] the numbers that move smoothly; default `x` and `y`
 * @property {readonly string[]} [angles] those of the fields that are in radians, and turn the short way
 * @property {number} [snapDistance] a longer step or correction is a teleport, and is not blended
 * @property {number} [blendMs] how long a wrong guess takes to fade; default 150
 * @property {number} [tolerance] a smaller difference is no difference; default 0.000001
 */

/** @typedef {Record<string, any>} Values */

/**
 * What to draw of a prediction that moves in whole ticks. It glides from `#from` to `#to` during each tick, and adds an
 * offset that hides each correction and then fades.
 */
export class Glide {
  #fields;
  #isAngle;
  #snapDistance;
  #blendMs;
  #tolerance;
  /** @type {number[]} */
  #from = [];
  /** @type {number[]} */
  #to = [];
  /** @type {number[]} how far it has got, without the offset */
  #at = [];
  /** The share of the tick that `#at` stands for. */
  #progress = 0;
  /** @type {number[]} as it was at `#correctedAt` */
  #offset = [];
  #correctedAt = -Infinity;
  /** @type {number[]} */
  #drawn = [];

  /** @param {GlideOptions} options */
  constructor({ fields = ['x', 'y'], angles = [], snapDistance = Infinity, blendMs = 150, tolerance = 1e-6 }) {
    this.#fields = fields;
    this.#isAngle = fields.map((field) => angles.includes(field));
    this.#snapDistance = snapDistance;
    this.#blendMs = blendMs;
    this.#tolerance = tolerance;
  }

  /**
   * A tick begins.
   * @param {Values} from
   * @param {Values} to
   */
  begin(from, to) {
    this.#at = this.#from = this.#numbers(from);
    this.#to = this.#numbers(to);
    this.#progress = 0;
  }

  /**
   * A tick begins that does not follow from the last.
   * @param {Values} from
   * @param {Values} to
   * @param {number} now
   */
  restart(from, to, now) {
    this.#hide(this.#difference(this.#at, this.#numbers(from)), now);
    this.begin(from, to);
  }

  /**
   * Gives this tick another end, unless that would take back movement that has been drawn.
   * @param {Values} to
   * @returns {boolean} whether it did
   */
  redirect(to) {
    const done = this.#difference(this.#from, this.#at);
    const left = this.#difference(this.#at, this.#numbers(to));
    const goesBack = done.some((step, i) => !this.#isAngle[i] && step * left[i] < 0 && this.#counts(step));
    if (!goesBack) this.#to = this.#numbers(to);
    return !goesBack;
  }

  /**
   * The same tick has been predicted again, from a newer view.
   * @param {Values} from
   * @param {Values} to
   * @param {number} now
   * @returns {boolean} whether the last guess was wrong
   */
  correct(from, to, now) {
    const error = this.#difference(this.#to, this.#numbers(to));
    const wrong = error.some((step) => this.#counts(step));
    this.#from = this.#numbers(from);
    this.#to = this.#numbers(to);
    if (wrong) {
      const at = this.#between(this.#from, this.#to, this.#progress);
      this.#hide(this.#difference(this.#at, at), now);
      this.#at = at;
    }
    return wrong;
  }

  /**
   * @param {number} now
   * @param {number} [progress] the share of the tick that has passed, below 1; without it the glide stands still
   * @returns {Values} the fields to draw
   */
  draw(now, progress = this.#progress) {
    this.#at = this.#between(this.#at, this.#to, (progress - this.#progress) / (1 - this.#progress));
    this.#progress = progress;
    const offset = this.#offsetAt(now);
    this.#drawn = this.#at.map((value, i) => {
      const drawn = value + (offset[i] ?? 0);
      return Math.abs(drawn - this.#drawn[i]) <= this.#tolerance ? this.#drawn[i] : drawn;
    });
    const entries = this.#fields.map((field, i) => /** @type {const} */ ([field, this.#drawn[i]]));
    return Object.fromEntries(entries.filter(([, value]) => Number.isFinite(value)));
  }

  /** Forgets what was drawn, so that nothing is blended from it. */
  clear() {
    this.#at = this.#from = this.#to = this.#offset = this.#drawn = [];
  }

  /**
   * @param {number[]} jump
   * @param {number} now
   */
  #hide(jump, now) {
    const offset = this.#offsetAt(now);
    this.#offset = this.#isTeleport(jump) ? [] : jump.map((step, i) => (offset[i] ?? 0) - step);
    this.#correctedAt = now;
  }

  /** @param {number} now */
  #offsetAt(now) {
    const share = 1 - (now - this.#correctedAt) / this.#blendMs;
    return share > 0 ? this.#offset.map((value) => value * share) : [];
  }

  /**
   * @param {number[]} from
   * @param {number[]} to
   * @param {number} share
   */
  #between(from, to, share) {
    const steps = this.#difference(from, to);
    return this.#isTeleport(steps) ? to : from.map((value, i) => value + steps[i] * share);
  }

  /**
   * @param {number[]} from
   * @param {number[]} to
   */
  #difference(from, to) {
    return to.map((value, i) => {
      const step = value - from[i] || 0;
      return this.#isAngle[i] ? step - 2 * Math.PI * Math.round(step / (2 * Math.PI)) : step;
    });
  }

  /** @param {number[]} steps */
  #isTeleport(steps) {
    return Math.hypot(...steps.filter((_, i) => !this.#isAngle[i])) > this.#snapDistance;
  }

  /** @param {number} step */
  #counts(step) {
    return Math.abs(step) > this.#tolerance;
  }

  /** @param {Values} values */
  #numbers(values) {
    return this.#fields.map((field) => (typeof values[field] === 'number' ? values[field] : NaN));
  }
}
