// Looking a player up, banning them and lifting their ban. The list of bans may be long, so nothing here polls.

/** @import { ApiError } from './api.js' */

import { call } from './api.js';
import { confirmFirst } from './confirm.js';
import { badge, byId, control, fill, make } from './dom.js';
import { count } from './format.js';
import { nameAndId } from './people.js';

const SHOWN_BANS = 100;

/**
 * @typedef {{ id: string, name: string | null, stats: object, data: object, movedTo?: string }} Profile
 * @typedef {{ id: string, until: number | null }} Ban
 */

/**
 * Whom the panel shows, and so whom its buttons act on.
 * @type {Profile | undefined}
 */
let shown;
let latestLookUp = 0;

/** @param {string} id */
const banPath = (id) => `bans/${encodeURIComponent(id)}`;

/** @param {number | null} until */
const describe = (until) => (until === null ? 'with no end' : `until ${new Date(until).toLocaleString()}`);

/** @param {ApiError} error */
function noBan(error) {
  if (error.status !== 404) throw error;
}

/** @param {string} id */
async function lookUp(id) {
  const turn = ++latestLookUp;
  control('player-id').value = id;
  await Promise.all([call(`players/${encodeURIComponent(id)}`), call(banPath(id)).catch(noBan)]).then(
    ([profile, ban]) => turn === latestLookUp && showPlayer(profile, ban),
    (error) => {
      if (turn !== latestLookUp) return;
      byId('player').hidden = true;
      fill(byId('player-problem'), error.message);
    },
  );
}

/**
 * @param {Profile} profile
 * @param {Ban | undefined} ban
 */
function showPlayer(profile, ban) {
  const { stats, data, movedTo } = profile;
  const isEmpty = Object.keys({ ...stats, ...data }).length === 0;
  const remark = movedTo ? `The profile has moved to ${movedTo}.` : isEmpty ? 'No stats or data.' : '';
  shown = profile;
  fill(byId('player-problem'));
  fill(byId('player-name'), ...nameAndId(profile));
  fill(byId('player-facts'), ...(ban ? [badge('banned'), ` ${describe(ban.until)}. `] : []), remark);
  fill(byId('profile'), ...(isEmpty ? [] : [JSON.stringify({ stats, data }, null, 2)]));
  byId('ban').hidden = byId('ban-length').hidden = Boolean(ban);
  byId('unban').hidden = !ban;
  byId('player').hidden = false;
}

export async function refreshBans() {
  try {
    /** @type {{ bans: Ban[], total: number }} */
    const { bans, total } = await call('bans', { limit: `${SHOWN_BANS}` });
    const part = total > bans.length ? `, of whom these are the first ${bans.length}` : '';
    fill(byId('ban-count'), total ? `${count(total)} banned${part}` : 'Nobody is banned');
    byId('bans').replaceChildren(...bans.map(banRow));
  } catch (error) {
    fill(byId('ban-count'), `The bans cannot be read: ${/** @type {ApiError} */ (error).message}`);
  }
}

/** @param {Ban} ban */
function banRow(ban) {
  const button = make('button', {}, make('code', {}, ban.id));
  button.addEventListener('click', () => lookUp(ban.id));
  return make('li', {}, button, make('span', { class: 'quiet' }, describe(ban.until)));
}

/**
 * @param {string} verb
 * @param {string} consequence
 * @param {(path: string) => Promise<unknown>} request
 */
function change(verb, consequence, request) {
  const player = shown;
  if (!player) return;
  confirmFirst(verb, nameAndId(player), consequence, async () => {
    await request(banPath(player.id));
    await Promise.all([lookUp(player.id), refreshBans()]);
  });
}

byId('look-up').addEventListener('submit', (event) => {
  event.preventDefault();
  lookUp(control('player-id').value.trim());
});
byId('refresh-bans').addEventListener('click', refreshBans);
byId('ban').addEventListener('click', () => {
  const hours = Number(control('ban-length').value);
  const until = hours ? Date.now() + hours * 3_600_000 : null;
  const consequence = `Their connections and their place in a queue end now, and they are kept out ${describe(until)}.`;
  change('Ban', consequence, (path) => call(path, {}, 'PUT', { until }));
});
byId('unban').addEventListener('click', () =>
  change('Unban', 'They can play again at once.', (path) => call(path, {}, 'DELETE')),
);
