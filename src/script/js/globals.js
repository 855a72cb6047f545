// Makes time and randomness the room's, and takes out what could not be undone.
import { native } from './native.js';
import { seededRandom } from './random.js';
import { fetch } from './tasks.js';
import { loading } from './writes.js';

const global = /** @type {any} */ (globalThis);

// What a module draws while it loads is the same on every core, and after every restart.
const drawAtLoad = seededRandom(1);
Math.random = () => (loading ? drawAtLoad() : native.random());

const SystemDate = Date;
global.Date = function Date(/** @type {unknown[]} */ ...args) {
  if (!new.target) return new SystemDate(native.now()).toString();
  return Reflect.construct(SystemDate, args.length > 0 ? args : [native.now()], new.target);
};
Object.assign(global.Date, { prototype: SystemDate.prototype, now: native.now, parse: SystemDate.parse, UTC: SystemDate.UTC });
SystemDate.prototype.constructor = global.Date;

/** @param {unknown} value */
export function show(value) {
  if (typeof value !== 'object' || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_, inner) => (inner instanceof Map || inner instanceof Set ? [...inner] : inner));
  } catch {
    return Object.prototype.toString.call(value);
  }
}

/** @param {string} level */
const printer = (level) => (/** @type {unknown[]} */ ...values) => {
  if (native.mayLog()) native.log(level, /** @type {any} */ (values.map(show).join(' ')).toWellFormed());
};

/** @param {string} message */
const refusing = (message) =>
  function () {
    throw new TypeError(message);
  };

const noTimeouts = refusing('a room has no setTimeout or setInterval: use this.setTimer(), which is saved');
// Code that is made of text would escape the checks on writes.
const noCode = refusing('a room cannot make code from text');
noCode.prototype = Function.prototype;
for (const sample of [() => {}, async () => {}, function* () {}, async function* () {}]) {
  Object.defineProperty(Object.getPrototypeOf(sample), 'constructor', { value: noCode });
}

Object.assign(global, {
  console: Object.fromEntries(['debug', 'log', 'info', 'warn', 'error'].map((level) => [level, printer(level)])),
  crypto: { randomUUID: native.uuid },
  eval: noCode,
  fetch,
  Function: noCode,
  performance: { now: native.now },
  setInterval: noTimeouts,
  setTimeout: noTimeouts,
  structuredClone: native.copy,
});
for (const name of ['Atomics', 'FinalizationRegistry', 'SharedArrayBuffer', 'WeakRef']) delete global[name];
