import { native } from './native.js';

/**
 * As much of the web's `fetch` as a JSON API needs.
 * @param {string} url
 * @param {{ method?: string, headers?: Record<string, string>, body?: string }} [options]
 */
export function fetch(url, { method = 'GET', headers = {}, body, ...others } = {}) {
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`a room's fetch has no option ${unknown}`);
  if (body != null && typeof body !== 'string') throw new TypeError("a request's body must be a string");
  const lines = Object.entries(headers).map(([name, value]) => [name, String(value)]);
  const { promise, resolve, reject } = /** @type {any} */ (Promise).withResolvers();
  // Made now, so that its stack has the caller's line.
  const failure = new TypeError();
  const settle = (/** @type {any} */ { response, error }) =>
    response ? resolve(responseOf(response)) : reject(Object.assign(failure, { message: `fetch failed: ${error}` }));
  native.defer(settle, { url: String(url), method: method.toUpperCase(), headers: lines, body });
  return promise;
}

/** @param {{ status: number, headers: [string, string][], body: string }} response */
function responseOf({ status, headers, body }) {
  const get = (/** @type {string} */ name) => headers.find(([known]) => known === name.toLowerCase())?.[1] ?? null;
  const ok = status >= 200 && status < 300;
  return { ok, status, headers: { get }, text: async () => body, json: async () => JSON.parse(body) };
}
