/** @import { GlideOptions } from './glide.js' */
/** @import { Input } from './input-encoder.js' */
/** @typedef {{ tick: number, input: Input }} Stamped */
/**
 * The player's own part of the view, before and after the open tick: the one whose input has not been sent yet.
 * @template {object} Own
 */
export class InputPrediction<Own extends object> {
    /**
     * @param {(own: Own, input: Input, tick: number) => void} step
     * @param {GlideOptions} options
     */
    constructor(step: (own: Own, input: Input, tick: number) => void, options: GlideOptions);
    /** How many views have shown a guess to be wrong. */
    corrections: number;
    /**
     * Starts from a view, at a tick that does not follow from the last.
     * @param {Own | undefined} own
     * @param {Stamped[]} unconfirmed
     * @param {Stamped | undefined} open none while no inputs are sent
     * @param {number} now
     */
    restart(own: Own | undefined, unconfirmed: Stamped[], open: Stamped | undefined, now: number): void;
    /**
     * Predicts the same open tick again, from a newer view.
     * @param {Own | undefined} own
     * @param {Stamped[]} unconfirmed
     * @param {Stamped} open
     * @param {number} now
     */
    correct(own: Own | undefined, unconfirmed: Stamped[], open: Stamped, now: number): void;
    /** @param {Stamped} open the tick after the one that was open */
    next(open: Stamped): void;
    /**
     * Gives the open tick another input, unless that would take back movement that has been drawn.
     * @param {Stamped} open
     * @returns {boolean} whether it did
     */
    change(open: Stamped): boolean;
    /**
     * @param {number} now
     * @param {number} [progress] the share of the open tick that has passed
     * @returns {Own | undefined}
     */
    draw(now: number, progress?: number): Own | undefined;
    #private;
}
export type Stamped = {
    tick: number;
    input: Input;
};
import type { Input } from './input-encoder.js';
import type { GlideOptions } from './glide.js';
