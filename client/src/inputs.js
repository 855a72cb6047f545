import { InputClock } from './input-clock.js';
import { toInput } from './input-encoder.js';
import { InputPrediction } from './input-prediction.js';
import { Unproxied } from './unproxied.js';

/** @import { GlideOptions } from './glide.js' */
/** @import { Input } from './input-encoder.js' */
/** @import { Stamped } from './input-prediction.js' */
/** @import { Room } from './room-client.js' */

/**
 * @template State, Controls, Own
 * @typedef {object} InputsOptions
 * @property {() => Controls} read the controls as they are now. It is called several times in a tick
 * @property {(view: State, you: string) => Own | undefined | null} [own] the part of a view that `step` changes
 * @property {(own: Own, input: Controls, view: State, tick: number) => void} [step] what one tick does to it, in place
 * @property {() => number} [now] the time in milliseconds
 */

/** How early an input aims to arrive, until the room has set the pace. */
const MARGIN_MS = 50;
/** How long the room repeats an input when the next is missing. An input that is this overdue is not sent. */
const REPEAT_MS = 250;
/** A room sends nothing while nothing changes, so a tick whose view is this overdue counts as confirmed. */
const SILENCE_MS = 500;
/** How long a sent input is kept, for replaying it and for a `pace` that names it. */
const KEEP_MS = 8000;
/** The buffer covers a page that sends up to this late. Anything more is a passing stall, which must not enlarge it. */
const USUAL_LATENESS_MS = 50;
/** While no inputs can be sent, how often to look whether they can. */
const IDLE_MS = 50;

/**
 * Sends the player's controls to the room, one input for each tick, and predicts what they do.
 * @template [State=any]
 * @template {object} [Controls=any]
 * @template {object} [Own=any]
 */
export class Inputs extends Unproxied {
  #room;
  #options;
  #now;
  #clock = new InputClock();
  /** @type {InputPrediction<Own>} */
  #prediction;
  /** @type {(Stamped & { dueAt: number, lateMs: number })[]} */
  #sent = [];
  /** @type {Stamped & { seenTick?: number } | undefined} the next to be sent, which may still change */
  #open;
  /** @type {number | undefined} the share of the open tick that has passed */
  #progress;
  #viewTick;
  /** @type {number | undefined} the tick that the prediction starts from; unset when a new view has come */
  #confirmed;
  /** @type {import('./link.js').Timer} */
  #timer;
  #closed = false;
  #warned = false;
  #stopListening;

