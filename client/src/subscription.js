import { abortError, Refusal } from './http.js';
import { isFinal, Link, RESTART } from './link.js';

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
export function subscribe(url, token, { signal, pingIntervalMs = 25_000, ...options }, onFrame) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(abortError(signal));
    let everHeard = false;
    let tokenRefused = false;
    const end = (/** @type {() => void} */ settle) => {
      link.close();
      signal?.removeEventListener('abort', abort);
      settle();
    };
    const abort = () => end(() => reject(abortError(signal)));
    /** @type {Link} */
    const link = new Link(
      {
        async address(failures) {
          const address = new URL(url);
          address.searchParams.set('token', await token(failures));
          return address.href;
        },
        onMessage(data) {
          if (data === 'pong') return link.heartbeat.pong();
          link.established();
          everHeard = true;
          tokenRefused = false;
          const result = onFrame(JSON.parse(String(data)));
          if (result !== undefined) end(() => resolve(result));
        },
        onDown({ code, reason, error }) {
          if (isFinal(code)) return end(() => reject(new Refusal(reason, 'the server ended the wait', true)));
          // The token source gets one chance to renew. During a deploy, one node may lack what another had.
          const mayMend = reason.startsWith('token_') ? !tokenRefused : everHeard && reason.startsWith('no_such_');
          tokenRefused ||= error instanceof Refusal && reason.startsWith('token_');
          if (error instanceof Refusal && error.lasting && !mayMend) return end(() => reject(error));
          link.retry(code === RESTART ? 'restart' : 'lost');
        },
        pingText: 'ping',
      },
      { ...options, pingIntervalMs },
    );
    signal?.addEventListener('abort', abort);
    link.connect();
  });
}

/**
 * Calls a game's listener. If that throws, it is reported, and the connection stays.
 * @template Value
 * @param {((value: Value) => void) | undefined} listener
 * @param {Value} value
 */
export function tell(listener, value) {
  try {
    listener?.(value);
  } catch (error) {
    console.error('tickshard: a listener threw', error);
  }
}
