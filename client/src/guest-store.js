import { playgroundPlayer } from './playground.js';
import { holdName } from './tab-lock.js';

/**
 * Where guests are kept. `localStorage` is one, and the methods may also be asynchronous.
 * @typedef {object} GuestStorage
 * @property {(key: string) => string | null | undefined | Promise<string | null | undefined>} getItem
 * @property {(key: string, value: string) => unknown} setItem
 */

/**
 * A guest as it is stored. `renewAt` is by the server's clock, and the other times are by the device's.
 * @typedef {{ id: string, token: string, renewAt: number, receivedAt?: number, usedAt?: number, room?: string }} Pass
 */

/** How many guests are kept for one server. The guest of any further tab lasts as long as that tab. */
const SLOTS = 16;

/**
 * Keeps one page's guest between visits. Each guest has a key of its own, which only the page that holds the guest
 * writes, so tabs never overwrite each other.
 */
export class GuestStore {
  #name;
  #storage;
  /** @type {string | undefined} */
  #key;
  /** @type {string | undefined} */
  #heldId;

  /**
   * @param {string} endpoint
   * @param {GuestStorage} [storage] by default a page's `localStorage`
   */
  constructor(endpoint, storage) {
    this.#name = `tickshard ${playgroundPlayer()?.name ?? 'guest'} ${endpoint}`;
    this.#storage = storage ?? pageStorage('localStorage');
  }

  /**
   * Takes a guest that no other open page holds: this tab's own, or else the latest in this room, or else the latest.
   * @param {string} room
   * @returns {Promise<Pass | undefined>} nothing if a new guest is needed
   */
  async take(room) {
    if (!this.#storage) return undefined;
    const own = await read(pageStorage('sessionStorage'), this.#name);
    const keys = Array.from({ length: SLOTS }, (_, slot) => `${this.#name} ${slot}`);
    const slots = await Promise.all(keys.map(async (key) => ({ key, pass: await read(this.#storage, key) })));
    const isOwn = (/** @type {Pass | undefined} */ pass) => pass !== undefined && pass.id === own?.id;

    // The tab has the whole guest if no slot could store it, or if version 0.1 left it there.
    if (own?.token && (await holdName(`${this.#name} ${own.id}`, true))) {
      const copy = slots.find(({ pass }) => isOwn(pass));
      this.#heldId = own.id;
      this.#key = copy?.key ?? (await holdEmptySlot(slots));
      return copy?.pass?.token && (copy.pass.receivedAt ?? 0) > (own.receivedAt ?? 0) ? copy.pass : own;
    }

    slots.sort(
      ({ pass: a }, { pass: b }) =>
        Number(isOwn(b)) - Number(isOwn(a)) ||
        Number(b?.room === room) - Number(a?.room === room) ||
        (b?.usedAt ?? 0) - (a?.usedAt ?? 0),
    );
    for (const { key, pass } of slots) {
      if (!(await holdName(pass ? `${this.#name} ${pass.id}` : key, isOwn(pass)))) continue;
      this.#key = key;
      this.#heldId = pass?.id;
      return pass?.token ? pass : undefined;
    }
    return undefined;
  }

  /** @param {Pass} pass */
  async save(pass) {
    if (!this.#storage) return;
    // Nobody else knows a new id yet, so there is no answer to wait for.
    if (pass.id !== this.#heldId) holdName(`${this.#name} ${(this.#heldId = pass.id)}`);
    const stored = this.#key !== undefined && (await write(this.#storage, this.#key, pass));
    await write(pageStorage('sessionStorage'), this.#name, stored ? { id: pass.id } : pass);
  }
}

/**
 * @param {{ key: string, pass: Pass | undefined }[]} slots
 * @returns {Promise<string | undefined>} the key of an empty slot that no other page will write
 */
async function holdEmptySlot(slots) {
  for (const { key, pass } of slots) if (!pass && (await holdName(key))) return key;
  return undefined;
}

/** @param {'localStorage' | 'sessionStorage'} name */
function pageStorage(name) {
  try {
    return globalThis.document ? globalThis[name] : undefined;
  } catch {
    return undefined; // The user or a sandbox forbids it.
  }
}

/**
 * @param {GuestStorage | undefined} storage
 * @param {string} key
 * @returns {Promise<Pass | undefined>} nothing for a damaged entry. A storage that fails is an error, since going on
 *   would replace the guest that it holds
 */
async function read(storage, key) {
  const text = await storage?.getItem(key);
  try {
    const pass = JSON.parse(text ?? 'null');
    return typeof pass?.id === 'string' ? pass : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {GuestStorage | undefined} storage
 * @param {string} key
 * @param {object} value
 * @returns {Promise<boolean>} false if the storage is full
 */
async function write(storage, key, value) {
  try {
    await storage?.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
