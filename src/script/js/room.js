// What a game imports from `tickshard/room`. `client/room/index.d.ts` describes it.
import { current, startWatching } from './current.js';
import { describe, Rejection } from './errors.js';
import { native } from './native.js';
import { near } from './near.js';
import { dice } from './random.js';

export { NearIndex } from './near.js';
export { Rejection };
export { seededRandom } from './random.js';

/**
 * @param {string} reason
 * @returns {never}
 */
export function reject(reason) {
  throw new Rejection(reason);
}

/**
 * @param {any} schema Any Standard Schema.
 * @param {unknown} raw
 */
export function parseWith(schema, raw) {
  const result = schema['~standard'].validate(raw);
  if (result instanceof Promise) throw new TypeError('parseWith needs a schema that is not async');
  if (!result.issues) return result.value;
  const [{ message, path = [] }] = result.issues;
  const place = path.map((/** @type {any} */ step) => String(step?.key ?? step)).join('.');
  return reject(`invalid_command: ${message}${place && ` (at ${place})`}`);
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} cellSize
 */
export function shardFor(x, y, cellSize, world = 'world') {
  return `${world}_${Math.floor(x / cellSize)}_${Math.floor(y / cellSize)}`;
}

/** @param {string} roomId */
export function cellOf(roomId, world = 'world') {
  const [, name, cx, cy] = /^(.*)_(-?\d+)_(-?\d+)$/.exec(roomId) ?? [];
  return name === world ? { cx: Number(cx), cy: Number(cy) } : undefined;
}

/** @param {number} ms */
function delay(ms) {
  if (!Number.isFinite(ms) || ms < 0) throw new RangeError(`a timer's delay must be a number from 0 up, and is ${ms}`);
  return Math.ceil(ms);
}

/** @param {unknown} thrown */
function report(thrown) {
  const [message, stack = ''] = describe(thrown);
  native.report(message, stack);
}

/** @param {string} id */
function unseat(id) {
  current.players = (current.players ?? native.players()).filter((/** @type {any} */ player) => player.id !== id);
}

export class Room {
  get state() {
    if (current.willWatch) startWatching();
    return current.state;
  }

  set state(state) {
    native.setState(state);
    current.state = state;
  }

  get players() {
    return (current.players ??= native.players());
  }

  get dice() {
    return dice;
  }

  get teams() {
    const ids = new Set([...(native.invited() ?? []), ...native.players().map((/** @type {any} */ { id }) => id)]);
    /** @type {string[][]} */
    const teams = [];
    for (const id of ids) if (native.team(id) !== undefined) (teams[native.team(id)] ??= []).push(id);
    return teams.length > 0 ? Array.from(teams, (team = []) => team) : null;
  }

  get helper() {
    if (current.willWatch) startWatching();
    return native.helper() ?? native.helper(/** @type {any} */ (this).createHelper());
  }

  /** @param {number} tick */
  stateAt(tick) {
    return tick >= 0 ? native.stateAt(Math.round(tick)) : undefined;
  }

  /**
   * @param {string} name
   * @param {number} ms
   */
  setTimer(name, ms) {
    return native.setTimer(name, delay(ms));
  }

  /**
   * @param {string} name
   * @param {number} ms
   */
  setUptimeTimer(name, ms) {
    return native.setUptimeTimer(name, delay(ms));
  }

  /** @param {string} id */
  removePlayer(id, reason = 'removed') {
    native.removePlayer(id, reason);
    unseat(id);
  }

  /**
   * @param {string} id
   * @param {unknown} to
   * @param {unknown} [carry]
   */
  movePlayer(id, to, carry) {
    native.movePlayer(id, to, carry);
    unseat(id);
  }

  /**
   * @param {unknown} to
   * @param {unknown} data
   */
  signal(to, data, { onlyIfWatched = false } = {}) {
    native[onlyIfWatched ? 'signalIfWatched' : 'signal'](to, data);
  }

  /**
   * @param {unknown} result
   * @param {unknown} [replay]
   */
  finishMatch(result, replay) {
    if (replay !== undefined) throw new TypeError('finishMatch takes no replay: the setting `replays` records one');
    native.finishMatch(result);
  }

  /** @param {() => unknown} task */
  defer(task) {
    if (typeof task !== 'function') throw new TypeError('defer takes a function, as in defer(async () => { ... })');
    native.defer(() => void (async () => task())().catch(report), null);
  }

  /** @param {() => unknown} hook */
  act(hook) {
    /** @type {unknown} */
    let thrown;
    const ok = native.attempt(() => {
      try {
        if (hook() instanceof Promise) throw new TypeError('act takes a function that is not async');
        native.checkState();
        return true;
      } catch (error) {
        thrown = error;
        return false;
      }
    });
    if (ok) return { ok };
    Object.assign(current, { state: native.state(), players: undefined });
    if (thrown instanceof Rejection) return { ok, reason: thrown.reason };
    report(thrown);
    return { ok, reason: 'internal_error' };
  }
}

// These members are the native function of the same name, and no more.
const GETTERS = ['roomId', 'tick', 'seq', 'spectators', 'invited', 'replayId', 'options', 'code', 'queue', 'heldSeats'];
const METHODS = [
  ...['send', 'broadcast', 'clearTimer', 'timerDue', 'saveNow', 'deleteRoom', 'newRoomId', 'input', 'seenBy'],
  ...['seatData', 'team', 'setMaxPlayers', 'setOpen', 'setInfo', 'backfill', 'cancelBackfill'],
  ...['claims', 'profile', 'award', 'rate'],
];
for (const name of GETTERS) Object.defineProperty(Room.prototype, name, { get: native[name] });
for (const name of METHODS) Object.defineProperty(Room.prototype, name, { value: native[name] });
Object.defineProperty(Room.prototype, 'near', { value: near });
