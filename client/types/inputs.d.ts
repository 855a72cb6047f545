/**
 * Sends the player's controls to the room, one input for each tick, and predicts what they do.
 * @template [State=any]
 * @template {object} [Controls=any]
 * @template {object} [Own=any]
 */
export class Inputs<State = any, Controls extends object = any, Own extends object = any> extends Unproxied {
    /**
     * @param {Room<State, any, any>} room
     * @param {InputsOptions<State, Controls, Own> & GlideOptions} options
     */
    constructor(room: Room<State, any, any>, options: InputsOptions<State, Controls, Own> & GlideOptions);
    /** The player's own part of the view, as it is to be drawn now. Read it once for each drawn frame. */
    get state(): Own | undefined;
    /** How many views have shown a guess to be wrong. It stays still while `step` agrees with the room. */
    get corrections(): number;
    /** Stops sending and predicting. The room stays open, and soon takes the player's input as neutral. */
    close(): void;
    #private;
}
export type InputsOptions<State, Controls, Own> = {
    /**
     * the controls as they are now. It is called several times in a tick
     */
    read: () => Controls;
    /**
     * the part of a view that `step` changes
     */
    own?: ((view: State, you: string) => Own | undefined | null) | undefined;
    /**
     * what one tick does to it, in place
     */
    step?: ((own: Own, input: Controls, view: State, tick: number) => void) | undefined;
    /**
     * the time in milliseconds
     */
    now?: (() => number) | undefined;
};
import { Unproxied } from './unproxied.js';
import type { Room } from './room-client.js';
import type { GlideOptions } from './glide.js';
