/**
 * Calls the players' HTTP API, and tries again while the server is away.
 * @param {URL} url
 * @param {(failures: number) => Promise<string | undefined>} token
 * @param {{ method?: string, body?: object, signal?: AbortSignal }} [options]
 * @returns {Promise<any>} fails with a `Refusal`, or with the signal's reason
 */
export function callApi(url: URL, token: (failures: number) => Promise<string | undefined>, { method, body, signal }?: {
    method?: string;
    body?: object;
    signal?: AbortSignal;
}): Promise<any>;
export function playerToken(token: string | TokenSource, server: URL): (failures: number) => Promise<string>;
import type { TokenSource } from './room-client.js';
