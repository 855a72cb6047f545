// The room that the address's fragment names.

import { call, poll } from './api.js';
import { badge, byId, control, fill, make } from './dom.js';
import { count } from './format.js';
import { refreshList } from './room-list.js';

/** Browsers lay longer text out slowly. */
const MAX_SHOWN_CHARS = 200_000;

/**
 * @typedef {{ id: string, name: string | null, connected: boolean }} Seat
 * @typedef {{ room: string, core: number, status: string, tick?: number, seats?: Seat[], spectators?: string[],
 *   state?: unknown, view?: unknown, problem?: string }} Details
 */

/** What the panel shows, and so what its buttons act on. */
let shown = { path: '', name: '' };
let mustAsk = true;

const chosenPath = () => /^#((?:rooms\/[\w-]+|relay-rooms)\/[\w-]+)$/.exec(location.hash)?.[1];

const refresh = poll(1000, ask, show, (error) => {
  if (error.status === 404) showNone('This room does not exist, or no longer does.');
  else if (byId('room').hidden) showNone(error.message);
  else fill(byId('room-problem'), error.message);
});

export function refreshRoom() {
  mustAsk = true;
  refresh();
}

function ask() {
  const [path, eyes] = [chosenPath(), control('eyes').value];
  if (!path) return void showNone("Choose a room to see its state, and each player's view.");
  if (!mustAsk && !control('follow').checked) return;
  return eyes ? call(`${path}/view`, JSON.parse(eyes)) : call(path);
}

/** @param {string} why */
function showNone(why) {
  fill(byId('no-room'), why);
  byId('room').hidden = true;
}

/** @param {Details} details */
function show({ room, core, status, tick, seats = [], spectators = [], state, view, problem }) {
  mustAsk = false;
  shown = { path: chosenPath() ?? '', name: room };
  fill(byId('no-room'));
  byId('room').hidden = false;
  fill(byId('room-name'), room);
  fill(byId('room-facts'), badge(status), ` core ${core}`, tick ? ` · tick ${count(tick)}` : '');
  fill(
    byId('seats'),
    ...seats.map(({ id, name, connected }) => person(id, name, connected ? 'connected' : 'away')),
    ...spectators.map((id) => person(id, null, 'watching')),
  );
  offerEyes(status === 'relay' ? undefined : seats);
  fill(byId('room-problem'), ...(problem ? [problem] : []));
  const json = JSON.stringify(state === undefined ? view : state, null, 2) ?? '';
  const cut = json.length > MAX_SHOWN_CHARS ? '\n… (the API gives all of it)' : '';
  fill(byId('sight'), ...(json ? [json.slice(0, MAX_SHOWN_CHARS) + cut] : []));
}

/**
 * @param {string} id
 * @param {string | null} name
 * @param {string} status
 */
function person(id, name, status) {
  const who = make('span', {}, ...(name ? [make('bdi', {}, name)] : []), make('code', {}, id));
  return make('li', {}, who, badge(status), make('button', { 'data-player': id, 'aria-label': `Kick ${id}` }, 'Kick'));
}

/**
 * An option's value is the query that asks for its view. If its player has gone, the state shows again.
 * @param {Seat[]} [seats] None for a room that has no views.
 */
function offerEyes(seats) {
  const chosen = control('eyes').value;
  const views = seats?.map(({ id, name }) => [JSON.stringify({ player: id }), `the view of ${name ?? id}`]);
  const options = [['', 'the whole state'], ...(views ? [...views, ['{}', "the spectators' view"]] : [])];
  fill(byId('eyes'), ...options.map(([value, label]) => make('option', { value }, label)));
  const isOffered = options.some(([value]) => value === chosen);
  control('eyes').value = isOffered ? chosen : '';
  if (!isOffered) refreshRoom();
}

/**
 * @param {string} verb
 * @param {string} subject
 * @param {string} consequence
 * @param {() => Promise<unknown>} act
 */
function confirmFirst(verb, subject, consequence, act) {
  const [dialog, button] = [/** @type {HTMLDialogElement} */ (byId('dialog')), control('confirm')];
  fill(byId('question'), `${verb} `, make('bdi', {}, subject), '?');
  fill(byId('consequence'), consequence);
  fill(byId('failure'));
  fill(button, verb);
  byId('cancel').onclick = () => dialog.close();
  button.onclick = async () => {
    button.disabled = true;
    await act().then(
      () => dialog.close(),
      (error) => fill(byId('failure'), error.message),
    );
    button.disabled = false;
    refreshRoom();
    refreshList();
  };
  dialog.showModal();
}

byId('seats').addEventListener('click', ({ target }) => {
  const [{ path }, { player }] = [shown, /** @type {HTMLElement} */ (target).dataset];
  const consequence = 'They lose their place, as if they had left. It is no ban: they can join again.';
  if (player) confirmFirst('Kick', player, consequence, () => call(`${path}/kick`, { player }, 'POST'));
});
byId('delete').addEventListener('click', () => {
  const { path, name } = shown;
  const consequence = 'Everyone in it is sent away, and its save is erased. This cannot be undone.';
  confirmFirst('Delete', name, consequence, () => call(path, {}, 'DELETE'));
});
byId('eyes').addEventListener('change', refreshRoom);
addEventListener('hashchange', () => {
  fill(byId('eyes'));
  showNone('Loading…');
  byId('no-room').scrollIntoView({ block: 'nearest' });
  refreshRoom();
});
