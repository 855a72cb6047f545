import { deadline } from './deadline.js';
import { playgroundPlayer } from './playground.js';

/** @typedef {{ status: number, body: any }} Answer `body` is undefined unless it was JSON */

const TIMEOUT_MS = 10_000;
const LASTING_REASONS =
  /^(token_\w+|invalid_\w+|no_such_\w+|bad_address|banned|not_enabled|demos_off|relay_off|origin_not_allowed)$/;

/** Why a connection cannot be made, or a request has failed. */
export class Refusal extends Error {
  /**
   * @param {string} reason a fixed word
   * @param {string} message
   * @param {boolean} lasting whether the same attempt would fail again
   */
  constructor(reason, message, lasting) {
    super(`tickshard: ${message} (${reason})`);
    this.name = 'Refusal';
    this.reason = reason;
    this.lasting = lasting;
  }
}

/**
 * What a call fails with when its signal ends it. The oldest browsers give a signal no reason.
 * @param {AbortSignal | undefined} signal
 */
export const abortError = (signal) => signal?.reason ?? new DOMException('The call was aborted', 'AbortError');

/**
 * Makes an HTTP request. It fails only if no answer comes.
 * @param {string | URL} url a WebSocket URL stands for the HTTP one
 * @param {RequestInit} init
 * @returns {Promise<Answer>}
 */
export async function request(url, { signal, ...init }) {
  const controller = new AbortController();
  const abort = () => controller.abort();
  const cancelDeadline = deadline(TIMEOUT_MS, abort);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  try {
    const send = () => fetch(String(url).replace(/^ws/, 'http'), { ...init, signal: controller.signal });
    const response = await (playgroundPlayer()?.link.carry(send) ?? send());
    return { status: response.status, body: await response.json().catch(() => undefined) };
  } finally {
    cancelDeadline();
    signal?.removeEventListener('abort', abort);
  }
}

/**
 * Asks whether a WebSocket to this address would be let in, since a browser hides the answer to the upgrade itself.
 * @param {string} address
 * @param {AbortSignal} signal
 * @returns {Promise<{ reachable: boolean, refusal?: Refusal }>}
 */
export async function checkAddress(address, signal) {
  const answer = await request(address, { method: 'POST', signal }).catch(() => undefined);
  if (!answer) return { reachable: false };
  const { status, body } = answer;
  const busy = status === 429 || status >= 500;
  // Only the server's own words count: a proxy may answer 404 for as long as a deploy takes.
  const refused = LASTING_REASONS.test(body?.error) || body?.error === 'unavailable';
  return { reachable: !busy, refusal: refused ? new Refusal(body.error, body.message, !busy) : undefined };
}
