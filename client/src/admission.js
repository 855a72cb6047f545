/** @typedef {{ type: string, data: Record<string, unknown> }} Request */
/** @typedef {{ join: Request, reconnect?: Request }} SavedAdmission */

/** Our own last connection may still hold the id or the name, until the server notices that it is dead. */
const WORTH_WAITING = new Set(['PLAYER_ALREADY_CONNECTED', 'SERVER_DRAINING', 'ROOM_CREATION_FAILED']);
const TOKEN_IS_USELESS = new Set([
  'RECONNECTION_EXPIRED',
  'RECONNECTION_FAILED',
  'RECONNECTION_TOKEN_INVALID',
  'ROOM_NOT_FOUND',
]);
/** With the waits below, about a minute: longer than a server takes to drop a dead connection. */
const MAX_WAITS = 18;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4000;

/** What to ask for to get into one relay room, and back into it on each later connection. */
export class Admission {
  /** Whether it has been in the room before. */
  granted = false;
  #request;
  /** @type {Request | undefined} */
  #reconnect;
  #waits = 0;

  /** @param {Request} request a `JoinRoom` or a `JoinAsSpectator` */
  constructor(request) {
    this.#request = request;
  }

  /** @param {SavedAdmission} saved */
  static restore({ join, reconnect }) {
    const admission = new Admission(join);
    admission.#reconnect = reconnect;
    admission.granted = true;
    return admission;
  }

  /** @returns {SavedAdmission} */
  save() {
    return { join: this.#request, reconnect: this.#reconnect };
  }

  get request() {
    return this.#reconnect ?? this.#request;
  }

  /** @param {any} snapshot */
  admitted({ room_id, room_code, player_id, max_players, supports_authority, reconnection_token }) {
    this.granted = true;
    this.#waits = 0;
    // If the room has gone by then, whoever is back first makes it again as it was.
    this.amend({ room_code, max_players, supports_authority, join_only: undefined });
    this.#reconnect = reconnection_token && {
      type: 'Reconnect',
      data: { player_id, room_id, auth_token: reconnection_token },
    };
  }

  /** @param {Record<string, unknown>} fields what a join by code must say from now on */
  amend(fields) {
    this.#request = { type: this.#request.type, data: { ...this.#request.data, ...fields } };
  }

  /**
   * @param {string} code
   * @returns {number | undefined} how long to wait before sending `request` again, or nothing to give up
   */
  refused(code) {
    if (!this.granted) return undefined;
    if (this.#reconnect && TOKEN_IS_USELESS.has(code)) {
      this.#reconnect = undefined;
      return 0;
    }
    if (!WORTH_WAITING.has(code) || this.#waits >= MAX_WAITS) return undefined;
    return Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** this.#waits++);
  }
}
