import { GuestStore } from './guest-store.js';
import { Refusal, request } from './http.js';

/** @import { GuestStorage, Pass } from './guest-store.js' */

/**
 * @typedef {object} GuestOptions
 * @property {string | URL} [endpoint] by default `api/accounts/guest`, beside the `rooms/` of the room's address
 * @property {GuestStorage} [storage] by default a page's `localStorage`, and elsewhere none
 */

/** A token is renewed at least this often, so that a guest lasts from their last visit, whatever the device's date. */
const RENEW_AFTER_MS = 24 * 3600 * 1000;

/** @type {WeakMap<object, Map<string, Guest>>} by storage and endpoint: a page is one player, in however many rooms */
const guestsByStorage = new WeakMap();

/**
 * A token source that plays as a guest. In a browser the guest lasts across visits, and each open tab has its own.
 * Elsewhere each call of `guest()` is a new one, unless it is given a storage.
 * @param {GuestOptions | string | URL} [options] or only the endpoint
 * @returns {import('./room-client.js').TokenSource}
 */
export function guest(options = {}) {
  /** @type {GuestOptions} */
  const { endpoint, storage } = typeof options === 'string' || options instanceof URL ? { endpoint: options } : options;
  const owner = storage ?? globalThis.document ?? {};
  const guests = guestsByStorage.get(owner) ?? new Map();
  guestsByStorage.set(owner, guests);
  return (_roomId, { url, failures }) => {
    const room = url.href.replace(/^ws/, 'http');
    const { href } = new URL(
      endpoint ?? '../../api/accounts/guest',
      (endpoint && globalThis.document?.baseURI) || room,
    );
    if (!guests.has(href)) guests.set(href, new Guest(href, storage));
    // The token may be why the last attempt failed, so after a failure ask whether it is still good.
    return guests.get(href).token(url.pathname, failures > 0);
  };
}

class Guest {
  #endpoint;
  #store;
  #loaded = false;
  /** @type {Pass | undefined} */
  #pass;
  /** @type {Promise<Pass> | undefined} */
  #update;

  /**
   * @param {string} endpoint
   * @param {GuestStorage} [storage]
   */
  constructor(endpoint, storage) {
    this.#endpoint = endpoint;
    this.#store = new GuestStore(endpoint, storage);
  }

  /**
   * @param {string} room
   * @param {boolean} inDoubt
   */
  async token(room, inDoubt) {
    const pass = await (this.#update ??= this.#currentPass(room, inDoubt).finally(() => (this.#update = undefined)));
    await this.#store.save({ ...pass, room, usedAt: Date.now() });
    return pass.token;
  }

  /**
   * @param {string} room
   * @param {boolean} inDoubt
   */
  async #currentPass(room, inDoubt) {
    if (!this.#loaded) this.#pass = await this.#store.take(room);
    this.#loaded = true;
    const old = this.#pass;
    if (old && !inDoubt && !isDue(old)) return old;
    return (this.#pass = (old && (await this.#renew(old))) ?? (await this.#create()));
  }

  /**
   * @param {Pass} old
   * @returns {Promise<Pass | undefined>} nothing if the server no longer knows this guest
   */
  async #renew(old) {
    const init = { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ token: old.token }) };
    const answer = await request(this.#endpoint, { method: 'POST', ...init }).catch(() => undefined);
    if (answer?.status === 400 && answer.body?.error === 'invalid_token') return undefined;
    // An outage, a rate limit or a proxy's refusal must not cost players their identity.
    return passFrom(answer?.body) ?? old;
  }

  async #create() {
    const { status, body } = await request(this.#endpoint, { method: 'POST' });
    const pass = passFrom(body);
    if (pass) return pass;
    if (body?.error === 'not_enabled') throw new Refusal('guests_off', body.message, true);
    const problem = `${this.#endpoint} gave no guest token, but HTTP ${status}`;
    throw body?.error === 'bad_address' ? new Refusal(body.error, problem, true) : new Error(`tickshard: ${problem}`);
  }
}

/** @param {Pass} pass */
const isDue = ({ renewAt, receivedAt = 0 }) =>
  Date.now() >= renewAt || Math.abs(Date.now() - receivedAt) >= RENEW_AFTER_MS;

/**
 * @param {any} body
 * @returns {Pass | undefined}
 */
const passFrom = (body) =>
  body?.token ? { id: body.id, token: body.token, renewAt: body.renewAt, receivedAt: Date.now() } : undefined;
