/**
 * A relay room as this client sees it. Each change makes a new object.
 * @typedef {object} Lobby
 * @property {string} id
 * @property {string} code what others type to join
 * @property {string} you
 * @property {boolean} spectating
 * @property {number | undefined} maxPlayers not told to spectators
 * @property {boolean} started
 * @property {readonly { id: string, name: string, ready: boolean }[]} players
 * @property {readonly Away[]} away players who lost their connection, and may still come back
 * @property {readonly { id: string, name: string }[]} spectators
 * @property {string | undefined} authority the only player who may start, if there is one
 * @property {boolean} allReady
 * @property {boolean} canStart whether to offer this player a Start button
 */

/** @typedef {{ id: string, name: string, until: number }} Away `until` is by `performance.now()` */

/**
 * @param {any} snapshot the data of `RoomJoined`, `Reconnected` or `SpectatorJoined`
 * @returns {Lobby}
 */
export function lobbyFrom(snapshot) {
  /** @type {any[]} */
  const players = snapshot.current_players;
  return derive({
    id: snapshot.room_id,
    code: snapshot.room_code,
    you: snapshot.player_id ?? snapshot.spectator_id,
    spectating: snapshot.player_id === undefined,
    maxPlayers: snapshot.max_players,
    started: snapshot.lobby_state === 'finalized',
    players: players.map(playerFrom),
    away: (snapshot.away_players ?? []).map(awayFrom),
    spectators: snapshot.current_spectators.map(spectatorFrom),
    authority: players.find((player) => player.is_authority)?.id,
  });
}

/**
 * @param {Lobby} lobby
 * @param {string} type a server message's
 * @param {any} data
 * @returns {Lobby} the same one if the message is not about the lobby
 */
export function lobbyAfter(lobby, type, data) {
  const changes = changesOf(lobby, type, data);
  return changes ? derive({ ...lobby, ...changes }) : lobby;
}

/**
 * No message says that an absent player's time has run out.
 * @param {Lobby} lobby
 * @param {number} time
 * @returns {Lobby} without those whose time ends by then
 */
export const lobbyAt = (lobby, time) => ({ ...lobby, away: lobby.away.filter(({ until }) => until > time) });

/**
 * @param {Lobby} lobby
 * @param {string} type
 * @param {any} data
 * @returns {Partial<Lobby> | undefined}
 */
function changesOf({ players, away, spectators, authority }, type, data) {
  switch (type) {
    case 'PlayerJoined':
    case 'PlayerReconnected':
      return {
        players: [...without(players, data.player.id), playerFrom(data.player)],
        away: without(away, data.player.id).filter(({ name }) => name.toLowerCase() !== data.player.name.toLowerCase()),
        authority: data.player.is_authority ? data.player.id : authority,
      };
    case 'PlayerLeft': {
      const { player_id: id, reconnect_within_ms } = data;
      const lost = players.filter((player) => player.id === id && reconnect_within_ms !== undefined);
      return {
        players: without(players, id),
        away: [...without(away, id), ...lost.map(({ name }) => awayFrom({ id, name, reconnect_within_ms }))],
        authority: authority === id ? undefined : authority,
      };
    }
    case 'PlayerKicked':
    case 'PlayerBanned':
      return { away: without(away, data.player_id) };
    case 'RoomCodeRegenerated':
      return { code: data.room_code };
    case 'LobbyStateChanged':
      return { players: players.map((player) => ({ ...player, ready: data.ready_players.includes(player.id) })) };
    case 'AuthorityChanged':
      return { authority: data.authority_player ?? undefined };
    case 'GameStarting':
      return { started: true };
    case 'NewSpectatorJoined':
      return { spectators: [...without(spectators, data.spectator.id), spectatorFrom(data.spectator)] };
    case 'SpectatorDisconnected':
      return { spectators: without(spectators, data.spectator_id) };
  }
}

/**
 * The server's own `all_ready` goes stale when someone joins or leaves, so it is never used.
 * @param {Omit<Lobby, 'allReady' | 'canStart'>} lobby
 * @returns {Lobby}
 */
function derive(lobby) {
  const allReady = lobby.players.length > 0 && lobby.players.every((player) => player.ready);
  const mayStart = !lobby.spectating && !lobby.started && (lobby.authority ?? lobby.you) === lobby.you;
  return { ...lobby, allReady, canStart: allReady && mayStart };
}

/**
 * @template {{ id: string }} Member
 * @param {readonly Member[]} members
 * @param {string} id
 */
const without = (members, id) => members.filter((member) => member.id !== id);

/** @param {{ id: string, name: string, is_ready: boolean }} player */
const playerFrom = ({ id, name, is_ready }) => ({ id, name, ready: is_ready });

/** @param {{ id: string, name: string, reconnect_within_ms: number }} player */
const awayFrom = ({ id, name, reconnect_within_ms }) => ({ id, name, until: performance.now() + reconnect_within_ms });

/** @param {{ id: string, name: string }} spectator */
const spectatorFrom = ({ id, name }) => ({ id, name });
