/** One player's way to everything around a match. Each method fails with a `Refusal`, whose `reason` says why. */
export class ServerClient extends Unproxied {
    /**
     * @param {string | URL} [url] such as `https://play.example.com`; by default the folder of the page
     * @param {{ token?: string | TokenSource, WebSocket?: SocketClass }} [options] by default the player is a guest
     */
    constructor(url?: string | URL, { token, WebSocket }?: {
        token?: string | TokenSource;
        WebSocket?: SocketClass;
    });
    /**
     * Joins the fullest open room that has these options, or a new one.
     * @template [State=any], [Command=any], [Message=any]
     * @param {string} game
     * @param {JoinOptions<State, Message> & { options?: object }} [settings]
     * @returns {Promise<RoomClient<State, Command, Message>>}
     */
    quickJoin<State = any, Command = any, Message = any>(game: string, { options, ...settings }?: JoinOptions<State, Message> & {
        options?: object;
    }): Promise<RoomClient<State, Command, Message>>;
    /**
     * Makes a room and joins it. Others can join with its `code`.
     * @template [State=any], [Command=any], [Message=any]
     * @param {string} game
     * @param {JoinOptions<State, Message> & { options?: object, private?: boolean }} [settings]
     * @returns {Promise<RoomClient<State, Command, Message>>}
     */
    create<State = any, Command = any, Message = any>(game: string, { options, private: isPrivate, ...settings }?: JoinOptions<State, Message> & {
        options?: object;
        private?: boolean;
    }): Promise<RoomClient<State, Command, Message>>;
    /**
     * @template [State=any], [Command=any], [Message=any]
     * @param {string} game
     * @param {string} code as the player typed it
     * @param {JoinOptions<State, Message>} [settings]
     * @returns {Promise<RoomClient<State, Command, Message>>}
     */
    joinCode<State = any, Command = any, Message = any>(game: string, code: string, settings?: JoinOptions<State, Message>): Promise<RoomClient<State, Command, Message>>;
    /**
     * Waits in a queue, and joins the match that it makes.
     * @template [State=any], [Command=any], [Message=any]
     * @param {string} queue
     * @param {JoinOptions<State, Message> & QueueOptions} [settings]
     * @returns {Promise<RoomClient<State, Command, Message>>}
     */
    queue<State = any, Command = any, Message = any>(queue: string, settings?: JoinOptions<State, Message> & QueueOptions): Promise<RoomClient<State, Command, Message>>;
    /**
     * Joins or watches a room whose id is known, as after a reload.
     * @template [State=any], [Command=any], [Message=any]
     * @param {string} game
     * @param {string} roomId
     * @param {JoinOptions<State, Message>} [settings]
     * @returns {Promise<RoomClient<State, Command, Message>>}
     */
    join<State = any, Command = any, Message = any>(game: string, roomId: string, { signal, ...settings }?: JoinOptions<State, Message>): Promise<RoomClient<State, Command, Message>>;
    /**
     * One page of a game's public rooms.
     * @param {string} game
     * @param {RoomFilter} [filter]
     * @returns {Promise<RoomPage>}
     */
    listRooms(game: string, filter?: RoomFilter): Promise<RoomPage>;
    /**
     * Calls `onRooms` with a page of the list, at once and whenever it changes.
     * @param {string} game
     * @param {RoomFilter & { onRooms: (page: RoomPage) => void, onError?: (error: Refusal) => void }} settings
     * @returns {() => void} call it to stop
     */
    watchRooms(game: string, { onRooms, onError, ...filter }: RoomFilter & {
        onRooms: (page: RoomPage) => void;
        onError?: (error: Refusal) => void;
    }): () => void;
    /**
     * Makes a party, and leaves any other. Its members are matched together once all of them queue.
     * @returns {Promise<Party>}
     */
    createParty(): Promise<Party>;
    /**
     * @param {string} code
     * @returns {Promise<Party>}
     */
    joinParty(code: string): Promise<Party>;
    /** @returns {Promise<Party | undefined>} the party that this player is in */
    party(): Promise<Party | undefined>;
    leaveParty(): Promise<void>;
    /** @returns {Promise<Profile>} */
    profile(): Promise<Profile>;
    /**
     * @param {string} name
     * @returns {Promise<Profile>}
     */
    setName(name: string): Promise<Profile>;
    /**
     * @param {string} stat
     * @param {{ limit?: number, offset?: number }} [page]
     * @returns {Promise<Leaderboard>}
     */
    leaderboard(stat: string, { limit, offset }?: {
        limit?: number;
        offset?: number;
    }): Promise<Leaderboard>;
    /**
     * Loads a recorded match, and starts to play it.
     * @template [State=any], [Message=any]
     * @param {string} id
     * @param {{ paused?: boolean, signal?: AbortSignal }} [settings]
     * @returns {Promise<Replay<State, Message>>}
     */
    replay<State = any, Message = any>(id: string, settings?: {
        paused?: boolean;
        signal?: AbortSignal;
    }): Promise<Replay<State, Message>>;
    #private;
}
/**
 * The options of a `RoomClient`, and a signal that gives up the search.
 */
export type JoinOptions<State, Message> = Omit<RoomOptions<State, Message>, "token"> & {
    signal?: AbortSignal;
};
export type Listing = {
    room: string;
    code: string;
    players: number;
    maxPlayers: number;
    open: boolean;
    options: any;
    info: any;
};
export type RoomFilter = {
    /**
     * true for only those that admit a newcomer
     */
    open?: boolean | undefined;
    /**
     * values that a room's options must have
     */
    options?: Record<string, string | number | boolean> | undefined;
    /**
     * the same for its info
     */
    info?: Record<string, string | number | boolean> | undefined;
    limit?: number | undefined;
    /**
     * the `next` of the page before
     */
    after?: string | null | undefined;
};
export type RoomPage = {
    rooms: Listing[];
    next: string | null;
};
export type Party = {
    code: string;
    members: {
        id: string;
        name: string | null;
    }[];
};
export type Profile = {
    id: string;
    name: string | null;
    stats: Record<string, number>;
    data: any;
};
export type Leaderboard = {
    stat: string;
    total: number;
    entries: {
        rank: number;
        id: string;
        name: string | null;
        value: number;
    }[];
    you: {
        rank: number;
        value: number;
    } | null;
};
import { Unproxied } from './unproxied.js';
import { RoomClient } from './room-client.js';
import type { QueueOptions } from './find-match.js';
import { Refusal } from './http.js';
import { Replay } from './replay.js';
import type { TokenSource } from './room-client.js';
import type { SocketClass } from './link.js';
import type { RoomOptions } from './room-client.js';
