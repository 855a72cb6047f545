/**
 * A seat in an authoritative room. It connects at once, and again whenever the connection is lost.
 * @template [State=any] the player's view
 * @template [Command=any]
 * @template [Message=any]
 * @extends {Emitter<RoomEvents<State, Message>>}
 */
export class RoomClient<State = any, Command = any, Message = any> extends Emitter<RoomEvents<State, Message>> {
    /**
     * @param {string | URL} url such as `wss://example.com/rooms/arena/lobby`, or in a page `rooms/arena/lobby`
     * @param {RoomOptions<State, Message>} [options]
     */
    constructor(url: string | URL, options?: RoomOptions<State, Message>);
    /** The latest view, once there is one. Each is a new object that shares its unchanged parts with the last. */
    get state(): State | undefined;
    get status(): Status;
    get roomId(): string;
    get game(): string;
    /** The short code that others can join by, if the room was found by quick join, `create` or a code. */
    get code(): string | undefined;
    /** This player's id, once connected. */
    get you(): string | undefined;
    /** Every seat, in order of joining. */
    get players(): readonly Seat[];
    get seq(): number;
    /** The tick that `state` shows. */
    get tick(): number;
    /** A number that changes when a view does not follow from the last: after a rollback or a handover. */
    get timeline(): number;
    /** Whether the room's simulation is running. */
    get ticking(): boolean;
    get tickRate(): number;
    get patchRate(): number;
    /** How far a spectator is kept behind the players. */
    get delayMs(): number;
    /** How far back the game looks for what this player saw; undefined if it does not rewind. */
    get rewindMs(): number | undefined;
    /** The tick on the screen, which goes with each command and input; undefined if the game does not rewind. */
    get seenTick(): number | undefined;
    /** The input of a player who touches nothing; undefined unless this connection can send inputs. */
    get neutralInput(): Readonly<Input> | undefined;
    /** The stamp of the last input on this connection. */
    get lastInputTick(): number;
    /** The usual round trip in milliseconds, once measured. */
    get rtt(): number | undefined;
    /** @returns {readonly { id: number, command: Command }[]} the commands that `state` does not show yet */
    get unconfirmed(): readonly {
        id: number;
        command: Command;
    }[];
    /**
     * Resolves when `state` shows the command's result, and otherwise fails with a `CommandRejected`.
     * @param {Command} command
     * @returns {Promise<void>}
     */
    send(command: Command): Promise<void>;
    /**
     * Sends one input, unless its stamp is not above `lastInputTick`. `Inputs` calls this on the room's schedule.
     * @param {number} tick
     * @param {Input} input every field of `neutralInput`, with a value of the same type
     * @param {number} [seenTick]
     */
    sendInput(tick: number, input: Input, seenTick?: number): void;
    /**
     * Notes the tick that the page has drawn others at. `BufferedInterpolator` calls this.
     * @param {number} tick
     */
    drew(tick: number): void;
    /**
     * Resolves once the room has let the player in, and fails with a `Refusal` if the client closes first. `presence`
     * and `state` are then emitted again, and the messages so far, for the listeners that the caller adds straight away.
     * @param {AbortSignal} [signal] closes the client, if it comes first
     * @returns {Promise<this>}
     */
    opened(signal?: AbortSignal): Promise<this>;
    /**
     * Gives up the seat and closes for good. If the room cannot be told, the seat lapses as any absent player's does.
     * It fails, and the client stays, only if the game refuses to let the player go.
     * @returns {Promise<void>}
     */
    leave(): Promise<void>;
    /** Closes for good. The room keeps the seat for as long as it keeps any absent player's. */
    close(): void;
    /** Resolves after one round trip with true, or with false if there is no connection to make it on. */
    ping(): Promise<boolean>;
    /** The room's tick at this moment, with a fraction; undefined until the room has sent its clock. */
    serverTick(now?: number): number | undefined;
    /** The server's time in Unix milliseconds, for countdowns. Until the first connection it is the device's. */
    serverNow(): number;
    #private;
}
export type Seat = {
    id: string;
    connected: boolean;
};
/**
 * Gives a join token. `failures` counts the attempts that have failed since the last connection. An empty `roomId` asks
 * for a token that is not bound to one room.
 */
export type TokenSource = (roomId: string, attempt: {
    url: URL;
    failures: number;
}) => string | Promise<string>;
export type RoomOptions<State, Message> = {
    /**
     * a function is asked before every attempt
     */
    token?: string | TokenSource | undefined;
    /**
     * default true
     */
    reconnect?: boolean | undefined;
    /**
     * default true; false asks for JSON patches, which are easier to read in dev tools
     */
    binary?: boolean | undefined;
    /**
     * watch without a seat
     */
    spectate?: boolean | undefined;
    /**
     * the game's `VERSION` that this page was written for; by default the first it meets
     */
    gameVersion?: number | undefined;
    /**
     * the room's short code, if it is known
     */
    code?: string | undefined;
    /**
     * default 25000
     */
    pingIntervalMs?: number | undefined;
    /**
     * how long the server may stay silent when an answer is due; default 10000
     */
    timeoutMs?: number | undefined;
    /**
     * how long a command waits for a connection; default 10000
     */
    keepCommandsMs?: number | undefined;
    /**
     * for runtimes that have none
     */
    WebSocket?: SocketClass | undefined;
    onState?: ((view: State, seq: number) => void) | undefined;
    onPresence?: ((players: readonly Seat[]) => void) | undefined;
    onMessage?: ((data: Message) => void) | undefined;
    onStatus?: ((status: Status, cause?: CloseCause) => void) | undefined;
    onMoved?: ((roomId: string) => void) | undefined;
};
export type RoomEvents<State, Message> = {
    state: [view: State, seq: number];
    presence: [players: readonly Seat[]];
    message: [data: Message];
    status: [status: Status, cause?: CloseCause];
    moved: [roomId: string];
    rollback: [ticksLost: number];
    outdated: [gameVersion: number];
    sent: [id: number];
    settled: [id: number, reason: string | undefined];
    rules: [];
    clock: [];
    pace: [tick: number, ms: number];
    ended: [];
};
/**
 * What a `RoomClient` and a `Replay` have in common.
 */
export type Room<State = any, Command = any, Message = any> = Omit<RoomClient<State, Command, Message>, "opened">;
import { Emitter } from './emitter.js';
import type { Status } from './link.js';
import type { Input } from './input-encoder.js';
import type { SocketClass } from './link.js';
import type { CloseCause } from './link.js';
