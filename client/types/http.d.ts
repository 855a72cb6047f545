/**
 * Makes an HTTP request. It fails only if no answer comes.
 * @param {string | URL} url a WebSocket URL stands for the HTTP one
 * @param {RequestInit} init
 * @returns {Promise<Answer>}
 */
export function request(url: string | URL, { signal, ...init }: RequestInit): Promise<Answer>;
/**
 * Asks whether a WebSocket to this address would be let in, since a browser hides the answer to the upgrade itself.
 * @param {string} address
 * @param {AbortSignal} signal
 * @returns {Promise<{ reachable: boolean, refusal?: Refusal }>}
 */
export function checkAddress(address: string, signal: AbortSignal): Promise<{
    reachable: boolean;
    refusal?: Refusal;
}>;
/** Why a connection cannot be made, or a request has failed. */
export class Refusal extends Error {
    /**
     * @param {string} reason a fixed word
     * @param {string} message
     * @param {boolean} lasting whether the same attempt would fail again
     */
    constructor(reason: string, message: string, lasting: boolean);
    reason: string;
    lasting: boolean;
}
export function abortError(signal: AbortSignal | undefined): any;
/**
 * `body` is undefined unless it was JSON
 */
export type Answer = {
    status: number;
    body: any;
};
