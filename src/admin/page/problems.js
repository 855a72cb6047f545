// What is wrong, at the top of the page.

/** @import { Status } from './overview.js' */

import { byId, fill, make } from './dom.js';
import { count } from './format.js';

/** A fault or a restart needs attention for this long. After that it is still listed, but quietly. */
const RECENT_MS = 10 * 60_000;

/** @type {number | undefined} */
let firstStartedAt;

/** @param {number} at */
const time = (at) => new Date(at).toLocaleString();

/** @param {string} room */
const link = (room) => make('a', { href: `#rooms/${room}` }, room);

/**
 * Returns whether anything needs attention.
 * @param {Status} status
 */
export function showProblems({ problems, faults: [latest], faultCount, startedAt, now }) {
  /** @type {(at: number, ...text: (Node | string)[]) => Element} */
  const row = (at, ...text) => make('li', { class: now - at < RECENT_MS ? 'problem' : 'quiet' }, ...text);
  const rows = problems.map(({ room, message }) => row(now, ...(room ? [link(room), ': '] : []), message));
  if (faultCount > 0) {
    const total = faultCount === 1 ? '1 panic or fault' : `${count(faultCount)} panics or faults`;
    const summary = `${total} since the server started. The latest was in ${latest.hook} of `;
    rows.push(row(latest.at, summary, link(latest.room), `, at ${time(latest.at)}.`));
  }
  firstStartedAt ??= startedAt;
  if (startedAt !== firstStartedAt) {
    rows.push(row(startedAt, `The server restarted at ${time(startedAt)}. Its earlier faults are only in the log.`));
  }
  fill(byId('problems'), ...rows);
  return rows.some((one) => one.matches('.problem'));
}
