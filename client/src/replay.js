import { CommandRejected } from './commands.js';
import { Emitter } from './emitter.js';
import { abortError, Refusal } from './http.js';
import { applyPatch } from './patch.js';
import { Playhead } from './playhead.js';
import { changeSeats } from './seats.js';

/** @import { Status } from './link.js' */
/** @import { RoomEvents, Seat } from './room-client.js' */

/**
 * @typedef {object} Recording
 * @property {string} id
 * @property {string} game
 * @property {number} gameVersion
 * @property {number} tickRate
 * @property {number} [patchRate]
 * @property {number} endedAt
 * @property {number} durationMs
 * @property {number[]} parts when each begins
 * @property {boolean} truncated the match went on after the recording had reached its limit
 */

/** @typedef {[ms: number, frame: any][]} Part */
/** @typedef {(path: string, signal?: AbortSignal) => Promise<any>} Fetch adds `path` to its address */

/** A view that was recorded this far off the beat of the others shows that the simulation had stopped or stalled. */
const OFF_BEAT_MS = 100;
const MAX_SPEED = 64;

/**
 * A recorded match, which a page draws as it draws a room that it watches.
 * @template [State=any]
 * @template [Message=any]
 * @extends {Emitter<RoomEvents<State, Message>>}
 */
export class Replay extends Emitter {
  /** @readonly */
  recording;
  /** @readonly @type {readonly never[]} */
  unconfirmed = [];
  /** @readonly */ you = undefined;
  /** @readonly */ code = undefined;
  /** @readonly */ neutralInput = undefined;
  /** @readonly */ rewindMs = undefined;
  /** @readonly */ seenTick = undefined;
  /** @readonly */ lastInputTick = 0;
  /** @readonly */ delayMs = 0;
  /** @readonly */ rtt = 0;

  #fetch;
  #closed = new AbortController();
  /** @type {Map<number, Promise<Part>>} the part that is playing, and the next */
  #parts = new Map();
  /** @type {{ index: number, frames: Part, next: number } | undefined} none while a part is loading */
  #part;
  /** Counts loads, so that one which a later seek has overtaken is dropped. */
  #loads = 0;
  #playhead = new Playhead();
  #paused = true;
  #speed = 1;
  /** @type {import('./link.js').Timer} */
  #timer;
  /** @type {State | undefined} */
  #state;
  /** @type {readonly Seat[]} */
  #players = [];
  #seq = 0;
  #tick = 0;
  #timeline = 0;
  /** The position of tick 0, judging by the recent views. */
  #tickZeroAt = -Infinity;

