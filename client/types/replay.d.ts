/**
 * A recorded match, which a page draws as it draws a room that it watches.
 * @template [State=any]
 * @template [Message=any]
 * @extends {Emitter<RoomEvents<State, Message>>}
 */
export class Replay<State = any, Message = any> extends Emitter<RoomEvents<State, Message>> {
    /**
     * @param {Fetch} fetch
     * @param {{ paused?: boolean, signal?: AbortSignal }} [options]
     */
    static load(fetch: Fetch, { paused, signal }?: {
        paused?: boolean;
        signal?: AbortSignal;
    }): Promise<Replay<any, any>>;
    /**
     * @param {Recording} recording
     * @param {Fetch} fetch
     */
    constructor(recording: Recording, fetch: Fetch);
    /** @readonly */
    readonly recording: Recording;
    /** @readonly @type {readonly never[]} */
    readonly unconfirmed: readonly never[];
    /** @readonly */ readonly you: undefined;
    /** @readonly */ readonly code: undefined;
    /** @readonly */ readonly neutralInput: undefined;
    /** @readonly */ readonly rewindMs: undefined;
    /** @readonly */ readonly seenTick: undefined;
    /** @readonly */ readonly lastInputTick: 0;
    /** @readonly */ readonly delayMs: 0;
    /** @readonly */ readonly rtt: 0;
    get state(): State | undefined;
    /** @returns {Status} */
    get status(): Status;
    get game(): string;
    /** Empty, since the room may have been private. */
    get roomId(): string;
    get players(): readonly Seat[];
    get seq(): number;
    get tick(): number;
    /** A number that changes when a view does not follow from the last: after a seek or a rollback. */
    get timeline(): number;
    get ticking(): boolean;
    get tickRate(): number;
    get patchRate(): number;
    get durationMs(): number;
    get positionMs(): number;
    get ended(): boolean;
    get paused(): boolean;
    set speed(speed: number);
    /** 1 is real time. */
    get speed(): number;
    /** Plays on, or from the start if it has ended. */
    play(): void;
    pause(): void;
    /**
     * Resolves when `state` shows that moment, or a later seek has taken over. The messages in between are skipped.
     * @param {number} ms
     */
    seek(ms: number): Promise<void>;
    close(): void;
    /** The recorded tick at this moment, with a fraction. */
    serverTick(now?: number): number;
    /** The server's time when this moment was recorded, so that countdowns run as they did. */
    serverNow(): number;
    /** @returns {Promise<void>} */
    send(): Promise<void>;
    leave(): Promise<void>;
    ping(): Promise<boolean>;
    sendInput(): void;
    drew(): void;
    #private;
}
export type Recording = {
    id: string;
    game: string;
    gameVersion: number;
    tickRate: number;
    patchRate?: number | undefined;
    endedAt: number;
    durationMs: number;
    /**
     * when each begins
     */
    parts: number[];
    /**
     * the match went on after the recording had reached its limit
     */
    truncated: boolean;
};
export type Part = [ms: number, frame: any][];
/**
 * adds `path` to its address
 */
export type Fetch = (path: string, signal?: AbortSignal) => Promise<any>;
import type { RoomEvents } from './room-client.js';
import { Emitter } from './emitter.js';
import type { Status } from './link.js';
import type { Seat } from './room-client.js';
