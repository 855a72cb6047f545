import { callApi, playerToken } from './api.js';
import { findMatch } from './find-match.js';
import { guest } from './guest.js';
import { Refusal } from './http.js';
import { socketUrl } from './link.js';
import { Replay } from './replay.js';
import { RoomClient } from './room-client.js';
import { subscribe, tell } from './subscription.js';
import { Unproxied } from './unproxied.js';

/** @import { QueueOptions } from './find-match.js' */
/** @import { SocketClass } from './link.js' */
/** @import { RoomOptions, TokenSource } from './room-client.js' */

/**
 * The options of a `RoomClient`, and a signal that gives up the search.
 * @template State, Message
 * @typedef {Omit<RoomOptions<State, Message>, 'token'> & { signal?: AbortSignal }} JoinOptions
 */

/**
 * @typedef {object} Listing
 * @property {string} room
 * @property {string} code
 * @property {number} players
 * @property {number} maxPlayers
 * @property {boolean} open
 * @property {any} options
 * @property {any} info
 */

/**
 * @typedef {object} RoomFilter
 * @property {boolean} [open] true for only those that admit a newcomer
 * @property {Record<string, string | number | boolean>} [options] values that a room's options must have
 * @property {Record<string, string | number | boolean>} [info] the same for its info
 * @property {number} [limit]
 * @property {string | null} [after] the `next` of the page before
 */

/** @typedef {{ rooms: Listing[], next: string | null }} RoomPage */
/** @typedef {{ code: string, members: { id: string, name: string | null }[] }} Party */
/** @typedef {{ id: string, name: string | null, stats: Record<string, number>, data: any }} Profile */

/**
 * @typedef {object} Leaderboard
 * @property {string} stat
 * @property {number} total
 * @property {{ rank: number, id: string, name: string | null, value: number }[]} entries
 * @property {{ rank: number, value: number } | null} you
 */

const segment = encodeURIComponent;

/** One player's way to everything around a match. Each method fails with a `Refusal`, whose `reason` says why. */
export class ServerClient extends Unproxied {
  #url;
  #roomToken;
  #token;
  #WebSocket;

  /**
   * @param {string | URL} [url] such as `https://play.example.com`; by default the folder of the page
   * @param {{ token?: string | TokenSource, WebSocket?: SocketClass }} [options] by default the player is a guest
   */
  constructor(url = '.', { token = guest(), WebSocket } = {}) {
    super();
    this.#url = socketUrl(url);
    this.#url.pathname = this.#url.pathname.replace(/\/?$/, '/');
    this.#roomToken = token;
    this.#token = playerToken(token, this.#url);
    this.#WebSocket = WebSocket;
  }

  /**
   * Joins the fullest open room that has these options, or a new one.
   * @template [State=any], [Command=any], [Message=any]
   * @param {string} game
   * @param {JoinOptions<State, Message> & { options?: object }} [settings]
   * @returns {Promise<RoomClient<State, Command, Message>>}
   */
  quickJoin(game, { options, ...settings } = {}) {
    return this.#takeSeat(game, 'quick-join', { options }, settings);
  }

  /**
   * Makes a room and joins it. Others can join with its `code`.
   * @template [State=any], [Command=any], [Message=any]
   * @param {string} game
   * @param {JoinOptions<State, Message> & { options?: object, private?: boolean }} [settings]
   * @returns {Promise<RoomClient<State, Command, Message>>}
   */
  create(game, { options, private: isPrivate, ...settings } = {}) {
    return this.#takeSeat(game, 'rooms', { options, private: isPrivate }, settings);
  }

  /**
   * @template [State=any], [Command=any], [Message=any]
   * @param {string} game
   * @param {string} code as the player typed it
   * @param {JoinOptions<State, Message>} [settings]
   * @returns {Promise<RoomClient<State, Command, Message>>}
   */
  joinCode(game, code, settings = {}) {
    return this.#takeSeat(game, 'join-code', { code }, settings);
  }

