import { produce } from './produce.js';
import { Unproxied } from './unproxied.js';

/** @import { Room } from './room-client.js' */

/**
 * @template State, Command
 * @typedef {object} PredictorOptions
 * @property {(draft: State, command: Command, you: string) => void} apply what the room will make of a command
 * @property {(draft: State, you: string) => void} [tick] what one tick does to this player's own things
 * @property {(state: State) => void} [onState] called when a view or a command has changed the prediction
 * @property {() => number} [now] the time in milliseconds
 */

const ARRIVALS_KEPT = 20;
const LEAD_SAMPLES_KEPT = 7;
/** A frame this much later than the best means that the room's clock has shifted. */
const CLOCK_SHIFT_MS = 1000;
/** A command that took this much longer than two round trips and a send has met a stall, which is no measure. */
const STALL_MS = 500;

/**
 * The room's view as it will be once this player's commands have arrived. It is rebuilt from the real view, so a wrong
 * guess or a refused command is simply gone.
 * @template [State=any]
 * @template [Command=any]
 */
export class Predictor extends Unproxied {
  #room;
  #options;
  #now;
  #stopListening;
  /** @type {number[]} when tick 0 would have arrived, judging by each recent frame */
  #arrivals = [];
  /** @type {number | undefined} */
  #lastTick;
  /** @type {Map<number, { tick: number, measurable: boolean }>} when each unconfirmed command was sent */
  #stamps = new Map();
  /** @type {number[]} */
  #leads = [];
  /** @type {{ inputs: unknown[], state?: State }} */
  #cache = { inputs: [] };
  /** @type {State | undefined} */
  #announced;

  /**
   * @param {Room<State, Command, any>} room
   * @param {PredictorOptions<State, Command>} options
   */
  constructor(room, options) {
    super();
    this.#room = room;
    this.#options = options;
    this.#now = options.now ?? (() => performance.now());
    this.#stopListening = [
      room.on('state', () => this.#changed()),
      room.on('sent', (id) => {
        this.#stamps.set(id, { tick: this.#arrivingTick(), measurable: room.status === 'open' });
        this.#changed();
      }),
      room.on('settled', (id, reason) => {
        this.#measureLead(id, reason);
        this.#changed();
      }),
      room.on('rollback', () => {
        // The commands that still wait were stamped with ticks that are gone.
        for (const id of this.#stamps.keys()) this.#stamps.set(id, { tick: 0, measurable: false });
        this.#lastTick = undefined;
        this.#cache = { inputs: [] };
      }),
      room.on('status', (status) => {
        if (status === 'open') return;
        this.#lastTick = undefined;
        for (const stamp of this.#stamps.values()) stamp.measurable = false;
      }),
    ];
  }

  /** Undefined until the room has sent a view. With `tick` it moves on by itself, so read it for each drawn frame. */
  get state() {
    const { state, unconfirmed, tick, ticking } = this.#room;
    if (state === undefined) return undefined;
    const arriving = this.#options.tick && ticking ? this.#arrivingTick() : undefined;
    const inputs = [state, unconfirmed, ...(arriving === undefined ? [0, 0, 0] : [tick, arriving, this.lead])];
    if (inputs.some((input, i) => input !== this.#cache.inputs[i])) {
      this.#cache = { inputs, state: this.#predict(state, arriving) };
    }
    return this.#cache.state;
  }

  /** How many ticks a command takes to show in the view, as measured. */
  get lead() {
    return [...this.#leads].sort((a, b) => a - b)[this.#leads.length >> 1] ?? 1;
  }

  /** @param {Command} command */
  send(command) {
    return this.#room.send(command);
  }

  /** Stops following the room, which stays open. */
  close() {
    for (const stop of this.#stopListening) stop();
  }

  /** The tick whose frame is arriving about now, whether or not the room had anything to send for it. */
  #arrivingTick() {
    const { tick, tickRate, ticking } = this.#room;
    if (!ticking || this.#arrivals.length === 0) return tick;
    return Math.max(tick, Math.floor(((this.#now() - Math.min(...this.#arrivals)) * tickRate) / 1000 + 1e-6));
  }

  /**
   * @param {State} state
   * @param {number | undefined} arriving none for no running ahead
   */
  #predict(state, arriving) {
    const { apply, tick } = this.#options;
    const room = this.#room;
    const { you = '', unconfirmed } = room;
    let applied = 0;
    /** @param {(draft: State) => void} change */
    const attempt = (change) => {
      try {
        state = produce(state, change);
      } catch {
        // A guess that fails is no guess: the room's answer will show.
      }
    };
    /** @param {number} stamp */
    const applyUpTo = (stamp) => {
      while (applied < unconfirmed.length && (this.#stamps.get(unconfirmed[applied].id)?.tick ?? 0) <= stamp) {
        const { command } = unconfirmed[applied++];
        attempt((draft) => apply(draft, command, you));
      }
    };
    if (tick && arriving !== undefined) {
      const { lead } = this;
      const longestSilence = Math.max(2, Math.ceil(room.tickRate / 4));
      for (let k = Math.max(room.tick, arriving - longestSilence) + 1; k <= arriving + lead; k++) {
        applyUpTo(k - lead);
        attempt((draft) => tick(draft, you));
      }
    }
    applyUpTo(Infinity);
    return state;
  }

  /**
   * @param {number} id
   * @param {string | undefined} reason
   */
  #measureLead(id, reason) {
    const { tick, tickRate, patchRate, ticking, rtt = Infinity } = this.#room;
    const stamp = this.#stamps.get(id);
    this.#stamps.delete(id);
    if (reason !== undefined || !stamp?.measurable || !ticking) return;
    if (((tick - stamp.tick) * 1000) / tickRate > 2 * rtt + 1000 / patchRate + STALL_MS) return;
    this.#leads = [...this.#leads, Math.max(1, Math.min(tick - stamp.tick, 2 * tickRate))].slice(-LEAD_SAMPLES_KEPT);
  }

  #noteArrival() {
    const { tick, tickRate, status, ticking } = this.#room;
    if (status !== 'open' || tickRate === 0 || tick === this.#lastTick) return;
    const arrival = this.#now() - (tick * 1000) / tickRate;
    const unbroken = ticking && this.#lastTick !== undefined && tick > this.#lastTick;
    if (!unbroken || arrival > Math.min(...this.#arrivals) + CLOCK_SHIFT_MS) this.#arrivals = [];
    this.#arrivals = [...this.#arrivals, arrival].slice(-ARRIVALS_KEPT);
    this.#lastTick = tick;
  }

  #changed() {
    this.#noteArrival();
    const state = this.#options.onState && this.state;
    if (state === undefined || state === this.#announced) return;
    this.#announced = state;
    this.#options.onState?.(state);
  }
}
