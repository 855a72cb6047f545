/** @import { ApiError } from './api.js' */
/** @import { Status } from './overview.js' */

import { call, hasToken, poll, setToken } from './api.js';
import { byId, control, fill } from './dom.js';
import { breakCharts, showOverview } from './overview.js';
import { refreshBans } from './players.js';
import { showProblems } from './problems.js';
import { showQueues } from './queues.js';
import { refreshList } from './room-list.js';
import { refreshRoom } from './room.js';

const main = /** @type {HTMLElement} */ (document.querySelector('main'));

/**
 * @param {'open' | 'trouble' | 'closed'} status
 * @param {string} text
 */
function showStatus(status, text) {
  byId('status').dataset.status = status;
  fill(byId('status'), text[0].toUpperCase() + text.slice(1));
}

/** @param {Status} status */
function show(status) {
  const needsAttention = showProblems(status);
  showStatus(needsAttention ? 'trouble' : 'open', needsAttention ? 'needs attention' : 'live');
  showOverview(status);
  showQueues(status.services);
  main.classList.remove('stale');
  if (main.hidden) {
    [main.hidden, byId('sign-in').hidden] = [false, true];
    refreshList();
    refreshRoom();
    refreshBans();
  }
}

/** @param {ApiError} error */
function complain({ status, message }) {
  showStatus('closed', status === 401 ? 'signed out' : message);
  main.classList.add('stale');
  breakCharts();
  if (status !== 401) return;
  [main.hidden, byId('sign-in').hidden] = [true, false];
  fill(byId('sign-in-problem'), ...(hasToken() ? ['That is not the token.'] : []));
}

const refresh = poll(1000, () => call('status'), show, complain);
// A hidden tab asks nothing, so what it shows on coming back is old until the next answer.
document.addEventListener('visibilitychange', () => {
  showStatus('trouble', 'connecting');
  main.classList.add('stale');
  breakCharts();
});
byId('sign-in').addEventListener('submit', (event) => {
  event.preventDefault();
  setToken(control('token').value);
  control('token').value = '';
  refresh();
});
refresh();
