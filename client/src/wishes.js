/** @import { Lobby } from './lobby.js' */

/** What the player has asked for in a lobby, and what has been sent to get it. */
export class Wishes {
  ready = false;
  /** @type {boolean | undefined} `PlayerReady` toggles, so only one may be under way */
  #togglingTo;
  /** @type {'sent' | 'waiting' | undefined} */
  #start;

  /** @param {boolean} sent */
  wantStart(sent) {
    this.#start = sent ? 'sent' : 'waiting';
  }

  /**
   * @param {Lobby} lobby
   * @returns {string[]} the types of the requests to send now
   */
  pursue(lobby) {
    const me = lobby.players.find(({ id }) => id === lobby.you);
    if (!me || lobby.started) return [];
    const requests = [];
    if (this.#togglingTo === me.ready) this.#togglingTo = undefined;
    if (this.#togglingTo === undefined && this.ready !== me.ready) {
      this.#togglingTo = this.ready;
      requests.push('PlayerReady');
    }
    if (this.#start === 'waiting' && lobby.canStart) {
      this.#start = 'sent';
      requests.push('StartGame');
    }
    return requests;
  }

  /** @param {string} code */
  refused(code) {
    if (code === 'GAME_START_NOT_READY') this.#start &&= 'waiting';
    if (code === 'GAME_START_FORBIDDEN') this.#start = undefined;
    // The game has refused the options, and would again.
    if (code === 'ROOM_CREATION_FAILED' && this.#start === 'sent') this.#start = undefined;
  }

  disconnected() {
    this.#togglingTo = undefined;
    this.#start &&= 'waiting';
  }
}
