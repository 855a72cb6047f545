/**
 * The room's view as it will be once this player's commands have arrived. It is rebuilt from the real view, so a wrong
 * guess or a refused command is simply gone.
 * @template [State=any]
 * @template [Command=any]
 */
export class Predictor<State = any, Command = any> extends Unproxied {
    /**
     * @param {Room<State, Command, any>} room
     * @param {PredictorOptions<State, Command>} options
     */
    constructor(room: Room<State, Command, any>, options: PredictorOptions<State, Command>);
    /** Undefined until the room has sent a view. With `tick` it moves on by itself, so read it for each drawn frame. */
    get state(): State | undefined;
    /** How many ticks a command takes to show in the view, as measured. */
    get lead(): number;
    /** @param {Command} command */
    send(command: Command): Promise<void>;
    /** Stops following the room, which stays open. */
    close(): void;
    #private;
}
export type PredictorOptions<State, Command> = {
    /**
     * what the room will make of a command
     */
    apply: (draft: State, command: Command, you: string) => void;
    /**
     * what one tick does to this player's own things
     */
    tick?: ((draft: State, you: string) => void) | undefined;
    /**
     * called when a view or a command has changed the prediction
     */
    onState?: ((state: State) => void) | undefined;
    /**
     * the time in milliseconds
     */
    now?: (() => number) | undefined;
};
import { Unproxied } from './unproxied.js';
import type { Room } from './room-client.js';
