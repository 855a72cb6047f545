// What the two turn-based demos have in common.
import { guest, Predictor, RoomClient, ServerClient } from './client/index.js';
import { findTable } from './finder.js';
import { byId, control, keepingFocus, notify, roomPath, showPlayers, showStatus } from './page.js';
import { SlowSocket } from './slow-socket.js';

/** @import { CommandRejected } from './client/index.js' */

/**
 * What a page tells the table about a view.
 * @typedef {object} Summary
 * @property {{ id: string, name: string, detail: string }[]} players
 * @property {string | undefined} turn whose turn it is
 * @property {{ id: string, name: string } | undefined} winner
 * @property {string} idle the headline while there is neither a turn nor a winner
 */

/**
 * @template View, Command
 * @typedef {object} TableOptions
 * @property {(draft: View, command: Command, you: string) => void} apply what the room will make of a command
 * @property {(view: View) => Summary} show draws the game's own part of the page
 * @property {number} seats
 * @property {boolean} [hasAudience] whether someone who gets no seat watches instead
 */

/** @type {Record<string, string>} */
const REFUSALS = {
  not_your_turn: 'it is not your turn',
  cell_taken: 'that square is taken',
  no_match: 'that card matches neither suit nor rank',
  need_two_players: 'it takes two players',
  bad_name: 'that name will not do',
  not_connected: 'there is no connection',
};

/**
 * The room of a turn-based game, and the parts of the page that show its players and its refusals.
 * @template View, Command
 */
export class Table {
  /** @type {RoomClient<View, Command | { type: 'name', name: string }> | undefined} none until the player is at a table */
  room;
  #options;
  /** @type {Set<string>} the commands that await an answer, as JSON */
  #pending = new Set();
  #wasYourTurn = false;

  /**
   * @param {string} game
   * @param {TableOptions<View, Command>} options
   */
  constructor(game, options) {
    this.#options = options;
    control('name').onchange = () => this.#sendName();
    // A page that loads asks for a seat.
    byId('sit').onclick = () => location.reload();
    const query = new URLSearchParams(location.search);
    if (query.has('room')) this.#connect(game, { code: query.get('code') ?? undefined });
    else this.#find(game);
  }

  /**
   * Sends a command, unless the same one is on its way. If it fails, says why.
   * @param {Command | { type: 'name', name: string }} command
   * @param {string} [alreadyDone] the refusal which means that another player was quicker to do the same
   * @returns {Promise<boolean>} false if it failed
   */
  async attempt(command, alreadyDone) {
    const text = JSON.stringify(command);
    if (this.#pending.has(text)) return true;
    this.#pending.add(text);
    notify('');
    const reason = await this.room?.send(command).catch((/** @type {CommandRejected} */ error) => error.reason);
    this.#pending.delete(text);
    const failed = reason && reason !== alreadyDone;
    notify(failed ? `Refused: ${REFUSALS[reason] ?? reason.replaceAll('_', ' ')}.` : '');
    return !failed;
  }

  #sendName() {
    const name = control('name').value.trim();
    if (name && this.room) this.attempt({ type: 'name', name });
  }

  /** @param {string} game */
  async #find(game) {
    const room = await findTable(new ServerClient('.', { WebSocket: SlowSocket }), game);
    // The address is now the invitation, and a reload comes back to this table.
    history.replaceState(null, '', `?room=${room.roomId}&code=${room.code}`);
    showStatus('open');
    this.#attach(room);
    this.#sendName();
  }

  /**
   * Goes to the table that the address names.
   * @param {string} game
   * @param {{ code?: string, spectate?: boolean }} options
   */
  #connect(game, options) {
    const path = roomPath(game);
    byId('other-table').hidden = false;
    control('name').disabled = Boolean(options.spectate);
    if (path) this.#attach(new RoomClient(path, { token: guest(), WebSocket: SlowSocket, ...options }));
    else this.#showEnding();
  }

  /** @param {RoomClient<View, any>} room */
  #attach(room) {
    this.room = room;
    byId('game').hidden = byId('other-table').hidden = false;
    byId('table-code').textContent = room.code ?? '';
    for (const id of ['table-link', 'new-tab']) byId(id).setAttribute('href', location.href);
    const show = () => predictor.state && keepingFocus(() => this.#show(room, /** @type {View} */ (predictor.state)));
    const predictor = new Predictor(room, { apply: this.#options.apply, onState: show });
    room.on('presence', show);
    room.on('status', (status, cause) => {
      const hasNoSeat = cause?.reason === 'room_full' || cause?.reason === 'room_closed';
      if (hasNoSeat && this.#options.hasAudience) return this.#connect(room.game, { spectate: true });
      showStatus(status, cause);
      if (status !== 'closed') return;
      predictor.close();
      this.#showEnding();
      this.#offer('Try again');
    });
  }

  /**
   * @param {RoomClient<View, any>} room
   * @param {View} view
   */
  #show({ you, code, players: seats }, view) {
    const { players, turn, winner, idle } = this.#options.show(view);
    byId('invitation').hidden = !code || turn !== undefined || players.length >= this.#options.seats;
    const isAway = (/** @type {string} */ id) => seats.some((seat) => seat.id === id && !seat.connected);
    showPlayers(
      players.map(({ id, name, detail }) => ({
        name,
        you: id === you,
        detail: isAway(id) ? `away · ${detail}` : detail,
        active: id === turn,
        away: isAway(id),
      })),
    );

    const next = players.find(({ id }) => id === turn);
    let headline = idle;
    if (winner) headline = winner.id === you ? 'You win' : `${winner.name} wins`;
    else if (next) headline = next.id === you ? 'Your turn' : `${next.name} ${isAway(next.id) ? 'is away' : 'to play'}`;
    const watching = !players.some(({ id }) => id === you);
    byId('headline').textContent = watching ? `Watching: ${headline}` : headline;
    this.#offer(watching && players.length < this.#options.seats ? 'Take the free seat' : '');

    // "It is not your turn" must not stay on show once it is.
    if (turn === you && !this.#wasYourTurn) notify('');
    this.#wasYourTurn = turn === you;
  }

  /** @param {string} text the label of the button that asks for a seat; empty to hide it */
  #offer(text) {
    byId('sit').textContent = text;
    byId('sit').hidden = !text;
  }

  /** On a phone, the status line may have scrolled out of view. */
  #showEnding() {
    byId('headline').textContent = byId('status').textContent;
    byId('game').hidden = byId('invitation').hidden = control('name').disabled = true;
    showPlayers([]);
  }
}
