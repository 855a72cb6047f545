/**
 * Typed events. A listener that throws is reported, and disturbs neither the other listeners nor the connection.
 * @template {Record<string, unknown[]>} Events the arguments of each event
 */
export class Emitter<Events extends Record<string, unknown[]>> extends Unproxied {
    constructor();
    /**
     * @template {keyof Events} E
     * @param {E} event
     * @param {(...args: Events[E]) => void} listener
     * @returns {() => void} call it to stop listening
     */
    on<E extends keyof Events>(event: E, listener: (...args: Events[E]) => void): () => void;
    /**
     * @protected
     * @template {keyof Events} E
     * @param {E} event
     * @param {Events[E]} args
     */
    protected emit<E extends keyof Events>(event: E, ...args: Events[E]): void;
    /**
     * No listener is called after this, not even for an event that is under way.
     * @protected
     */
    protected endEvents(): void;
    #private;
}
import { Unproxied } from './unproxied.js';
