// What the demo pages have in common.

/** @import { CloseCause, Status } from './client/index.js' */

/** @type {Record<string, string>} */
const ENDINGS = {
  replaced: 'You are playing in another tab now',
  room_full: 'This table is full',
  room_closed: 'This table admits nobody just now',
  no_such_code: 'Nothing has that code',
  party_full: 'That party is full',
  party_too_large: 'A party can have two players at most',
  invalid_name: 'That name will not do',
  match_over: 'That match is over',
  no_such_room: 'That match is over',
  no_such_replay: 'That replay has expired',
  unavailable: 'The server cannot be reached',
  rate_limited: 'That was too fast: try again in a moment',
  too_many_reservations: 'That was too fast: try again in a moment',
  spectators_full: 'This table is full, and so is its audience',
  in_progress: 'A round is under way: join when it is over, or find another table',
  not_invited: 'This match is private',
  kicked: 'You were removed from this room',
  room_deleted: 'This room has closed',
  bad_address: 'The room in this link has an impossible name: use up to 64 letters (A to Z), digits, "-" or "_"',
  token_expired: 'Your pass for this room has expired',
  token_invalid: 'The server does not accept your pass for this room',
  no_such_game: 'This server does not have that game',
  demos_off: 'The demos are switched off on this server',
  guests_off: 'This server admits no guests',
  relay_off: 'Lobbies are switched off on this server',
  origin_not_allowed: 'This server admits no pages from this site',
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
 * The address of the room that the page's `?room=` names, with a dash for each space. If no room can have that name,
 * the page says so and there is no address.
 * @param {string} game
 */
export function roomPath(game) {
  const id = (new URLSearchParams(location.search).get('room') ?? 'lobby').trim().replace(/\s+/g, '-');
  if (/^[\w-]{1,64}$/.test(id)) return `rooms/${game}/${id}`;
  showStatus('closed', { code: 0, reason: 'bad_address' });
}

/** @param {string} id */
export const guestName = (id) => `Guest ${id.slice(-4)}`;

/** @param {string} reason why the server has refused something, or ended a connection */
export const explain = (reason) =>
  Object.hasOwn(ENDINGS, reason) ? ENDINGS[reason] : `Disconnected: ${reason.replaceAll('_', ' ')}`;

/**
 * @param {Status} status
 * @param {CloseCause} [cause]
 */
export function showStatus(status, { reason = '' } = { code: 0, reason: '' }) {
  byId('status').dataset.status = status;
  byId('status').textContent = { connecting: 'Reconnecting', open: 'Live', closed: explain(reason) }[status];
}

/** @param {{ name: string, you: boolean, detail: string, active: boolean, away: boolean }[]} players */
export function showPlayers(players) {
  const rows = players.map(({ name, you, detail, active, away }) =>
    element(
      'li',
      { className: away ? 'away' : active ? 'active' : '' },
      element('bdi', {}, you ? `${name} (you)` : name),
      element('span', {}, detail),
    ),
  );
  byId('players').replaceChildren(...rows);
}

/**
 * Makes a button usable or not. Unlike `disabled`, this leaves it the keyboard's focus.
 * @param {HTMLElement} button
 * @param {boolean} enabled
 */
export const enable = (button, enabled) => button.setAttribute('aria-disabled', String(!enabled));

/**
 * Redraws the page. If that takes away the control that had the focus, the focus goes to the first one on the stage.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const isShown = (/** @type {Element} */ target) => target.getClientRects().length > 0;
  const focused = document.activeElement;
  redraw();
  if (!focused || isShown(focused)) return;
  const controls = [...document.querySelectorAll('.stage :is(button, input), #field')];
  /** @type {HTMLElement | undefined} */ (controls.find(isShown))?.focus({ preventScroll: true });
}

// The second click of a double click would repeat a command, or press whatever has moved under the pointer.
addEventListener(
  'click',
  (event) => {
    const button = event.target instanceof Element && event.target.closest('button');
    if (!button || (event.detail < 2 && button.getAttribute('aria-disabled') !== 'true')) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

let noticeTimer = 0;

/** @param {string} text empty to clear the notice */
export function notify(text) {
  byId('notice').textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId('notice').textContent = ''), 6000);
}
