/** A position in a recording, in milliseconds, that moves at a speed until it reaches an end. */
export class Playhead {
    /** @param {number} now */
    at(now: number): number;
    /**
     * @param {number} now
     * @param {number} speed
     * @param {number} end
     */
    run(now: number, speed: number, end: number): void;
    /** @param {number} position */
    hold(position: number): void;
    #private;
}
