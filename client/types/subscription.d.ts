/** @import { SocketClass } from './link.js' */
/**
 * @typedef {object} SubscriptionOptions
 * @property {AbortSignal} [signal] ends it
 * @property {number} [pingIntervalMs] default 25000
 * @property {number} [timeoutMs] how long the server may stay silent when an answer is due; default 10000
 * @property {SocketClass} [WebSocket] for runtimes that have none
 */
/**
 * Listens to a WebSocket that only the server speaks on, and connects again whenever it is lost.
 * @template Result
 * @param {URL} url
 * @param {(failures: number) => Promise<string>} token
 * @param {SubscriptionOptions} options
 * @param {(frame: any) => Result | undefined} onFrame ends it by giving a result
 * @returns {Promise<Result>} fails with a `Refusal`, or with the signal's reason
 */
export function subscribe<Result>(url: URL, token: (failures: number) => Promise<string>, { signal, pingIntervalMs, ...options }: SubscriptionOptions, onFrame: (frame: any) => Result | undefined): Promise<Result>;
/**
 * Calls a game's listener. If that throws, it is reported, and the connection stays.
 * @template Value
 * @param {((value: Value) => void) | undefined} listener
 * @param {Value} value
 */
export function tell<Value>(listener: ((value: Value) => void) | undefined, value: Value): void;
export type SubscriptionOptions = {
    /**
     * ends it
     */
    signal?: AbortSignal | undefined;
    /**
     * default 25000
     */
    pingIntervalMs?: number | undefined;
    /**
     * how long the server may stay silent when an answer is due; default 10000
     */
    timeoutMs?: number | undefined;
    /**
     * for runtimes that have none
     */
    WebSocket?: SocketClass | undefined;
};
import type { SocketClass } from './link.js';