  /**
   * @param {Fetch} fetch
   * @param {{ paused?: boolean, signal?: AbortSignal }} [options]
   */
  static async load(fetch, { paused = false, signal } = {}) {
    const replay = new Replay(await fetch('', signal), fetch);
    replay.#parts.set(0, Promise.resolve(await fetch('/0', signal)));
    if (signal?.aborted) throw abortError(signal);
    await replay.seek(0);
    // The caller adds its listeners first.
    setTimeout(() => replay.#announce());
    if (!paused) replay.play();
    return replay;
  }

  /**
   * @param {Recording} recording
   * @param {Fetch} fetch
   */
  constructor(recording, fetch) {
    super();
    this.recording = recording;
    this.#fetch = fetch;
  }

  get state() {
    return this.#state;
  }
  /** @returns {Status} */
  get status() {
    return this.#closed.signal.aborted ? 'closed' : 'open';
  }
  get game() {
    return this.recording.game;
  }
  /** Empty, since the room may have been private. */
  get roomId() {
    return '';
  }
  get players() {
    return this.#players;
  }
  get seq() {
    return this.#seq;
  }
  get tick() {
    return this.#tick;
  }
  /** A number that changes when a view does not follow from the last: after a seek or a rollback. */
  get timeline() {
    return this.#timeline;
  }
  get ticking() {
    return this.tickRate > 0 && !this.ended;
  }
  get tickRate() {
    return this.recording.tickRate;
  }
  get patchRate() {
    return this.recording.patchRate ?? this.tickRate;
  }
  get durationMs() {
    return this.recording.durationMs;
  }
  get positionMs() {
    return this.#playhead.at(performance.now());
  }
  get ended() {
    return this.positionMs >= this.durationMs;
  }
  get paused() {
    return this.#paused;
  }
  /** 1 is real time. */
  get speed() {
    return this.#speed;
  }
  set speed(speed) {
    if (!(speed >= 1 / MAX_SPEED && speed <= MAX_SPEED)) {
      throw new RangeError(`tickshard: a replay's speed must be from 1/${MAX_SPEED} to ${MAX_SPEED}`);
    }
    this.#speed = speed;
    this.#run();
  }

  /** Plays on, or from the start if it has ended. */
  play() {
    this.#paused = false;
    if (this.ended) this.seek(0);
    else this.#run();
  }

  pause() {
    this.#paused = true;
    this.#run();
  }

  /**
   * Resolves when `state` shows that moment, or a later seek has taken over. The messages in between are skipped.
   * @param {number} ms
   */
  async seek(ms) {
    if (Number.isNaN(Number(ms))) throw new RangeError('tickshard: seek needs a number of milliseconds');
    const position = Math.max(0, Math.min(ms, this.durationMs));
    const index = Math.max(0, this.recording.parts.filter((start) => start <= position).length - 1);
    const part = await this.#load(index, position);
    if (!part || part !== this.#part) return;
    const { frames } = part;
    // A part's first view may have been recorded a moment after its start.
    const firstView = frames.findIndex(([, frame]) => frame.t === 'state');
    while (part.next <= firstView || frames[part.next]?.[0] <= position) this.#apply(...frames[part.next++]);
    this.#timeline++;
    this.#run();
    this.#announce();
  }

  close() {
    this.#finish({ code: 1000, reason: 'closed' });
  }

  /** The recorded tick at this moment, with a fraction. */
  serverTick(now = performance.now()) {
    return this.ticking ? ((this.#playhead.at(now) - this.#tickZeroAt) * this.tickRate) / 1000 : this.#tick;
  }

  /** The server's time when this moment was recorded, so that countdowns run as they did. */
  serverNow() {
    return this.recording.endedAt - this.durationMs + this.positionMs;
  }

  // What a page may ask of any room.

  /** @returns {Promise<void>} */
  async send() {
    throw new CommandRejected('spectator');
  }
  async leave() {
    this.close();
  }
  async ping() {
    return this.#part !== undefined;
  }
  sendInput() {}
  drew() {}

  #announce() {
    this.emit('presence', this.#players);
    if (this.#state !== undefined) this.emit('state', this.#state, this.#seq);
  }

  /**
   * Holds the playhead at `position` until the part has come.
   * @param {number} index
   * @param {number} position
   */
  async #load(index, position) {
    if (this.status === 'closed') return undefined;
    const load = ++this.#loads;
    clearTimeout(this.#timer);
    this.#part = undefined;
    this.#playhead.hold(position);
    const wanted = [index, index + 1].filter((n) => n < this.recording.parts.length);
    this.#parts = new Map(wanted.map((n) => [n, this.#parts.get(n) ?? this.#fetchPart(n)]));
    try {
      const frames = (await this.#parts.get(index)) ?? [];
      if (load === this.#loads) return (this.#part = { index, frames, next: 0 });
    } catch (error) {
      const reason = error instanceof Refusal ? error.reason : 'unavailable';
      if (load === this.#loads) this.#finish({ code: 1006, reason, error });
    }
    return undefined;
  }

  /** @param {number} index */
  #fetchPart(index) {
    const part = this.#fetch(`/${index}`, this.#closed.signal);
    // A part that was fetched ahead and has failed is fetched again when its turn comes.
    part.catch(() => this.#parts.get(index) === part && this.#parts.delete(index));
    return part;
  }

  /** Sets the playhead going as `paused` and `speed` say, and waits for the next frame. */
  #run() {
    const part = this.#part;
    if (!part) return;
    clearTimeout(this.#timer);
    const end = this.recording.parts[part.index + 1] ?? this.durationMs;
    const now = performance.now();
    this.#playhead.run(now, this.#paused ? 0 : this.#speed, end);
    if (this.#paused) return;
    const wait = (Math.min(part.frames[part.next]?.[0] ?? end, end) - this.#playhead.at(now)) / this.#speed;
    this.#timer = setTimeout(() => this.#playDue(part, end), Math.ceil(wait));
  }

  /**
   * @param {{ index: number, frames: Part, next: number }} part
   * @param {number} end
   */
  async #playDue(part, end) {
    const position = this.positionMs;
    const isDue = () => part.next < part.frames.length && (position >= end || part.frames[part.next][0] <= position);
    // A listener may seek, or close the replay.
    while (this.#part === part && isDue()) this.#play(...part.frames[part.next++]);
    if (this.#part !== part) return;
    if (position < end) return this.#run();
    if (part.index + 1 < this.recording.parts.length) {
      if (await this.#load(part.index + 1, end)) this.#run();
    } else {
      this.pause();
      this.emit('ended');
    }
  }

  /**
   * @param {number} ms
   * @param {any} frame
   */
  #play(ms, frame) {
    const tickBefore = this.#tick;
    this.#apply(ms, frame);
    if (this.#tick < tickBefore) {
      this.#timeline++;
      this.emit('rollback', tickBefore - this.#tick);
    }
    if (frame.t === 'msg') this.emit('message', frame.d);
    if (frame.t === 'presence') this.emit('presence', this.#players);
    if (frame.t === 'state' || frame.t === 'patch') this.emit('state', /** @type {State} */ (this.#state), this.#seq);
  }

  /**
   * @param {number} ms
   * @param {any} frame
   */
  #apply(ms, frame) {
    if (frame.t === 'presence') this.#players = changeSeats(this.#players, frame);
    if (frame.t !== 'state' && frame.t !== 'patch') return;
    this.#state = frame.t === 'state' ? frame.state : applyPatch(this.#state, frame.p);
    this.#seq = frame.seq;
    this.#tick = frame.tick;
    const tickZeroAt = ms - (frame.tick * 1000) / (this.tickRate || 1);
    if (Math.abs(tickZeroAt - this.#tickZeroAt) > OFF_BEAT_MS) this.#tickZeroAt = tickZeroAt;
  }

  /** @param {import('./link.js').CloseCause} cause */
  #finish(cause) {
    if (this.status === 'closed') return;
    this.#closed.abort();
    this.#loads++;
    this.#part = undefined;
    this.#playhead.hold(this.positionMs);
    clearTimeout(this.#timer);
    this.emit('status', 'closed', cause);
    this.endEvents();
  }
}
