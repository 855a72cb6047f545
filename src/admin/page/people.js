// The players and spectators of the chosen room, each with a button to kick them.

import { badge, byId, fill, make } from './dom.js';

/** @typedef {{ id: string, name: string | null, status: string }} Person */

const list = byId('seats');
/** @type {{ room: string, people: Person[] }} */
let shown = { room: '', people: [] };

/**
 * A player can watch their own room, and then has two rows.
 * @param {Person} person
 */
const keyOf = ({ id, status }) => `${status.endsWith('watching')} ${id}`;

/**
 * While the pointer or the focus is in the list no row moves, or a click meant for one person could hit the next.
 * @param {string} room
 * @param {Person[]} people
 */
export function showPeople(room, people) {
  const isAimedAt = room === shown.room && list.matches(':hover, :focus-within');
  const rows = new Map(isAimedAt ? shown.people.map((person) => [keyOf(person), gone(person)]) : []);
  for (const person of people) rows.set(keyOf(person), person);
  shown = { room, people: [...rows.values()] };
  fill(list, ...shown.people.map(row));
}

/** @param {Person} person */
const gone = (person) => ({ ...person, status: person.status.endsWith('watching') ? 'stopped watching' : 'left' });

/**
 * Names need not be unique, and ids mean little to a reader, so a person is always shown with both.
 * @param {Omit<Person, 'status'>} person
 */
export const nameAndId = ({ id, name }) => [...(name ? [make('bdi', {}, name), ' '] : []), make('code', {}, id)];

/** @param {Person} person */
function row(person) {
  const { id, name, status } = person;
  const button = make('button', { 'aria-label': `Kick ${name ? `${name}, ${id}` : id}` }, 'Kick');
  button.toggleAttribute('disabled', status === gone(person).status);
  return make('li', {}, make('span', {}, ...nameAndId(person)), badge(status), button);
}

/** @param {(person: Person) => void} kick */
export function onKick(kick) {
  list.addEventListener('click', ({ target }) => {
    const index = [...list.querySelectorAll('button')].findIndex((button) => button === target);
    if (index >= 0) kick(shown.people[index]);
  });
}
