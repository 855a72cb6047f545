/**
 * Draws other players a little in the past, between two views the room really sent, so that jitter does not show.
 * @template {string} Field
 */
export class BufferedInterpolator<Field extends string> extends Unproxied {
    /**
     * @param {Room} room
     * @param {readonly Field[]} fields
     * @param {BufferOptions<NoInfer<Field>>} [options]
     */
    constructor(room: Room, fields: readonly Field[], options?: BufferOptions<NoInfer<Field>>);
    /** How many ticks behind the room it draws. */
    get delay(): number;
    /**
     * Records the values of the room's current tick: call it for each new view.
     * @param {Record<string, Record<NoInfer<Field>, number> | undefined>} valuesById
     */
    update(valuesById: Record<string, Record<NoInfer<Field>, number> | undefined>, now?: number): void;
    /**
     * The values to draw, or undefined for an unknown id.
     * @param {string | number} id
     * @returns {Record<Field, number> | undefined}
     */
    at(id: string | number, now?: number): Record<Field, number> | undefined;
    /** The tick being drawn, with a fraction. It goes back only after a stall or a rollback. */
    drawnTick(now?: number): number;
    /**
     * Makes the next update of this id a teleport.
     * @param {string | number} id
     */
    snap(id: string | number): void;
    clear(): void;
    #private;
}
export type BufferOptions<Field extends string> = {
    /**
     * the margin on top of measured lateness and jitter; default one send and a tick
     */
    delayTicks?: number | undefined;
    /**
     * how far to guess when updates are late; default one send and two ticks
     */
    maxExtrapolationTicks?: number | undefined;
    /**
     * a longer step is a teleport, and is not blended
     */
    snapDistance?: number | undefined;
    /**
     * fields in radians, which turn the short way
     */
    angles?: readonly Field[] | undefined;
};
export type Sample<Field extends string> = {
    tick: number;
    values: Record<Field, number>;
    jump: boolean;
};
import { Unproxied } from './unproxied.js';
import type { Room } from './room-client.js';
