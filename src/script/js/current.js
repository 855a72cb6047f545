// One instance of a class serves all of its rooms on a core. This is what differs from one hook to the next.
import { watch } from './writes.js';

export const current = {
  /** @type {unknown} */
  state: undefined,
  /** Writes are to be watched, from when the hook first asks for the state. Those before that cannot reach it. */
  willWatch: false,
  isReading: false,
  /**
   * What views have searched since the state last changed.
   * @type {Map<object, import('./near.js').NearIndex> | undefined}
   */
  indexes: undefined,
  /** @type {{ id: string }[] | undefined} */
  players: undefined,
};

export function startWatching() {
  current.willWatch = false;
  watch(true);
}
