export function mapFields<Field extends string>(fields: readonly Field[], valueOf: (field: Field) => number): Record<Field, number>;
/**
 * Glides from the values now drawn to each new update. It needs no clock, and so suits any source of values.
 * @template {string} Field
 */
export class Interpolator<Field extends string> extends Unproxied {
    /**
     * @param {number} durationMs usually the time between updates
     * @param {readonly Field[]} fields
     */
    constructor(durationMs: number, fields: readonly Field[]);
    /**
     * New ids start at their values, and missing ids are forgotten.
     * @param {Record<string, Record<NoInfer<Field>, number> | undefined>} valuesById
     */
    update(valuesById: Record<string, Record<NoInfer<Field>, number> | undefined>, now?: number): void;
    /**
     * The values to draw, or undefined for an unknown id.
     * @param {string | number} id
     */
    at(id: string | number, now?: number): Record<Field, number> | undefined;
    clear(): void;
    #private;
}
import { Unproxied } from './unproxied.js';
