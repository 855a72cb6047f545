// What the two turn-based demos have in common.
import { byId, control, notify } from './page.js';

/** @import { CommandRejected, RoomClient } from './client/index.js' */

/** @type {Record<string, string>} */
const REFUSALS = {
  not_your_turn: 'it is not your turn',
  cell_taken: 'that square is taken',
  no_match: 'that card matches neither suit nor rank',
  need_two_players: 'it takes two players',
  bad_name: 'that name will not do',
};

/**
 * Sends a command and, if it fails, says why.
 * @template Command
 * @param {RoomClient<any, Command>} room
 * @param {Command} command
 */
export function attempt(room, command) {
  return room.send(command).then(
    () => true,
    (/** @type {CommandRejected} */ { reason }) => {
      notify(`Refused: ${REFUSALS[reason] ?? reason.replaceAll('_', ' ')}.`);
      return false;
    },
  );
}

/** @param {RoomClient} room */
export function setUpTable(room) {
  const input = control('name');
  input.onchange = () => input.value.trim() && attempt(room, { type: 'name', name: input.value.trim() });
  byId('new-table').setAttribute('href', `?room=${Math.random().toString(36).slice(2, 8)}`);
}
