// What the demo pages have in common.

/** @import { CloseCause, Status } from './client/index.js' */

/** @type {Record<string, string>} */
const ENDINGS = {
  replaced: 'You are playing in another tab now',
  room_full: 'This table is full',
  in_progress: 'A round is under way: reload when it is over, or start a new table',
  not_invited: 'This match is private',
};

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * The address of the room that the page's `?room=` names.
 * @param {string} game
 */
export function roomPath(game) {
  const id = new URLSearchParams(location.search).get('room') ?? '';
  return `rooms/${game}/${/^[\w-]{1,64}$/.test(id) ? id : 'lobby'}`;
}

/** @param {string} id */
export const guestName = (id) => `Guest ${id.slice(-4)}`;

/**
 * @param {Status} status
 * @param {CloseCause} [cause]
 */
export function showStatus(status, { reason = '' } = { code: 0, reason: '' }) {
  const ending = Object.hasOwn(ENDINGS, reason) ? ENDINGS[reason] : `Disconnected (${reason})`;
  byId('status').dataset.status = status;
  byId('status').textContent = { connecting: 'Reconnecting', open: 'Live', closed: ending }[status];
}

/** @param {{ name: string, you: boolean, detail: string, active: boolean }[]} players */
export function showPlayers(players) {
  const rows = players.map(({ name, you, detail, active }) =>
    element(
      'li',
      { className: active ? 'active' : '' },
      element('bdi', {}, you ? `${name} (you)` : name),
      element('span', {}, detail),
    ),
  );
  byId('players').replaceChildren(...rows);
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text) {
  byId('notice').textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId('notice').textContent = ''), 6000);
}
