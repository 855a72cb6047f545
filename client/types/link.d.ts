/**
 * Resolves an address, relative to the page if there is one, to a WebSocket URL.
 * @param {string | URL} address
 */
export function socketUrl(address: string | URL): URL;
/**
 * Whether the same attempt would fail again. If so it says why on the console, since the client is about to close.
 * @param {CloseCause} cause
 */
export function reportIfLasting({ error }: CloseCause): boolean;
/** @typedef {'connecting' | 'open' | 'closed'} Status */
/** @typedef {{ code: number, reason: string, error?: unknown }} CloseCause */
/** @typedef {new (url: string) => any} SocketClass A WebSocket class: the platform's, or that of the `ws` package. */
/** @typedef {ReturnType<typeof setTimeout> | undefined} Timer */
/**
 * @typedef {object} LinkOwner
 * @property {(failures: number) => string | Promise<string>} address asked before each attempt
 * @property {() => void} [onOpen]
 * @property {(data: string | ArrayBuffer) => void} onMessage if it throws, the connection is dropped
 * @property {(cause: CloseCause) => void} onDown must call `retry` or `close`
 * @property {string} pingText
 */
export const DEFAULT_TIMEOUT_MS: 10000;
/** The close code of a server that will be back in a moment. */
export const RESTART: 1012;
export function isFinal(code: number): boolean;
export function randomName(): string;
export function retryDelay(failures: number): number;
/** One WebSocket at a time, opened again with backoff. */
export class Link {
    /**
     * @param {LinkOwner} owner
     * @param {{ WebSocket?: SocketClass, pingIntervalMs: number, timeoutMs?: number }} options
     */
    constructor(owner: LinkOwner, { WebSocket, pingIntervalMs, timeoutMs }: {
        WebSocket?: SocketClass;
        pingIntervalMs: number;
        timeoutMs?: number;
    });
    /** @readonly */
    readonly heartbeat: Heartbeat;
    get unsentBytes(): number;
    connect(): Promise<void>;
    /** The server has let us in: the next loss starts the backoff afresh. */
    established(): void;
    /** @param {'lost' | 'restart' | 'redirect'} why */
    retry(why: "lost" | "restart" | "redirect"): undefined;
    /** @param {string | ArrayBuffer | ArrayBufferView} data */
    send(data: string | ArrayBuffer | ArrayBufferView): void;
    /**
     * Gives up on this connection without waiting for the other side.
     * @param {string} reason
     * @param {unknown} [error]
     */
    drop(reason: string, error?: unknown): void;
    /** Ends the connection or the attempt, with everything that it was waiting for. */
    close(): void;
    #private;
}
export type Status = "connecting" | "open" | "closed";
export type CloseCause = {
    code: number;
    reason: string;
    error?: unknown;
};
/**
 * A WebSocket class: the platform's, or that of the `ws` package.
 */
export type SocketClass = new (url: string) => any;
export type Timer = ReturnType<typeof setTimeout> | undefined;
export type LinkOwner = {
    /**
     * asked before each attempt
     */
    address: (failures: number) => string | Promise<string>;
    onOpen?: (() => void) | undefined;
    /**
     * if it throws, the connection is dropped
     */
    onMessage: (data: string | ArrayBuffer) => void;
    /**
     * must call `retry` or `close`
     */
    onDown: (cause: CloseCause) => void;
    pingText: string;
};
import { Heartbeat } from './heartbeat.js';
