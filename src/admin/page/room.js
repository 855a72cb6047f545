// The room that the address's fragment names.

import { call, poll } from './api.js';
import { confirmFirst } from './confirm.js';
import { badge, byId, control, fill, make } from './dom.js';
import { count } from './format.js';
import { nameAndId, onKick, showPeople } from './people.js';
import { refreshList } from './room-list.js';

/** Browsers lay longer text out slowly. */
const MAX_SHOWN_CHARS = 200_000;

/**
 * @typedef {{ id: string, name: string | null, connected: boolean }} Seat
 * @typedef {{ room: string, core: number, status: string, tick?: number, seats?: Seat[], spectators?: string[],
 *   state?: unknown, view?: unknown, problem?: string }} Details
 */

/** What the panel shows, and so what its buttons act on. */
let shown = { path: '', name: '', status: '' };
let mustAsk = true;

const chosenPath = () => /^#((?:rooms\/[\w-]+|relay-rooms)\/[\w-]+)$/.exec(location.hash)?.[1];

const refresh = poll(1000, ask, show, (error) => {
  if (error.status === 404) showNone('This room does not exist, or no longer does.');
  else if (byId('room').hidden) showNone(error.message);
  else fill(byId('room-problem'), error.message);
  byId('room').classList.add('stale');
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
  shown = { path: chosenPath() ?? '', name: room, status };
  fill(byId('no-room'));
  byId('room').hidden = false;
  byId('room').classList.remove('stale');
  fill(byId('room-name'), room);
  const relayId = status === 'relay' ? ` · id ${shown.path.split('/')[1]}` : '';
  fill(byId('room-facts'), badge(status), ` core ${core}`, tick ? ` · tick ${count(tick)}` : relayId);
  showPeople(shown.path, [
    ...seats.map(({ id, name, connected }) => ({ id, name, status: connected ? 'connected' : 'away' })),
    ...spectators.map((id) => ({ id, name: null, status: 'watching' })),
  ]);
  offerEyes(status === 'relay' ? undefined : seats);
  fill(byId('room-problem'), ...(problem ? [problem] : []));
  const json = JSON.stringify(state === undefined ? view : state, null, 2) ?? '';
  const cut = json.length > MAX_SHOWN_CHARS ? '\n… (the API gives all of it)' : '';
  fill(byId('sight'), ...(json ? [json.slice(0, MAX_SHOWN_CHARS) + cut] : []));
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

/** @type {typeof confirmFirst} */
const act = (verb, subject, consequence, request) =>
  confirmFirst(verb, subject, consequence, () =>
    request().finally(() => {
      refreshRoom();
      refreshList();
    }),
  );

onKick((person) => {
  const { path, name } = shown;
  const consequence = `They lose their place in ${name}, as if they had left. It is no ban: they can join again.`;
  act('Kick', nameAndId(person), consequence, () => call(`${path}/kick`, { player: person.id }, 'POST'));
});
byId('delete').addEventListener('click', () => {
  const { path, name, status } = shown;
  const consequence =
    status === 'set aside'
      ? 'Its save is erased, and its id stays set aside until the server restarts.'
      : 'Everyone in it is sent away, and its save is erased.';
  act('Delete', [name], `${consequence} This cannot be undone.`, () => call(path, {}, 'DELETE'));
});
byId('eyes').addEventListener('change', refreshRoom);
addEventListener('hashchange', () => {
  fill(byId('eyes'));
  showNone('Loading…');
  byId('no-room').scrollIntoView({ block: 'nearest' });
  refreshRoom();
});
