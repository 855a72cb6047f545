// The text around the map: the score, the clock, the list of kills and the result.
import { byId, element } from '../page.js';
import { type Kill, type Match, TICK_RATE, type View } from './world.ts';

const TEAM_NAMES = ['Mint', 'Rose'];
const KILL_SHOWN_MS = 4_000;

export const minutes = (seconds: number) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, '0')}`;

/** Most views change no text, and then the page needs no new layout. */
export function setText(id: string, text: string) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const nameOf = ({ seats }: Match, key: string) =>
  element('bdi', { className: `team-${seats[key].team}` }, seats[key].name);

export function showMatch({ match, fighters, you }: View) {
  match.score.forEach((kills, team) => setText(`score-${team}`, String(kills)));
  setText('time', minutes(match.seconds));
  const { health = 1, wait = 0 } = you && !match.result ? fighters[you] : {};
  setText('banner', wait === 0 ? '' : `${health === 0 ? 'Back in ' : ''}${Math.ceil(wait / TICK_RATE)}`);
}

export function showKill(match: Match, { killer, victim }: Kill) {
  const row = element('li', {}, nameOf(match, killer), ' shot ', nameOf(match, victim));
  byId('kills').append(row);
  setTimeout(() => row.remove(), KILL_SHOWN_MS);
}

export function showResult({ match, you }: View) {
  const winner = match.result?.winner ?? null;
  if (winner === null) setText('outcome', 'A draw');
  else
    setText('outcome', !you ? `${TEAM_NAMES[winner]} wins` : match.seats[you].team === winner ? 'Victory' : 'Defeat');
  const rows = Object.entries(match.seats).map(([key, { isBot, hits, kills, deaths }]) => {
    const who = element('th', { scope: 'row' }, nameOf(match, key), key === you ? ' you' : isBot ? ' bot' : '');
    return element('tr', {}, who, ...[kills, deaths, hits].map((count) => element('td', {}, String(count))));
  });
  byId('scores').replaceChildren(...rows);
}