  /**
   * @param {Room<State, any, any>} room
   * @param {InputsOptions<State, Controls, Own> & GlideOptions} options
   */
  constructor(room, options) {
    super();
    if (options.step && !options.own) throw new TypeError('tickshard: `step` needs `own`, to find what it changes');
    this.#room = room;
    this.#options = options;
    this.#now = options.now ?? (() => performance.now());
    this.#viewTick = room.tick;
    this.#prediction = new InputPrediction(
      (own, input, tick) => options.step?.(own, /** @type {any} */ (input), /** @type {State} */ (room.state), tick),
      options,
    );
    this.#stopListening = [
      room.on('state', () => {
        this.#viewTick = room.tick;
        this.#confirmed = undefined;
      }),
      room.on('pace', (tick, ms) => this.#setPace(tick, ms)),
      room.on('clock', () => {
        this.#clock.pace = this.#confirmed = undefined;
        this.#wakeIn(0);
      }),
      room.on('rollback', () => this.#forget()),
      room.on('moved', () => this.#prediction.restart(undefined, [], undefined, this.#now())),
      room.on('status', (status) => (status === 'closed' ? this.close() : this.#forget())),
    ];
    if (room.status === 'closed') this.close();
    else this.#wakeIn(0);
  }

  /** The player's own part of the view, as it is to be drawn now. Read it once for each drawn frame. */
  get state() {
    const now = this.#now();
    this.#advance(now);
    return this.#prediction.draw(now, this.#progress);
  }

  /** How many views have shown a guess to be wrong. It stays still while `step` agrees with the room. */
  get corrections() {
    return this.#prediction.corrections;
  }

  /** Stops sending and predicting. The room stays open, and soon takes the player's input as neutral. */
  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const stop of this.#stopListening) stop();
  }

  get #tickMs() {
    return 1000 / this.#room.tickRate;
  }

  /** @param {number} ms */
  #wakeIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      try {
        this.#advance(this.#now());
      } finally {
        if (!this.#closed) this.#wakeIn(this.#open ? this.#clock.msUntilDue(this.#tickMs) : IDLE_MS);
      }
    }, Math.ceil(ms));
  }

  /**
   * @param {number} tick
   * @param {number} earlierMs
   */
  #setPace(tick, earlierMs) {
    const sent = this.#sent.find((input) => input.tick === tick);
    if (!sent) return;
    const stallMs = Math.max(0, sent.lateMs - USUAL_LATENESS_MS);
    this.#clock.pace = { tick, dueAt: sent.dueAt - (earlierMs > 0 ? Math.max(0, earlierMs - stallMs) : earlierMs) };
  }

  #forget() {
    this.#sent = [];
    this.#open = this.#clock.pace = undefined;
  }

  /** @param {number} now */
  #advance(now) {
    const { status, ticking, neutralInput, rtt, patchRate, lastInputTick } = this.#room;
    const serverTick = this.#room.serverTick(now);
    this.#progress = undefined;
    // With no connection, the player stays where they were last drawn.
    if (this.#closed || status !== 'open') return;
    // A hidden page has slow timers, and misses the release of a key.
    if (!ticking || !neutralInput || rtt === undefined || serverTick === undefined || globalThis.document?.hidden) {
      if (this.#open || this.#confirmed === undefined) this.#prediction.restart(this.#own(), [], undefined, now);
      this.#open = undefined;
      this.#confirmed = this.#viewTick;
      return;
    }

    const tickMs = this.#tickMs;
    const estimate = serverTick + (rtt / 2 + MARGIN_MS) / tickMs;
    if (!this.#open) this.#clock.start(Math.max(estimate, lastInputTick), now);
    const time = this.#clock.advance(now, tickMs, estimate);
    const due = Math.floor(time);
    const silentUntil = Math.floor(serverTick - (rtt / 2 + 1000 / patchRate + SILENCE_MS) / tickMs);
    const confirmed = Math.max(this.#viewTick, silentUntil);

    if (!this.#open || (time - this.#open.tick) * tickMs > REPEAT_MS) {
      this.#open = { tick: due + 1, input: this.#read(neutralInput), seenTick: this.#room.seenTick };
      this.#prediction.restart(this.#own(), this.#inputsBetween(confirmed, due, neutralInput), this.#open, now);
    } else {
      const open = this.#sendUpTo(time, this.#open, neutralInput, now);
      if (confirmed !== this.#confirmed) {
        this.#prediction.correct(this.#own(), this.#inputsBetween(confirmed, due, neutralInput), open, now);
      }
    }
    this.#confirmed = confirmed;
    this.#progress = time - due;
  }

  /**
   * @param {number} time
   * @param {Stamped & { seenTick?: number }} open
   * @param {Input} neutral
   * @param {number} now
   * @returns {Stamped} the input that is open afterwards
   */
  #sendUpTo(time, open, neutral, now) {
    const due = Math.floor(time);
    const input = this.#read(neutral);
    const { seenTick } = this.#room;
    // An input that is a whole tick overdue may be too late. Left as it is, it equals what the room would repeat.
    if (due <= open.tick) {
      const previous = this.#sent.at(-1)?.input ?? neutral;
      const changed = { tick: open.tick, input: keepPresses(input, open.input, previous, neutral) };
      const differs = Object.keys(neutral).some((name) => changed.input[name] !== open.input[name]);
      if (differs && this.#prediction.change(changed)) open = this.#open = { ...changed, seenTick };
    }
    while (open.tick <= due) {
      this.#room.sendInput(open.tick, open.input, open.seenTick);
      const lateMs = (time - open.tick) * this.#tickMs;
      this.#sent.push({ tick: open.tick, input: open.input, dueAt: now - lateMs, lateMs });
      open = this.#open = { tick: open.tick + 1, input: open.tick === due ? input : open.input, seenTick };
      this.#prediction.next(open);
    }
    while (this.#sent.length > 0 && now - this.#sent[0].dueAt > KEEP_MS) this.#sent.shift();
    return open;
  }

  /**
   * The input that the room uses in each tick after `confirmed`, up to `due`.
   * @param {number} confirmed
   * @param {number} due
   * @param {Input} neutral
   */
  #inputsBetween(confirmed, due, neutral) {
    const inputs = [];
    const repeats = Math.ceil((REPEAT_MS * this.#room.tickRate) / 1000);
    let index = this.#sent.length - 1;
    for (let tick = due; tick > Math.max(confirmed, due - KEEP_MS / this.#tickMs); tick--) {
      while (index >= 0 && this.#sent[index].tick > tick) index--;
      const latest = this.#sent[index];
      inputs.push({ tick, input: latest && tick - latest.tick <= repeats ? latest.input : neutral });
    }
    return inputs.reverse();
  }

  /** @param {Input} neutral */
  #read(neutral) {
    const controls = this.#options.read();
    const unknown = Object.keys(controls).find((name) => !Object.hasOwn(neutral, name));
    if (unknown !== undefined && !this.#warned) {
      this.#warned = true;
      console.error(`tickshard: the game's input has no field "${unknown}", only ${Object.keys(neutral).join(', ')}`);
    }
    return toInput(controls, neutral);
  }

  #own() {
    const { state, you = '' } = this.#room;
    return state === undefined ? undefined : (this.#options.own?.(state, you) ?? undefined);
  }
}

/**
 * A control that was pressed during this tick stays pressed until its end, so that a short tap is not lost.
 * @param {Input} input
 * @param {Input} open
 * @param {Input} previous
 * @param {Input} neutral
 * @returns {Input}
 */
function keepPresses(input, open, previous, neutral) {
  const isTap = (/** @type {string} */ name) => previous[name] === neutral[name] && input[name] === neutral[name];
  return Object.fromEntries(Object.keys(input).map((name) => [name, isTap(name) ? open[name] : input[name]]));
}
