import { show } from './globals.js';
import { ADVICE } from './writes.js';

/** It is no `Error`, since a stack trace would be most of what a refusal costs. */
export class Rejection {
  /** @param {string} reason */
  constructor(reason) {
    this.reason = reason;
  }
}

/** What the engine says of a write to a frozen object. */
const FROZEN = /is read-only|not extensible|could not delete property|no setter for property/;

/**
 * A refusal's reason alone, or an error's message and stack.
 * @param {any} thrown
 * @returns {[string, string?]}
 */
export function describe(thrown) {
  const text = (/** @type {unknown} */ value) => /** @type {any} */ (show(value)).toWellFormed();
  if (thrown instanceof Rejection) return [text(thrown.reason), undefined];
  const advice = thrown instanceof TypeError && FROZEN.test(thrown.message);
  const message = advice ? `${thrown}. If it is a module's object or a field of the room, ${ADVICE}` : thrown;
  return [text(message), text(thrown?.stack ?? '')];
}