  /**
   * Waits in a queue, and joins the match that it makes.
   * @template [State=any], [Command=any], [Message=any]
   * @param {string} queue
   * @param {JoinOptions<State, Message> & QueueOptions} [settings]
   * @returns {Promise<RoomClient<State, Command, Message>>}
   */
  async queue(queue, settings = {}) {
    const url = new URL(`queues/${segment(queue)}`, this.#url);
    const { game, room } = await findMatch(url, { WebSocket: this.#WebSocket, ...settings, token: this.#roomToken });
    return this.join(game, room, settings);
  }

  /**
   * Joins or watches a room whose id is known, as after a reload.
   * @template [State=any], [Command=any], [Message=any]
   * @param {string} game
   * @param {string} roomId
   * @param {JoinOptions<State, Message>} [settings]
   * @returns {Promise<RoomClient<State, Command, Message>>}
   */
  async join(game, roomId, { signal, ...settings } = {}) {
    const url = new URL(`rooms/${segment(game)}/${segment(roomId)}`, this.#url);
    return new RoomClient(url, { WebSocket: this.#WebSocket, ...settings, token: this.#roomToken }).opened(signal);
  }

  /**
   * One page of a game's public rooms.
   * @param {string} game
   * @param {RoomFilter} [filter]
   * @returns {Promise<RoomPage>}
   */
  listRooms(game, filter = {}) {
    return callApi(this.#listUrl(game, filter), this.#token);
  }

  /**
   * Calls `onRooms` with a page of the list, at once and whenever it changes.
   * @param {string} game
   * @param {RoomFilter & { onRooms: (page: RoomPage) => void, onError?: (error: Refusal) => void }} settings
   * @returns {() => void} call it to stop
   */
  watchRooms(game, { onRooms, onError = (error) => console.error(error.message), ...filter }) {
    const stop = new AbortController();
    const options = { signal: stop.signal, WebSocket: this.#WebSocket };
    subscribe(this.#listUrl(game, filter), this.#token, options, ({ t, rooms, next }) => {
      if (t === 'rooms') tell(onRooms, { rooms, next });
    }).catch((error) => stop.signal.aborted || onError(error));
    return () => stop.abort();
  }

  /**
   * Makes a party, and leaves any other. Its members are matched together once all of them queue.
   * @returns {Promise<Party>}
   */
  createParty() {
    return this.#call('POST', 'parties');
  }

  /**
   * @param {string} code
   * @returns {Promise<Party>}
   */
  joinParty(code) {
    return this.#call('POST', 'parties/join', { code });
  }

  /** @returns {Promise<Party | undefined>} the party that this player is in */
  party() {
    return this.#call('GET', 'parties/mine').catch(unless('no_party'));
  }

  async leaveParty() {
    await this.#call('DELETE', 'parties/mine').catch(unless('no_party'));
  }

  /** @returns {Promise<Profile>} */
  profile() {
    return this.#call('GET', 'players/me');
  }

  /**
   * @param {string} name
   * @returns {Promise<Profile>}
   */
  setName(name) {
    return this.#call('PUT', 'players/me/name', { name });
  }

  /**
   * @param {string} stat
   * @param {{ limit?: number, offset?: number }} [page]
   * @returns {Promise<Leaderboard>}
   */
  leaderboard(stat, { limit, offset } = {}) {
    return this.#call('GET', `leaderboards/${segment(stat)}${query({ limit, offset })}`);
  }

  /**
   * Loads a recorded match, and starts to play it.
   * @template [State=any], [Message=any]
   * @param {string} id
   * @param {{ paused?: boolean, signal?: AbortSignal }} [settings]
   * @returns {Promise<Replay<State, Message>>}
   */
  replay(id, settings) {
    const url = (/** @type {string} */ path) => new URL(`api/replays/${segment(id)}${path}`, this.#url);
    // A game may let anyone watch, also on a server that has no guests.
    const token = (/** @type {number} */ failures) => this.#token(failures).catch(unless('guests_off'));
    return Replay.load((path, signal) => callApi(url(path), token, { signal }), settings);
  }

  /**
   * @param {string} game
   * @param {string} way
   * @param {object} body
   * @param {JoinOptions<any, any>} settings
   */
  async #takeSeat(game, way, body, settings) {
    const { room, code } = await this.#call('POST', `games/${segment(game)}/${way}`, body, settings.signal);
    return this.join(game, room, { ...settings, code });
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @param {AbortSignal} [signal]
   */
  #call(method, path, body, signal) {
    return callApi(new URL(`api/${path}`, this.#url), this.#token, { method, body, signal });
  }

  /**
   * @param {string} game
   * @param {RoomFilter} filter
   */
  #listUrl(game, { open, limit, after, options = {}, info = {} }) {
    /** @type {Record<string, unknown>} */
    const fields = { open: open || undefined, limit, after };
    for (const [key, value] of Object.entries(options)) fields[`options.${key}`] = value;
    for (const [key, value] of Object.entries(info)) fields[`info.${key}`] = value;
    return new URL(`api/games/${segment(game)}/rooms${query(fields)}`, this.#url);
  }
}

/** @param {Record<string, unknown>} fields */
function query(fields) {
  const given = Object.entries(fields).flatMap(([key, value]) => (value == null ? [] : [[key, String(value)]]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** @param {string} reason a refusal that gives `undefined`, and is no failure */
const unless = (reason) => (/** @type {unknown} */ error) => {
  if (error instanceof Refusal && error.reason === reason) return undefined;
  throw error;
};
