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
export function findMatch(url: string | URL, { token, options, region, onWaiting, ...settings }?: QueueOptions & SubscriptionOptions & {
    token?: string | TokenSource;
}): Promise<Match>;
export type Match = {
    t: "match";
    game: string;
    room: string;
    players: string[];
    teams?: string[][];
};
export type Waiting = {
    /**
     * how many players are in the queue
     */
    count: number;
    /**
     * the members of this player's party who have not queued yet
     */
    missing: string[];
};
export type QueueOptions = {
    /**
     * for the queue's own rule, and for the room
     */
    options?: object | undefined;
    region?: string | undefined;
    onWaiting?: ((waiting: Waiting) => void) | undefined;
};
import type { SubscriptionOptions } from './subscription.js';
import type { TokenSource } from './room-client.js';
