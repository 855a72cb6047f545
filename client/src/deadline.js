/** A timer that fires this much too late shows that the page stood still. */
const PAUSE_MS = 250;
/** How long what arrived during a pause is given to be read. */
const CATCH_UP_MS = 1000;

/**
 * A time limit for the network. A page that stood still runs its overdue timers before it reads its sockets, so a limit
 * that passed during a pause is extended once.
 * @param {number} ms
 * @param {() => void} expire
 * @returns {() => void} cancels it
 */
export function deadline(ms, expire) {
  const dueAt = performance.now() + ms;
  let timer = setTimeout(() => {
    if (performance.now() - dueAt < PAUSE_MS) expire();
    else timer = setTimeout(expire, CATCH_UP_MS);
  }, ms);
  return () => clearTimeout(timer);
}
