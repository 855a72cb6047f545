/**
 * The input that the room will decode from these controls. A field that is missing, or is no finite number where one
 * is due, is neutral.
 * @param {object} controls
 * @param {Readonly<Input>} neutral
 * @returns {Readonly<Input>}
 */
export function toInput(controls: object, neutral: Readonly<Input>): Readonly<Input>;
/** Writes the input frames of one connection, each as its differences from the last. */
export class InputEncoder {
    /** @param {[name: string, neutral: Input[string]][]} fields as the welcome lists them */
    constructor(fields: [name: string, neutral: Input[string]][]);
    /** @readonly @type {Readonly<Input>} */
    readonly neutral: Readonly<Input>;
    /** The stamp of the last frame. The next must be higher. */
    lastTick: number;
    /**
     * @param {number} tick
     * @param {Input} input as `toInput` gives it
     * @param {number} [seenTick] what the player was looking at
     */
    encode(tick: number, input: Input, seenTick?: number): Uint8Array<ArrayBuffer>;
    #private;
}
export type Input = Record<string, boolean | number | string>;
