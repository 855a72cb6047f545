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
export function lobbyFrom(snapshot: any): Lobby;
/**
 * @param {Lobby} lobby
 * @param {string} type a server message's
 * @param {any} data
 * @returns {Lobby} the same one if the message is not about the lobby
 */
export function lobbyAfter(lobby: Lobby, type: string, data: any): Lobby;
export function lobbyAt(lobby: Lobby, time: number): Lobby;
/**
 * A relay room as this client sees it. Each change makes a new object.
 */
export type Lobby = {
    id: string;
    /**
     * what others type to join
     */
    code: string;
    you: string;
    spectating: boolean;
    /**
     * not told to spectators
     */
    maxPlayers: number | undefined;
    started: boolean;
    players: readonly {
        id: string;
        name: string;
        ready: boolean;
    }[];
    /**
     * players who lost their connection, and may still come back
     */
    away: readonly Away[];
    spectators: readonly {
        id: string;
        name: string;
    }[];
    /**
     * the only player who may start, if there is one
     */
    authority: string | undefined;
    allReady: boolean;
    /**
     * whether to offer this player a Start button
     */
    canStart: boolean;
};
/**
 * `until` is by `performance.now()`
 */
export type Away = {
    id: string;
    name: string;
    until: number;
};
