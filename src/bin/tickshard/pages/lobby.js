import { playArena } from './arena-play.js';
import { RelayClient, RoomClient } from './client/index.js';
import { holdName } from './client/tab-lock.js';
import { byId, control, enable, guestName, keepingFocus, notify, showPlayers, showStatus } from './page.js';

/** @import { Lobby, RelayError } from './client/index.js' */

/** @typedef {{ url: string, token: string, players: readonly { id: string, name: string }[] }} Match */

/** @type {Record<string, string>} */
const PROBLEMS = {
  ROOM_NOT_FOUND: 'No lobby has that code.',
  ROOM_FULL: 'That lobby is full.',
  ROOM_CREATION_FAILED: 'Someone in that lobby has that name already.',
};

// The seat in the lobby, and later the match, is kept with the history entry, so that a reload goes back into it.
if (history.state?.token) play(history.state);
else gather(history.state ?? {});

/** @param {{ seat?: RelayClient['seat'], you?: string }} saved */
async function gather({ seat, you }) {
  /** @type {string | undefined} */
  let heldId;
  const relay = new RelayClient('v3/ws', { game: 'arena' });
  const labelEntrance = () => (byId('enter').textContent = typedCode() ? 'Join the lobby' : 'Create a lobby');
  control('code').value = new URLSearchParams(location.search).get('code') ?? '';
  control('code').oninput = labelEntrance;
  control('name').value ||= `Player ${Math.floor(100 + Math.random() * 900)}`;
  labelEntrance();

  byId('entrance').onsubmit = (event) => {
    event.preventDefault();
    notify('');
    // A refusal is an `error` event as well.
    relay.join({ name: control('name').value.trim(), code: typedCode() }).catch(() => {});
  };
  byId('ready').onchange = () => relay.setReady(control('ready').checked);
  byId('start').onclick = () => relay.start();
  byId('leave').onclick = () => relay.leave();

  /** @param {Lobby | undefined} lobby */
  function update(lobby) {
    if (lobby && lobby.you !== heldId) holdName(`lobby player ${(heldId = lobby.you)}`);
    history.replaceState({ seat: relay.seat, you: lobby?.you }, '', lobby ? inviteTo(lobby) : location.pathname);
    keepingFocus(() => show(lobby));
  }

  relay.on('status', showStatus);
  const stopUpdating = relay.on('lobby', update);
  relay.on('error', (error) => {
    // While it finds its way back, the client meets refusals that it mends by itself.
    if (byId('returning').hidden && !(relay.lobby && relay.status === 'connecting')) explain(error);
  });
  relay.on('start', (ticket) => {
    if (!ticket || !relay.lobby) {
      relay.leave();
      return notify('That lobby has started, and has no match for you.');
    }
    const match = { ...ticket, players: [...relay.lobby.players, ...relay.lobby.away] };
    stopUpdating();
    relay.close();
    history.replaceState(match, '', location.pathname);
    keepingFocus(() => play(match));
  });

  if (!seat) return;
  showPart('returning');
  byId('leave').hidden = true;
  // A duplicated tab has a copy of the history entry, but the seat belongs to the tab that is still open.
  if (!(await holdName(`lobby player ${you}`, true))) {
    history.replaceState(null, '');
    return showPart('entrance');
  }
  heldId = you;
  byId('leave').hidden = false;
  relay.resume(seat).catch((/** @type {RelayError} */ error) => {
    update(undefined);
    if (error.code !== 'CANCELLED') explain(error);
  });
}

/** People type a code as they would read it out, and phones may add full-width or invisible characters. */
function typedCode() {
  const typed = control('code').value.normalize('NFKC');
  return typed.replace(/[\s\p{Pd}\p{Cf}]/gu, '') || undefined;
}

/** @param {Lobby} lobby */
function inviteTo({ code }) {
  return `?code=${encodeURIComponent(code)}`;
}

/** @param {RelayError} error */
function explain({ code, message }) {
  const words = message.replace(`${code}: `, '');
  notify(PROBLEMS[code] ?? `${words.charAt(0).toUpperCase()}${words.slice(1)}.`);
}

/** @param {'entrance' | 'returning' | 'inside' | 'match'} shown */
function showPart(shown) {
  for (const part of ['entrance', 'returning', 'inside', 'match']) byId(part).hidden = part !== shown;
  byId('gathering').hidden = shown === 'match';
  byId('leave').hidden = shown === 'entrance';
}

/** @param {Lobby | undefined} lobby */
function show(lobby) {
  if (!lobby) return showPart('entrance');
  // From then on the switch holds the player's wish, which the server may not have heard yet.
  if (byId('inside').hidden) control('ready').checked = lobby.players.some(({ id, ready }) => id === lobby.you && ready);
  showPart('inside');
  byId('room-code').textContent = lobby.code;
  byId('invite').setAttribute('href', inviteTo(lobby));
  showPlayers([
    ...lobby.players.map(({ id, name, ready }) => ({
      name,
      you: id === lobby.you,
      detail: ready ? 'ready' : 'not ready',
      active: ready,
      away: false,
    })),
    ...lobby.away.map(({ name }) => ({ name, you: false, detail: 'reconnecting', active: false, away: true })),
  ]);
  const waitingFor = lobby.allReady ? 'the host' : 'all to be ready';
  byId('start').textContent = lobby.canStart ? 'Start the match' : `Waiting for ${waitingFor}`;
  enable(byId('start'), lobby.canStart);
}

/** @param {Match} match */
function play({ url, token, players }) {
  const room = new RoomClient(url, { token });
  showStatus('connecting');
  playArena(room, { nameOf: (id) => players.find((player) => id.endsWith(player.id))?.name ?? guestName(id) });
  showPart('match');
  notify('');
  byId('leave').onclick = () => {
    history.replaceState(null, '', location.pathname);
    location.reload();
  };
}
