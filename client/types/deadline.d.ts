/**
 * A time limit for the network. A page that stood still runs its overdue timers before it reads its sockets, so a limit
 * that passed during a pause is extended once.
 * @param {number} ms
 * @param {() => void} expire
 * @returns {() => void} cancels it
 */
export function deadline(ms: number, expire: () => void): () => void;
