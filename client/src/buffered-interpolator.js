import { mapFields } from './interpolator.js';
import { Lateness } from './lateness.js';
import { Unproxied } from './unproxied.js';

/** @import { Room } from './room-client.js' */

/**
 * @template {string} Field
 * @typedef {object} BufferOptions
 * @property {number} [delayTicks] the margin on top of measured lateness and jitter; default one send and a tick
 * @property {number} [maxExtrapolationTicks] how far to guess when updates are late; default one send and two ticks
 * @property {number} [snapDistance] a longer step is a teleport, and is not blended
 * @property {readonly Field[]} [angles] fields in radians, which turn the short way
 */

/**
 * @template {string} Field
 * @typedef {{ tick: number, values: Record<Field, number>, jump: boolean }} Sample
 */

const SAMPLES_KEPT = 64;
/** A late room runs up to this many ticks before it sends. A longer gap means that nothing changed. */
const CATCH_UP_TICKS = 5;
/** Drawing that has got this far ahead goes back. Less than that, it waits for the room. */
const LONGEST_WAIT_MS = 500;

/**
 * Draws other players a little in the past, between two views the room really sent, so that jitter does not show.
 * @template {string} Field
 */
export class BufferedInterpolator extends Unproxied {
  #room;
  #fields;
  #options;
  /** @type {Map<string, Sample<Field>[]>} */
  #tracks = new Map();
  /** @type {Set<string>} */
  #snaps = new Set();
  /** @type {{ tick: number, timeline: number, silence?: 'asked' | 'at rest' } | undefined} */
  #latest;
  #lateness = new Lateness();
  #drawnTick = -Infinity;
  /** When tick 0 would have arrived: the clock of a client that is sent none. */
  #tickZeroAt = 0;

  /**
   * @param {Room} room
   * @param {readonly Field[]} fields
   * @param {BufferOptions<NoInfer<Field>>} [options]
   */
  constructor(room, fields, options = {}) {
    super();
    this.#room = room;
    this.#fields = fields;
    this.#options = options;
  }

  /** How many ticks behind the room it draws. */
  get delay() {
    const { mean, jitter } = this.#lateness;
    return this.#ticksIn(mean + 2 * jitter) + (this.#options.delayTicks ?? this.#ticksPerSend + 1);
  }

