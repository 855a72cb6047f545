/** Estimates the room's tick. A reading can arrive late but never early, so the earliest of the last few is the best. */
export class TickClock {
    /**
     * @param {{ tick: number, ms?: number, epoch?: number }} frame
     * @param {number} tickRate
     * @param {number} now
     * @returns {boolean} whether the clock has stopped or started afresh
     */
    read({ tick, ms, epoch }: {
        tick: number;
        ms?: number;
        epoch?: number;
    }, tickRate: number, now: number): boolean;
    /**
     * Carries on from the present tick at another rate, until the next reading.
     * @param {number} oldRate
     * @param {number} tickRate
     * @param {number} now
     */
    changeRate(oldRate: number, tickRate: number, now: number): void;
    /**
     * The room is at this tick or past it. Views say so, and mend a late reading before the next one comes.
     * @param {number} tick
     * @param {number} tickRate
     * @param {number} now
     */
    reached(tick: number, tickRate: number, now: number): void;
    /**
     * @param {number} now
     * @param {number} tickRate
     * @param {number} rtt
     */
    tickAt(now: number, tickRate: number, rtt: number): number | undefined;
    #private;
}
