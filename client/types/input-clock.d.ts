/** The player's own time, in ticks. The input stamped N is due when it reaches N. It never goes back. */
export class InputClock {
    /** @type {{ tick: number, dueAt: number } | undefined} the schedule that the room has asked for */
    pace: {
        tick: number;
        dueAt: number;
    } | undefined;
    /**
     * @param {number} tick
     * @param {number} now
     */
    start(tick: number, now: number): void;
    /**
     * @param {number} now
     * @param {number} tickMs
     * @param {number} estimate the tick to aim at while there is no `pace`
     * @returns {number} the tick, with a fraction
     */
    advance(now: number, tickMs: number, estimate: number): number;
    /**
     * How long after the last `advance` the next input is due.
     * @param {number} tickMs
     */
    msUntilDue(tickMs: number): number;
    #private;
}
