// Requests to the server. Paths are relative, so a proxy may add a prefix.

const TOKEN_KEY = 'tickshard-admin-token';
const TIMEOUT_MS = 35_000;
/** A server that runs answers sooner than this, even while one of its cores is stuck. */
const LATE_MS = 3000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const noAnswer = () => new ApiError(0, 'the server does not answer');

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/**
 * It is kept for this tab only. Unlike a cookie, no other site can make the browser send it.
 * @param {string} token
 */
export const setToken = (token) => sessionStorage.setItem(TOKEN_KEY, token.trim());

/**
 * Keeps the digits of an integer that a JavaScript number would round.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function exactly(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? Reflect.get(JSON, 'rawJSON')(context.source) : value;
}

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @param {string} [method]
 * @param {object} [content]
 * @returns {Promise<any>}
 */
export async function call(path, query = {}, method = 'GET', content) {
  const headers = new Headers(hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {});
  const options = { method, headers, body: JSON.stringify(content), signal: AbortSignal.timeout(TIMEOUT_MS) };
  let response, body;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options);
    body = JSON.parse(await response.text(), exactly);
  } catch {
    throw noAnswer();
  }
  // A proxy's own failure may be JSON of any shape.
  const why = [body?.message, body?.error].find((text) => text && typeof text === 'string');
  if (!response.ok) throw new ApiError(response.status, why ?? `the answer has status ${response.status}`);
  return body;
}

/**
 * Asks again and again, but never while the tab is hidden. The function that it returns asks at once, and drops the
 * answer that was on its way. `complain` also hears of an answer that is late, which is still shown if it comes.
 * @template T
 * @param {number} intervalMs
 * @param {() => Promise<T> | undefined} ask
 * @param {(answer: T) => void} show
 * @param {(error: ApiError) => void} complain
 */
export function poll(intervalMs, ask, show, complain) {
  let timer = 0;
  let latest = 0;
  async function refresh() {
    const turn = ++latest;
    clearTimeout(timer);
    if (document.hidden) return;
    const late = setTimeout(() => turn === latest && complain(noAnswer()), LATE_MS);
    try {
      await ask()?.then(
        (answer) => turn === latest && show(answer),
        (error) => turn === latest && complain(error),
      );
    } finally {
      clearTimeout(late);
      if (turn === latest) timer = setTimeout(refresh, intervalMs);
    }
  }
  document.addEventListener('visibilitychange', refresh);
  return refresh;
}
