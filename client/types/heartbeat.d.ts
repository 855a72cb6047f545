/** The pings of one connection after another. Only an answer proves a link alive, since that needs both directions. */
export class Heartbeat {
    /**
     * @param {{ sendPing: () => void, onSilence: () => void }} owner
     * @param {number} intervalMs
     * @param {number} timeoutMs
     */
    constructor(owner: {
        sendPing: () => void;
        onSilence: () => void;
    }, intervalMs: number, timeoutMs: number);
    /** @type {number | undefined} the median of the last few round trips, in milliseconds */
    rtt: number | undefined;
    start(): void;
    stop(): void;
    /** @returns {Promise<boolean>} whether the pong came */
    ping(timeoutMs?: number): Promise<boolean>;
    pong(): void;
    /** The link is silent unless `answered` is called, or a pong comes, within the time. A quick answer costs no ping. */
    expectAnswer(timeoutMs?: number): void;
    answered(): void;
    #private;
}
