/**
 * @typedef {object} GlideOptions
 * @property {readonly string[]} [fields] the numbers that move smoothly; default `x` and `y`
 * @property {readonly string[]} [angles] those of the fields that are in radians, and turn the short way
 * @property {number} [snapDistance] a longer step or correction is a teleport, and is not blended
 * @property {number} [blendMs] how long a wrong guess takes to fade; default 150
 * @property {number} [tolerance] a smaller difference is no difference; default 0.000001
 */
/** @typedef {Record<string, any>} Values */
/**
 * What to draw of a prediction that moves in whole ticks. It glides from `#from` to `#to` during each tick, and adds an
 * offset that hides each correction and then fades.
 */
export class Glide {
    /** @param {GlideOptions} options */
    constructor({ fields, angles, snapDistance, blendMs, tolerance }: GlideOptions);
    /**
     * A tick begins.
     * @param {Values} from
     * @param {Values} to
     */
    begin(from: Values, to: Values): void;
    /**
     * A tick begins that does not follow from the last.
     * @param {Values} from
     * @param {Values} to
     * @param {number} now
     */
    restart(from: Values, to: Values, now: number): void;
    /**
     * Gives this tick another end, unless that would take back movement that has been drawn.
     * @param {Values} to
     * @returns {boolean} whether it did
     */
    redirect(to: Values): boolean;
    /**
     * The same tick has been predicted again, from a newer view.
     * @param {Values} from
     * @param {Values} to
     * @param {number} now
     * @returns {boolean} whether the last guess was wrong
     */
    correct(from: Values, to: Values, now: number): boolean;
    /**
     * @param {number} now
     * @param {number} [progress] the share of the tick that has passed, below 1; without it the glide stands still
     * @returns {Values} the fields to draw
     */
    draw(now: number, progress?: number): Values;
    /** Forgets what was drawn, so that nothing is blended from it. */
    clear(): void;
    #private;
}
export type GlideOptions = {
    /**
     * the numbers that move smoothly; default `x` and `y`
     */
    fields?: readonly string[] | undefined;
    /**
     * those of the fields that are in radians, and turn the short way
     */
    angles?: readonly string[] | undefined;
    /**
     * a longer step or correction is a teleport, and is not blended
     */
    snapDistance?: number | undefined;
    /**
     * how long a wrong guess takes to fade; default 150
     */
    blendMs?: number | undefined;
    /**
     * a smaller difference is no difference; default 0.000001
     */
    tolerance?: number | undefined;
};
export type Values = Record<string, any>;
