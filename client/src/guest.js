/** @typedef {{ id: string, token: string, expiresAt: number, renewAt: number }} Pass */

const REQUEST_TIMEOUT_MS = 10_000;

/** @type {Map<string, Guest>} by endpoint: a page is one player, in however many rooms */
const guestsOfThisPage = new Map();

/**
 * A token source that plays as a guest. In a browser each tab is one guest, who survives a reload. Elsewhere each call
 * of `guest()` is one.
 * @param {string | URL} [endpoint] by default `api/accounts/guest`, beside the `rooms/` of the room's address
 * @returns {import('./room-client.js').TokenSource}
 */
export function guest(endpoint) {
  const guests = globalThis.document ? guestsOfThisPage : new Map();
  return (_roomId, { url, failures }) => {
    const room = url.href.replace(/^ws/, 'http');
    const { href } = new URL(
      endpoint ?? '../../api/accounts/guest',
      (endpoint && globalThis.document?.baseURI) || room,
    );
    if (!guests.has(href)) guests.set(href, new Guest(href));
    // A WebSocket cannot see why it was refused, so after a failure ask whether the token is still good.
    return guests.get(href).token(failures > 0);
  };
}

class Guest {
  #endpoint;
  #storageKey;
  /** @type {Pass | undefined} */
  #pass;
  /** @type {Promise<string> | undefined} */
  #renewal;

  /** @param {string} endpoint */
  constructor(endpoint) {
    this.#endpoint = endpoint;
    this.#storageKey = `tickshard guest ${endpoint}`;
    withTabStorage((storage) => {
      if (claimTab(storage, `${this.#storageKey} in use`)) this.#pass = JSON.parse(storage[this.#storageKey] ?? 'null');
      else storage.removeItem(this.#storageKey);
    });
  }

  /** @param {boolean} inDoubt */
  token(inDoubt) {
    if (this.#pass && !inDoubt && Date.now() < this.#pass.renewAt) return this.#pass.token;
    return (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
  }

  async #renew() {
    const old = this.#pass?.token;
    let response;
    if (old) {
      response = await this.#post({ token: old }).catch(() => undefined);
      const unknown = response?.status === 400 || response?.status === 401;
      // An outage or a rate limit must not cost players their identity.
      if (!response?.ok && !unknown) return old;
    }
    if (!response?.ok) response = await this.#post();
    if (!response.ok) throw new Error(`tickshard: ${this.#endpoint} gave no guest token (HTTP ${response.status})`);
    const pass = /** @type {Pass} */ (await response.json());
    this.#pass = pass;
    withTabStorage((storage) => storage.setItem(this.#storageKey, JSON.stringify(pass)));
    return pass.token;
  }

  /** @param {object} [body] */
  #post(body) {
    return fetch(this.#endpoint, {
      method: 'POST',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      ...(body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }),
    });
  }
}

/** @param {(storage: Storage) => void} use */
function withTabStorage(use) {
  try {
    if (globalThis.document) use(sessionStorage);
  } catch {
    // Storage is forbidden, full or damaged: the guest lasts as long as the page.
  }
}

/**
 * Whether what is stored belongs to this tab. A duplicated tab starts with a copy of the original's storage, and is
 * told apart by a mark that a page sets while it is open. A page that crashed or was discarded leaves its mark behind.
 * @param {Storage} storage
 * @param {string} mark
 */
function claimTab(storage, mark) {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  const reloaded = navigation?.type === 'reload' || ('wasDiscarded' in document && document.wasDiscarded === true);
  const ours = reloaded || storage.getItem(mark) === null;
  storage.setItem(mark, '');
  addEventListener('pageshow', () => storage.setItem(mark, ''));
  addEventListener('pagehide', () => storage.removeItem(mark));
  return ours;
}
