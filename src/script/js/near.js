import { current } from './current.js';
import { native } from './native.js';

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {number | { radius?: number, halfWidth?: number, halfHeight?: number, margin?: number, at?: string }} Reach
 */

export class NearIndex {
  #keys;
  #items;
  #find;

  /**
   * @param {object} things An array, or an object of them by id.
   * @param {{ at?: string }} [options] The field that holds each thing's point, if it has no `x` and `y` itself.
   */
  constructor(things, { at } = {}) {
    if (things instanceof Map || things instanceof Set) throw new TypeError('the things must be an array or an object');
    this.at = at;
    this.#keys = Array.isArray(things) ? undefined : Object.keys(things);
    this.#items = Object.values(things);
    this.#find = native.index(at ? this.#items.map((item) => item?.[at]) : this.#items, this.#keys);
  }

  /**
   * @param {Point} centre
   * @param {Reach} reach
   */
  find({ x, y }, reach) {
    const keys = this.#keys;
    const items = this.#items;
    /** @type {number[]} */
    const numbers =
      typeof reach === 'number'
        ? this.#find(x, y, reach, undefined, 0)
        : this.#find(x, y, reach.radius ?? reach.halfWidth, reach.halfHeight, reach.margin ?? 0);
    if (!keys) return numbers.map((number) => items[number]);
    /** @type {Record<string, unknown>} */
    const found = {};
    for (let at = 0; at < numbers.length; at++) found[keys[numbers[at]]] = items[numbers[at]];
    return found;
  }
}

/**
 * All the views of one state share an index of each collection in it.
 * @param {object} things
 * @param {Point} centre
 * @param {Reach} reach
 */
export function near(things, centre, reach) {
  const at = typeof reach === 'number' ? undefined : reach.at;
  let index = current.indexes?.get(things);
  if (!index || index.at !== at) {
    index = new NearIndex(things, { at });
    if (current.isReading && native.isState(things)) (current.indexes ??= new Map()).set(things, index);
  }
  return index.find(centre, reach);
}
