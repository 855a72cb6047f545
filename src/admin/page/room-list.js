import { call, poll } from './api.js';
import { badge, byId, control, fill, make } from './dom.js';
import { count } from './format.js';

const PAGE_ROOMS = 15;
const TYPING_MS = 150;

/** @typedef {{ room: string, path: string, status: string, connections: number | null }} Row */

let offset = 0;
let typing = 0;

export const refreshList = poll(
  2000,
  () => call('rooms', { search: control('search').value, offset: `${offset}`, limit: `${PAGE_ROOMS}` }),
  show,
  (error) => {
    fill(byId('rooms-problem'), error.message);
    byId('rooms').classList.add('stale');
  },
);

/** @param {{ rooms: Row[], total: number, complete: boolean }} page */
function show({ rooms, total, complete }) {
  if (offset > 0 && rooms.length === 0) return turnTo(Math.max(0, Math.ceil(total / PAGE_ROOMS) - 1) * PAGE_ROOMS);
  const none = control('search').value ? 'No room matches' : 'No rooms yet';
  byId('rooms').classList.remove('stale');
  fill(byId('rooms'), ...rooms.map(row));
  fill(byId('range'), total ? `${count(offset + 1)}–${count(offset + rooms.length)} of ${count(total)}` : none);
  fill(byId('rooms-problem'), ...(complete ? [] : ['This list is not complete.']));
  control('previous').disabled = offset === 0;
  control('next').disabled = offset + PAGE_ROOMS >= total;
}

/** @param {Row} room */
function row({ room, path, status, connections }) {
  return make(
    'tr',
    { 'aria-current': `${location.hash === `#${path}`}` },
    make('td', {}, make('a', { href: `#${path}` }, room)),
    make('td', {}, badge(status)),
    make('td', { class: 'number' }, connections === null ? '?' : count(connections)),
  );
}

/** @param {number} first */
function turnTo(first) {
  offset = Math.max(0, first);
  refreshList();
}

byId('previous').addEventListener('click', () => turnTo(offset - PAGE_ROOMS));
byId('next').addEventListener('click', () => turnTo(offset + PAGE_ROOMS));
byId('search').addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(turnTo, TYPING_MS, 0);
});
addEventListener('hashchange', refreshList);
