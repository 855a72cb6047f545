/**
 * A connection to the relay, in one lobby at a time. It connects at once, and finds its way back after a loss.
 * @template [Data=any] what the players send each other
 * @extends {Emitter<RelayEvents<Data>>}
 */
export class RelayClient<Data = any> extends Emitter<RelayEvents<Data>> {
    /**
     * @param {string | URL} url such as `wss://example.com/v3/ws`, or in a page `v3/ws`
     * @param {RelayOptions} options
     */
    constructor(url: string | URL, options: RelayOptions);
    /** `open` once connected and, after a loss, back in the lobby. */
    get status(): Status;
    get lobby(): Lobby | undefined;
    /** @returns {LobbySeat | undefined} what `resume` takes. It is a secret, and may change with every `lobby` event */
    get seat(): LobbySeat | undefined;
    /** The protocol version agreed on this connection. */
    get version(): number | undefined;
    get rtt(): number | undefined;
    /** The players to whom a WebRTC channel is open. */
    get directPeers(): string[];
    /**
     * Makes a lobby, or with `code` joins one. An unknown code fails with `ROOM_NOT_FOUND`, unless `create` is set.
     * With a valid join token as `token`, the player keeps its id in the match that the lobby starts.
     * @param {{ name: string, code?: string, create?: boolean, password?: string, maxPlayers?: number, authority?: boolean,
     *   token?: string }} how
     */
    join({ name, code, create, password, maxPlayers, authority, token }: {
        name: string;
        code?: string;
        create?: boolean;
        password?: string;
        maxPlayers?: number;
        authority?: boolean;
        token?: string;
    }): Promise<Lobby>;
    /** @param {{ name: string, code: string, password?: string }} how */
    spectate({ name, code, password }: {
        name: string;
        code: string;
        password?: string;
    }): Promise<Lobby>;
    /**
     * Goes back into a lobby as the same player, in the way that it would after a lost connection.
     * @param {LobbySeat} seat the last `seat` of an earlier client, such as the page's before a reload
     */
    resume(seat: LobbySeat): Promise<Lobby>;
    leave(): void;
    /** @param {boolean} ready */
    setReady(ready: boolean): void;
    /**
     * Starts the game. If someone is not ready, that is an `error` event, and it starts as soon as all are.
     * @param {{ options?: object }} [how] `options` are for the match, if the lobby starts one
     */
    start({ options }?: {
        options?: object;
    }): void;
    /** @param {boolean} hold claim the authority, or release it */
    setAuthority(hold: boolean): void;
    /** @param {string} playerId removed from the lobby. This and the methods below are for the authority */
    kick(playerId: string): Promise<void>;
    /** @param {string} playerId kicked and barred. A new connection has a new id: see `newCode` and `setPassword` */
    ban(playerId: string): Promise<void>;
    /** @param {string} playerId */
    unban(playerId: string): Promise<void>;
    /** @param {string} playerId */
    transferAuthority(playerId: string): Promise<void>;
    /** @param {string | undefined} password what newcomers must give; none opens the lobby */
    setPassword(password: string | undefined): Promise<void>;
    /** @returns {Promise<string>} the lobby's new code. The old one stops working, and the other players are not told */
    newCode(): Promise<string>;
    /**
     * Sends to everyone else in the lobby. Nothing is queued while there is no connection.
     * @param {Data} data any JSON, or with the option `binary` MessagePack in a `Uint8Array`
     * @param {Delivery} [delivery] reliable by default
     * @returns {boolean} false if it was not sent: no seat, no connection, or a megabyte already waiting
     * @throws {RelayError} `MESSAGE_TOO_LARGE` if it is over `maxMessageBytes` with its envelope
     */
    send(data: Data, delivery?: Delivery): boolean;
    close(): void;
    #private;
}
export type RelayOptions = {
    /**
     * rooms are found by game name and code
     */
    game: string;
    /**
     * default `default`
     */
    appId?: string | undefined;
    /**
     * asked before every attempt
     */
    connectToken?: (() => string | Promise<string>) | undefined;
    /**
     * the highest to speak; default 3
     */
    protocolVersion?: 2 | 3 | undefined;
    /**
     * allows sending and receiving MessagePack bytes
     */
    binary?: boolean | undefined;
    /**
     * sends volatile data peer to peer where it can, which shows players each other's address
     */
    webrtc?: boolean | undefined;
    /**
     * the server's `relay.limits.message_bytes`; default 65536
     */
    maxMessageBytes?: number | undefined;
    /**
     * default 10000
     */
    pingIntervalMs?: number | undefined;
    /**
     * how long the server may stay silent when an answer is due; default 10000
     */
    timeoutMs?: number | undefined;
    /**
     * for runtimes that have none
     */
    WebSocket?: SocketClass | undefined;
    /**
     * likewise
     */
    RTCPeerConnection?: {
        new (configuration?: RTCConfiguration): RTCPeerConnection;
        prototype: RTCPeerConnection;
        generateCertificate(keygenAlgorithm: AlgorithmIdentifier): Promise<RTCCertificate>;
    } | undefined;
};
/**
 * JSON, to be kept as it is
 */
export type LobbySeat = import("./admission.js").SavedAdmission & {
    ready: boolean;
};
/**
 * an authoritative room that the server made for this lobby
 */
export type Match = {
    url: string;
    token: string;
};
export type RelayEvents<Data> = {
    status: [status: Status, cause?: CloseCause];
    lobby: [lobby: Lobby | undefined];
    start: [match: Match | undefined];
    data: [data: Data, from: string, via: "relay" | "webrtc"];
    lateData: [data: Data, from: string];
    gap: [gap: Gap];
    transport: [playerId: string, transport: string, connected: boolean];
    error: [error: RelayError];
};
import { Emitter } from './emitter.js';
import type { Status } from './link.js';
import type { Lobby } from './lobby.js';
import type { Delivery } from './outgoing.js';
import type { SocketClass } from './link.js';
import type { CloseCause } from './link.js';
import type { Gap } from './ledger.js';
import { RelayError } from './relay-error.js';
