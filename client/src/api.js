import { abortError, Refusal, request } from './http.js';
import { retryDelay } from './link.js';

/** @import { TokenSource } from './room-client.js' */

/** With the waits between them, 9 to 18 s: longer than a deploy takes. */
const ATTEMPTS = 8;

/**
 * Asks a token source for a token that is good for the whole server, which it knows by the empty room id.
 * @param {string | TokenSource} token
 * @param {URL} server
 * @returns {(failures: number) => Promise<string>}
 */
export const playerToken = (token, server) => async (failures) =>
  typeof token === 'function' ? token('', { url: new URL('api/players/me', server), failures }) : token;

/**
 * Calls the players' HTTP API, and tries again while the server is away.
 * @param {URL} url
 * @param {(failures: number) => Promise<string | undefined>} token
 * @param {{ method?: string, body?: object, signal?: AbortSignal }} [options]
 * @returns {Promise<any>} fails with a `Refusal`, or with the signal's reason
 */
export async function callApi(url, token, { method = 'GET', body, signal } = {}) {
  let tokenRefused = false;
  for (let failures = 0; ; failures++) {
    if (signal?.aborted) throw abortError(signal);
    let refusal;
    try {
      const bearer = await token(failures);
      const headers = {
        ...(bearer && { authorization: `Bearer ${bearer}` }),
        ...(body && { 'content-type': 'application/json' }),
      };
      const answer = await request(url, { method, headers, body: JSON.stringify(body), signal });
      if (answer.status < 300 && answer.body !== undefined) return answer.body;
      refusal = refusalOf(answer);
      // The token source gets one chance to renew.
      if (answer.status === 401) [refusal.lasting, tokenRefused] = [tokenRefused, true];
    } catch (error) {
      refusal = error instanceof Refusal ? error : new Refusal('unavailable', `no answer: ${error}`, false);
    }
    if (signal?.aborted) throw abortError(signal);
    if (refusal.lasting || failures + 1 === ATTEMPTS) throw refusal;
    await sleep(retryDelay(failures), signal);
  }
}

/** @param {import('./http.js').Answer} answer */
function refusalOf({ status, body }) {
  // Only the server's own words count: a proxy may answer anything for as long as a deploy takes.
  if (typeof body?.error === 'string') return new Refusal(body.error, body.message ?? 'refused', status < 500);
  return new Refusal(status === 429 ? 'rate_limited' : 'unavailable', `the answer was HTTP ${status}`, status === 429);
}

/**
 * @param {number} ms
 * @param {AbortSignal} [signal] ends it early
 * @returns {Promise<void>}
 */
function sleep(ms, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener('abort', wake);
  });
}
