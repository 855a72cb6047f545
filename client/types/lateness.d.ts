/** How late a room's views arrive, and how much that varies, in milliseconds. */
export class Lateness {
    mean: number;
    jitter: number;
    /**
     * @param {number} sample
     * @param {number} now
     */
    add(sample: number, now: number): void;
    #private;
}
