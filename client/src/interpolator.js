import { Unproxied } from './unproxied.js';

/**
 * @template {string} Field
 * @param {readonly Field[]} fields
 * @param {(field: Field) => number} valueOf
 */
export const mapFields = (fields, valueOf) =>
  /** @type {Record<Field, number>} */ (Object.fromEntries(fields.map((field) => [field, valueOf(field)])));

/**
 * Glides from the values now drawn to each new update. It needs no clock, and so suits any source of values.
 * @template {string} Field
 */
export class Interpolator extends Unproxied {
  #durationMs;
  #fields;
  /** @type {Map<string, { from: Record<Field, number>, to: Record<Field, number> }>} */
  #glides = new Map();
  #startedAt = 0;

  /**
   * @param {number} durationMs usually the time between updates
   * @param {readonly Field[]} fields
   */
  constructor(durationMs, fields) {
    super();
    this.#durationMs = durationMs;
    this.#fields = fields;
  }

  /**
   * New ids start at their values, and missing ids are forgotten.
   * @param {Record<string, Record<NoInfer<Field>, number> | undefined>} valuesById
   */
  update(valuesById, now = performance.now()) {
    const glides = new Map();
    for (const [id, values] of Object.entries(valuesById)) {
      if (!values) continue;
      const to = mapFields(this.#fields, (field) => values[field]);
      const drawn = this.at(id, now) ?? to;
      // Each glide starts from the last, so one value that is no number would otherwise spoil them all.
      const from = mapFields(this.#fields, (field) => (Number.isFinite(drawn[field]) ? drawn[field] : to[field]));
      glides.set(id, { from, to });
    }
    this.#glides = glides;
    this.#startedAt = now;
  }

  /**
   * The values to draw, or undefined for an unknown id.
   * @param {string | number} id
   */
  at(id, now = performance.now()) {
    const glide = this.#glides.get(String(id));
    if (!glide) return undefined;
    const elapsedMs = Math.max(0, now - this.#startedAt);
    if (elapsedMs >= this.#durationMs) return { ...glide.to };
    const progress = elapsedMs / this.#durationMs;
    return mapFields(this.#fields, (field) => glide.from[field] + (glide.to[field] - glide.from[field]) * progress);
  }

  clear() {
    this.#glides.clear();
  }
}
