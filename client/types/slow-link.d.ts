/** A bad network, for trying a game out. Its settings can be changed at any time. */
export class SlowLink extends Unproxied {
    /** @param {{ roundTripMs?: number, jitterMs?: number }} [settings] */
    constructor({ roundTripMs, jitterMs }?: {
        roundTripMs?: number;
        jitterMs?: number;
    });
    /** Half of it is added in each direction. */
    roundTripMs: number;
    /** Each message is up to this much later still. Their order is kept. */
    jitterMs: number;
    bytesReceived: number;
    get isCut(): boolean;
    /** Ends every connection, with what is on its way, and lets none through until `mend`. */
    cut(): void;
    mend(): void;
    /**
     * Makes a request over this link.
     * @template Result
     * @param {() => Promise<Result>} request
     */
    carry<Result>(request: () => Promise<Result>): Promise<Result>;
    /**
     * A class for a client's `WebSocket` option, whose connections go over this link.
     * @param {SocketClass} [Socket] the class that really connects
     * @returns {SocketClass}
     */
    socketClass(Socket?: SocketClass): SocketClass;
    #private;
}
import { Unproxied } from './unproxied.js';
import type { SocketClass } from './link.js';
