import { playerToken } from './api.js';
import { guest } from './guest.js';
import { randomName, socketUrl } from './link.js';
import { subscribe, tell } from './subscription.js';

/** @import { TokenSource } from './room-client.js' */
/** @import { SubscriptionOptions } from './subscription.js' */

/** @typedef {{ t: 'match', game: string, room: string, players: string[], teams?: string[][] }} Match */

/**
 * @typedef {object} Waiting
 * @property {number} count how many players are in the queue
 * @property {string[]} missing the members of this player's party who have not queued yet
 */

/**
 * @typedef {object} QueueOptions
 * @property {object} [options] for the queue's own rule, and for the room
 * @property {string} [region]
 * @property {(waiting: Waiting) => void} [onWaiting]
 */

/**
 * Waits in a queue until it makes a match. After a lost connection or a deploy it queues again by itself.
 * @param {string | URL} url such as `wss://example.com/queues/duel`, or in a page `queues/duel`
 * @param {QueueOptions & SubscriptionOptions & { token?: string | TokenSource }} [settings] by default as a guest
 * @returns {Promise<Match>} fails with a `Refusal`, or with the signal's reason
 */
export async function findMatch(url, { token, options, region, onWaiting, ...settings } = {}) {
  const address = socketUrl(url);
  address.searchParams.set('ticket', randomName());
  if (region !== undefined) address.searchParams.set('region', region);
  if (options !== undefined) address.searchParams.set('options', JSON.stringify(options));
  const source = playerToken(token ?? address.searchParams.get('token') ?? guest(), new URL('..', address));
  return subscribe(address, source, settings, (frame) => {
    if (frame.t === 'waiting') tell(onWaiting, { count: frame.count, missing: frame.missing ?? [] });
    return frame.t === 'match' ? frame : undefined;
  });
}
