// The checks that `instrument.rs` puts before a game's writes. They serve two ends:
//
// - All rooms share a module's variables, and no save holds them. So once the game has loaded, they cannot be assigned to,
//   and all that they hold is frozen.
// - While writes are watched, the engine hears of each. So it knows that a refusal has nothing to undo, and that a view
//   leaves the state alone.
import { native } from './native.js';

export const ADVICE = 'all rooms share it and no save holds it, so keep what changes in this.state';

const { freeze, getOwnPropertyDescriptor, getPrototypeOf, isExtensible, preventExtensions } = Object;
const { apply, defineProperty, ownKeys } = Reflect;
const ARRAY_WRITERS = ['copyWithin', 'fill', 'reverse', 'sort'];
const ARRAY_READERS = ['concat', 'join', 'slice'];
const BUILT_INS = ownKeys(globalThis).filter((name) => name !== 'globalThis');
/** Only an array with holes can be longer, and the built-in loops over it cannot be interrupted. */
const MAX_LENGTH = 2 ** 23;

export let loading = true;
/** Whether `touch` wants to be called. */
export let watching = false;
let isReported = false;
/** @type {(() => unknown)[]} */
let readers = [];
/** Typed arrays cannot be frozen, so a game that has any at its top level has all its writes checked. */
const sealedBuffers = new Set();

/** @type {RegExp[]} These remember where they last matched, and do not work when frozen. */
const patterns = [];

/** Comes before each hook. */
export function reset() {
  watch(false);
  for (let at = 0; at < patterns.length; at++) patterns[at].lastIndex = 0;
}

/** @param {boolean} reports */
export function watch(reports) {
  isReported = reports;
  watching = reports || sealedBuffers.size > 0;
}

/** @param {unknown} target */
export function touch(target) {
  if (ArrayBuffer.isView(target) && sealedBuffers.has(target.buffer)) refuseObject('typed array');
  if (isReported && !native.touch(target)) watch(false);
}

/** @param {(() => unknown)[]} variables */
export function keep(...variables) {
  readers.push(...variables);
  return true;
}

/** @param {string} name */
export function refuse(name) {
  if (!loading) throw new TypeError(`${name} is a module's variable: ${ADVICE}`);
}

/**
 * @param {object} target
 * @param {string} field
 */
export function unsealed(target, field) {
  if (!loading && !isExtensible(target)) throw new TypeError(`${field} is a field outside the state: ${ADVICE}`);
  return target;
}

/** @param {string} kind */
function refuseObject(kind) {
  throw new TypeError(`this ${kind} belongs to a module or to the room's class: ${ADVICE}`);
}

/**
 * Freezes all that the game's variables and `room` hold. It stops at a package's objects, which may have caches.
 * @param {object} room
 */
export function seal(room) {
  /** @type {any[]} */
  const waiting = [room];
  for (const read of readers) {
    try {
      waiting.push(read());
    } catch {
      // The variable's declaration was never reached.
    }
  }
  const classes = [Object, Array, Map, Set, WeakMap, WeakSet, Date, room.constructor, ...waiting];
  const known = new Set([null, ...classes.filter((it) => typeof it === 'function').map((it) => it.prototype)]);
  const seen = new Set([Object.prototype, Array.prototype, globalThis]);
  while (waiting.length > 0) {
    const value = waiting.pop();
    if (Object(value) !== value || seen.has(value) || '~standard' in value) continue;
    seen.add(value);
    if (value[Symbol.toStringTag] === 'Module') continue;
    if (ArrayBuffer.isView(value)) {
      sealedBuffers.add(value.buffer);
      forbid(value, 'typed array', [...ARRAY_WRITERS, 'set', ...writersOf(DataView)]);
      continue;
    }
    if (value instanceof RegExp && (value.global || value.sticky)) patterns.push(value);
    if (value instanceof /** @type {any} */ (globalThis).Iterator) forbid(value, 'iterator', ['next', 'return', 'throw']);
    if (typeof value !== 'function' && !known.has(getPrototypeOf(value))) continue;
    for (const key of ownKeys(value)) {
      const held = getOwnPropertyDescriptor(value, key)?.value;
      // Freezing a prototype would also keep its instances from having a field of the same name as a method.
      if (key === 'prototype' && typeof value === 'function') preventExtensions(held);
      else waiting.push(held);
    }
    if (value instanceof Date) forbid(value, 'Date', writersOf(Date));
    if (value instanceof Map || value instanceof Set) waiting.push([...value]);
    if ([Map, Set, WeakMap, WeakSet].some((kind) => value instanceof kind)) {
      forbid(value, value.constructor.name, ['add', 'clear', 'delete', 'set', 'getOrInsert', 'getOrInsertComputed']);
    }
    freeze(value);
  }
  sealBuiltIns();
  freeze(globalThis);
  [loading, readers] = [false, []];
}

/** In `state.bags[bag][item] = 1`, a player's `constructor` or `__proto__` leads to objects that all rooms share. */
function sealBuiltIns() {
  const all = new Set(BUILT_INS.map((name) => /** @type {any} */ (globalThis)[name]));
  for (const builtIn of all) {
    if (Object(builtIn) !== builtIn) continue;
    const isOverridden = [Object.prototype, Function.prototype, Error.prototype].includes(builtIn) || builtIn instanceof Error;
    for (const key of ownKeys(builtIn)) {
      const { value, writable } = getOwnPropertyDescriptor(builtIn, key) ?? {};
      all.add(value);
      if (!isOverridden || !writable) continue;
      // A frozen field could not be assigned on objects that inherit it either, as in `error.name = 'Mine'`.
      defineProperty(builtIn, key, {
        get: () => value,
        set(own) {
          const field = { value: own, writable: true, enumerable: true, configurable: true };
          if (!defineProperty(this, key, field)) refuseObject('object');
        },
      });
    }
    freeze(builtIn);
  }
}

/** @param {Function} kind */
const writersOf = (kind) => Object.getOwnPropertyNames(kind.prototype).filter((name) => name.startsWith('set'));

/**
 * @param {object} target
 * @param {string} kind
 * @param {string[]} methods
 */
function forbid(target, kind, methods) {
  for (const name of methods) if (name in target) defineProperty(target, name, { value: () => refuseObject(kind) });
}

// The built-in functions that write to their `this` or could loop over it for too long, and then those that write to their first argument.
for (const name of [...ARRAY_WRITERS, 'pop', 'push', 'shift', 'splice', 'unshift', ...ARRAY_READERS]) {
  const methods = /** @type {any} */ (Array.prototype);
  const [method, writes] = [methods[name], !ARRAY_READERS.includes(name)];
  methods[name] = function (/** @type {unknown[]} */ ...args) {
    if (this.length > MAX_LENGTH) throw new RangeError(`an array may have ${MAX_LENGTH} items`);
    if (watching && writes) touch(this);
    return apply(method, this, args);
  };
}
const WRITERS = ['assign', 'defineProperties', 'defineProperty', 'deleteProperty', 'set', 'setPrototypeOf'];
for (const owner of /** @type {any[]} */ ([Object, Reflect])) {
  for (const name of WRITERS.filter((name) => name in owner)) {
    const write = owner[name];
    owner[name] = (/** @type {unknown[]} */ ...args) => {
      if (watching) touch(args[0]);
      return apply(write, owner, args);
    };
  }
}
