import { Unproxied } from './unproxied.js';

/**
 * Typed events. A listener that throws is reported, and disturbs neither the other listeners nor the connection.
 * @template {Record<string, unknown[]>} Events the arguments of each event
 */
export class Emitter extends Unproxied {
  /** @type {Map<keyof Events, Set<Function>>} */
  #listeners = new Map();
  #ended = false;

  /**
   * @template {keyof Events} E
   * @param {E} event
   * @param {(...args: Events[E]) => void} listener
   * @returns {() => void} call it to stop listening
   */
  on(event, listener) {
    const listeners = this.#listeners.get(event) ?? new Set();
    this.#listeners.set(event, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * @protected
   * @template {keyof Events} E
   * @param {E} event
   * @param {Events[E]} args
   */
  emit(event, ...args) {
    const listeners = this.#listeners.get(event) ?? new Set();
    for (const listener of [...listeners]) {
      try {
        // An earlier listener may have stopped this one, or ended the events.
        if (!this.#ended && listeners.has(listener)) listener(...args);
      } catch (error) {
        console.error(`tickshard: a "${String(event)}" listener threw`, error);
      }
    }
  }

  /**
   * No listener is called after this, not even for an event that is under way.
   * @protected
   */
  endEvents() {
    this.#ended = true;
  }
}