  /**
   * Records the values of the room's current tick: call it for each new view.
   * @param {Record<string, Record<NoInfer<Field>, number> | undefined>} valuesById
   */
  update(valuesById, now = performance.now()) {
    const { tick, tickRate, timeline } = this.#room;
    if (this.#latest && (tick < this.#latest.tick || timeline !== this.#latest.timeline)) this.clear();
    const last = this.#latest;
    if (tick !== last?.tick) {
      // The earliest view is the best clock. One that is very late shows that the simulation had stopped.
      const tickZeroAt = now - (tick * 1000) / (tickRate || 1);
      const lateMs = tickZeroAt - this.#tickZeroAt;
      if (!last || lateMs < 0 || lateMs > LONGEST_WAIT_MS) this.#tickZeroAt = tickZeroAt;
      this.#lateness.add(((this.#serverTick(now) - tick) * 1000) / (tickRate || 1), now);
      this.#latest = { tick, timeline };
    }
    const ahead = this.#drawnTick - (this.#serverTick(now) - this.delay);
    if (ahead > this.#ticksIn(LONGEST_WAIT_MS)) this.#drawnTick = -Infinity;
    const stillUntil = tick - this.#ticksPerSend;
    const rested = last && stillUntil - last.tick > (last.silence === 'at rest' ? 0 : CATCH_UP_TICKS);

    const tracks = new Map();
    for (const [id, source] of Object.entries(valuesById)) {
      if (!source) continue;
      const track = this.#tracks.get(id) ?? [];
      const replaced = track.at(-1)?.tick === tick ? track.pop() : undefined;
      const previous = track.at(-1);
      const values = mapFields(this.#fields, (field) => source[field]);
      if (previous && rested) track.push({ tick: stillUntil, values: previous.values, jump: false });
      const jump = this.#snaps.has(id) || replaced?.jump || (previous && this.#isTeleport(previous.values, values));
      track.push({ tick, values, jump: Boolean(jump) });
      track.splice(0, track.length - SAMPLES_KEPT);
      tracks.set(id, track);
    }
    this.#tracks = tracks;
    this.#snaps.clear();
  }

  /**
   * The values to draw, or undefined for an unknown id.
   * @param {string | number} id
   * @returns {Record<Field, number> | undefined}
   */
  at(id, now = performance.now()) {
    const track = this.#tracks.get(String(id));
    if (!track) return undefined;
    const newest = track[track.length - 1];
    if (!this.#room.ticking) return { ...newest.values };

    const tick = this.drawnTick(now);
    this.#room.drew(tick);
    const after = track.findIndex((sample) => sample.tick > tick);
    if (after === 0) return { ...track[0].values };
    if (after > 0 && track[after].jump) return { ...track[after - 1].values };
    if (after > 0) return this.#blend(track[after - 1], track[after], tick);

    if (track.length < 2 || newest.jump || this.#isAtRest()) return { ...newest.values };
    const limit = this.#options.maxExtrapolationTicks ?? this.#ticksPerSend + 2;
    return this.#blend(track[track.length - 2], newest, Math.min(tick, newest.tick + limit));
  }

  /** The tick being drawn, with a fraction. It goes back only after a stall or a rollback. */
  drawnTick(now = performance.now()) {
    if (!this.#room.ticking || !this.#latest) return this.#room.tick;
    return (this.#drawnTick = Math.max(this.#drawnTick, this.#serverTick(now) - this.delay));
  }

  /**
   * Makes the next update of this id a teleport.
   * @param {string | number} id
   */
  snap(id) {
    this.#snaps.add(String(id));
  }

  clear() {
    this.#tracks.clear();
    this.#snaps.clear();
    this.#latest = undefined;
    this.#lateness = new Lateness();
    this.#drawnTick = -Infinity;
  }

  get #ticksPerSend() {
    return Math.ceil(this.#room.tickRate / this.#room.patchRate) || 1;
  }

  /** @param {number} now */
  #serverTick(now) {
    return this.#room.serverTick(now) ?? this.#ticksIn(now - this.#tickZeroAt);
  }

  /** @param {number} ms */
  #ticksIn(ms) {
    return (ms * this.#room.tickRate) / 1000;
  }

  /**
   * A room in which nothing moves is as silent as a stalled link, and a guess held then would stay wrong for good.
   * A pong with no update ahead of it tells them apart.
   */
  #isAtRest() {
    const latest = this.#latest;
    if (latest && !latest.silence) {
      latest.silence = 'asked';
      this.#room.ping().then((answered) => answered && (latest.silence = 'at rest'));
    }
    return latest?.silence === 'at rest';
  }

  /**
   * @param {Record<Field, number>} from
   * @param {Record<Field, number>} to
   */
  #isTeleport(from, to) {
    const { snapDistance, angles } = this.#options;
    if (snapDistance === undefined) return false;
    const steps = this.#fields.map((field) => (angles?.includes(field) ? 0 : to[field] - from[field]));
    return Math.hypot(...steps) > snapDistance;
  }

  /**
   * @param {Sample<Field>} from
   * @param {Sample<Field>} to
   * @param {number} tick
   */
  #blend(from, to, tick) {
    const progress = (tick - from.tick) / (to.tick - from.tick);
    return mapFields(this.#fields, (field) => {
      let step = to.values[field] - from.values[field];
      if (this.#options.angles?.includes(field)) step -= 2 * Math.PI * Math.round(step / (2 * Math.PI));
      return from.values[field] + step * progress;
    });
  }
}
