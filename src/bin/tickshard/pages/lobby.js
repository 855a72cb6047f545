import { playArena } from './arena-play.js';
import { RelayClient, RoomClient } from './client/index.js';
import { byId, control, guestName, notify, showPlayers, showStatus } from './page.js';

/** @import { Lobby } from './client/index.js' */

/** @typedef {{ url: string, token: string, players: Lobby['players'] }} Match */

/** @type {Record<string, string>} */
const PROBLEMS = {
  INVALID_PLAYER_NAME: 'A name is letters, digits, spaces, "-" and "_", and not too long.',
  INVALID_ROOM_CODE: 'A room code is six letters or digits.',
  ROOM_NOT_FOUND: 'No lobby has that code.',
  ROOM_FULL: 'That lobby is full.',
  ROOM_CREATION_FAILED: 'Someone in that lobby has that name already.',
};

// The match is kept with the history entry, so that a reload goes back into it.
if (history.state) play(history.state);
else gather();

function gather() {
  const relay = new RelayClient('v3/ws', { game: 'arena' });
  const code = () => control('code').value.trim() || undefined;
  const labelEntrance = () => (byId('enter').textContent = code() ? 'Join the lobby' : 'Create a lobby');
  control('code').value = new URLSearchParams(location.search).get('code') ?? '';
  control('code').oninput = labelEntrance;
  control('name').value ||= `Player ${Math.floor(100 + Math.random() * 900)}`;
  labelEntrance();

  byId('entrance').onsubmit = (event) => {
    event.preventDefault();
    // A refusal is an `error` event as well.
    relay.join({ name: control('name').value.trim(), code: code() }).catch(() => {});
  };
  byId('ready').onchange = () => relay.setReady(control('ready').checked);
  byId('start').onclick = () => relay.start();
  byId('leave').onclick = () => relay.leave();

  relay.on('status', showStatus);
  relay.on('lobby', show);
  relay.on('error', (error) => notify(PROBLEMS[error.code] ?? error.message));
  relay.on('start', (match) => {
    if (!match) {
      relay.leave();
      return notify('That lobby has started, and has no match for you.');
    }
    history.replaceState({ ...match, players: relay.lobby?.players }, '');
    relay.close();
    play(history.state);
  });
}

/** @param {Lobby | undefined} lobby */
function show(lobby) {
  byId('entrance').hidden = lobby !== undefined;
  byId('inside').hidden = byId('leave').hidden = !lobby;
  if (!lobby) return void (control('ready').checked = false);

  byId('room-code').textContent = lobby.code;
  byId('invite').setAttribute('href', `?code=${encodeURIComponent(lobby.code)}`);
  showPlayers(
    lobby.players.map(({ id, name, ready }) => ({
      name,
      you: id === lobby.you,
      detail: ready ? 'ready' : 'not ready',
      active: ready,
    })),
  );
  const waitingFor = lobby.allReady ? 'the host' : 'all to be ready';
  byId('start').textContent = lobby.canStart ? 'Start the match' : `Waiting for ${waitingFor}`;
  control('start').disabled = !lobby.canStart;
}

/** @param {Match} match */
function play({ url, token, players }) {
  const room = new RoomClient(url, { token });
  showStatus('connecting');
  playArena(room, { nameOf: (id) => players.find((player) => id.endsWith(player.id))?.name ?? guestName(id) });
  byId('gathering').hidden = true;
  byId('match').hidden = byId('leave').hidden = false;
  byId('leave').onclick = () => {
    history.replaceState(null, '', location.pathname);
    location.reload();
  };
}
