// How a player comes to a table: Play, Invite, a code, or the live list of open tables.
import { Refusal } from './client/index.js';
import { byId, control, element, enable, explain, keepingFocus, notify, showStatus } from './page.js';

/** @import { Listing, RoomClient, ServerClient } from './client/index.js' */

/**
 * Shows the ways to a table, until one of them has given the player a seat.
 * @param {ServerClient} server
 * @param {string} game
 * @returns {Promise<RoomClient>}
 */
export function findTable(server, game) {
  return new Promise((resolve) => {
    const finder = byId('finder');
    /** @type {Map<string, HTMLElement>} by code. A table that stays in the list keeps its row, and so the focus */
    const rows = new Map();
    let isSearching = false;

    /** @param {() => Promise<RoomClient>} search */
    async function sit(search) {
      if (isSearching) return;
      setSearching(true);
      notify('');
      try {
        resolve(await search());
        stopWatching();
        finder.hidden = true;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        notify(explain(error.reason));
      } finally {
        setSearching(false);
      }
    }

    /** @param {boolean} value */
    function setSearching(value) {
      isSearching = value;
      for (const button of finder.querySelectorAll('button')) enable(button, !value);
    }

    /** @param {Listing[]} tables */
    function showTables(tables) {
      for (const [code, row] of rows) {
        if (tables.some((table) => table.code === code)) continue;
        row.remove();
        rows.delete(code);
      }
      for (const { code, players, maxPlayers, info } of tables) {
        const onclick = () => sit(() => server.joinCode(game, code));
        const row = rows.get(code) ?? byId('tables').appendChild(element('li', {}, element('button', { onclick })));
        rows.set(code, row);
        const names = element('bdi', {}, info?.names.join(', ') || 'A new table');
        row.children[0].replaceChildren(names, element('span', {}, `${players} of ${maxPlayers}`));
      }
      byId('no-tables').hidden = tables.length > 0;
    }

    const stopWatching = server.watchRooms(game, {
      open: true,
      limit: 8,
      onRooms({ rooms }) {
        showStatus('open');
        keepingFocus(() => showTables(rooms.filter(({ players }) => players > 0)));
      },
      onError: ({ reason }) => showStatus('closed', { code: 0, reason }),
    });
    byId('play').onclick = () => sit(() => server.quickJoin(game));
    byId('invite').onclick = () => sit(() => server.create(game, { private: true, options: { friends: true } }));
    byId('by-code').onsubmit = (event) => {
      event.preventDefault();
      sit(() => server.joinCode(game, control('code').value));
    };
    byId('headline').textContent = 'Find a table';
    finder.hidden = false;
  });
}
