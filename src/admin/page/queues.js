// The queues, and the counts of what else players have.

import { byId, fill, make } from './dom.js';
import { count, millis, span } from './format.js';

/**
 * @typedef {{ waiting: number, matches: number, matchedPlayers: number, waitedMs: number }} Queue
 * @typedef {{ queues: Record<string, Queue>, parties: number, findableRooms: Record<string, number>, profiles: number,
 *   leaderboards: Record<string, number> }} Services
 */

/** @param {Services} services */
export function showQueues({ queues, parties, findableRooms, profiles, leaderboards }) {
  const rows = Object.entries(queues).map(queueRow);
  const none = make('tr', {}, make('td', { class: 'quiet', colspan: 4 }, 'No game has a queue.'));
  fill(byId('queues'), ...(rows.length ? rows : [none]));
  fill(
    byId('counts'),
    countRow('Parties', parties),
    ...Object.entries(findableRooms).map(([game, rooms]) => countRow(`Findable rooms of ${game}`, rooms)),
    ...Object.entries(leaderboards).map(([stat, players]) => countRow(`Players ranked by ${stat}`, players)),
    countRow('Profiles in memory', profiles),
  );
}

/** @param {string} text */
const number = (text) => make('td', { class: 'number' }, text);

/** @type {(name: string, value: number) => Element} */
const countRow = (name, value) => make('tr', {}, make('td', {}, name), number(count(value)));

/** @param {[string, Queue]} entry */
function queueRow([name, { waiting, matches, matchedPlayers, waitedMs }]) {
  const meanMs = waitedMs / matchedPlayers;
  const wait = matchedPlayers === 0 ? '–' : meanMs < 1000 ? millis(meanMs) : span(meanMs);
  return make('tr', {}, make('td', {}, name), number(count(waiting)), number(count(matches)), number(wait));
}
