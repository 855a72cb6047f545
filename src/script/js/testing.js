// What a test imports from `tickshard/testing`. `client/room/testing.d.ts` describes it.
import { show } from './globals.js';
import { suite } from './suite.js';

/**
 * @param {string} name
 * @param {() => unknown} body
 */
export function test(name, body) {
  suite.tests.push({ name, body });
}

export class Refused extends Error {
  name = 'Refused';

  /** @param {string} reason */
  constructor(reason) {
    super(reason);
    this.reason = reason;
  }
}

// The members of a TestRoom are the steps of the same name in `testing.rs`. A method is listed with a default for each of
// its arguments, since the steps take them all.
const REQUESTS = {
  join: [''],
  watch: [''],
  arrive: ['', null],
  send: ['', null],
  leave: [''],
  create: [null],
  reserve: [null, {}],
  call: [null],
  queue: ['', '', {}],
  quickJoin: ['', null],
};
const METHODS = {
  disconnect: [''],
  hold: ['', {}],
  lag: ['', 0],
  advance: [0],
  crash: [0],
  restart: [],
  allowErrors: [],
  signal: ['', null],
  setClaims: ['', null],
  award: ['', {}],
  view: [''],
  messages: [''],
  closed: [''],
  carried: [''],
  profile: [''],
  replay: [],
};
const GETTERS = ['id', 'state', 'results', 'errors', 'now', 'tick', 'matches', 'listing', 'signals'];

export class TestRoom {
  /** @param {string} game */
  constructor(game, { seed = 0 } = {}) {
    this.number = suite.kit({ newRoom: [game, seed] });
  }
}

for (const [name, defaults] of Object.entries({ ...REQUESTS, ...METHODS })) {
  /** @this {TestRoom} */
  const value = function (/** @type {unknown[]} */ ...given) {
    const values = defaults.map((fallback, index) => given[index] ?? fallback);
    const step = values.length === 0 ? name : { [name]: values.length === 1 ? values[0] : values };
    const result = suite.kit({ room: [this.number, step] });
    if (!(name in REQUESTS)) return result;
    if ('Err' in result) throw new Refused(result.Err);
    return result.Ok;
  };
  Object.defineProperty(TestRoom.prototype, name, { value });
}
for (const name of GETTERS) {
  Object.defineProperty(TestRoom.prototype, name, {
    get() {
      return suite.kit({ room: [this.number, name] });
    },
  });
}

/**
 * @param {string} url
 * @param {{ status?: number, headers?: Record<string, string>, body?: unknown }} response
 */
export function mockFetch(url, { status = 200, headers = {}, body = '' } = {}) {
  const lines = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  suite.kit({ answer: [url, { response: { status, headers: lines, body: text } }] });
}

export function fetched() {
  return suite.kit('fetched').map((/** @type {any} */ it) => ({ ...it, headers: Object.fromEntries(it.headers) }));
}

/** @param {unknown} value */
const quote = (value) => (typeof value === 'string' ? JSON.stringify(value) : show(value));

/**
 * Where two values first differ, and how.
 * @param {any} actual
 * @param {any} expected
 * @returns {string | undefined}
 */
function difference(actual, expected, path = '') {
  if (actual === expected || Object.is(actual, expected)) return undefined;
  const [kind, otherKind] = [actual, expected].map((it) => Object.prototype.toString.call(it));
  if (kind !== otherKind || (kind !== '[object Object]' && actual?.length !== expected?.length) || !/Object|Array/.test(kind)) {
    return `expected ${quote(expected)}, got ${quote(actual)}${path && ` (at ${path})`}`;
  }
  for (const key of Object.keys({ ...expected, ...actual })) {
    const found = difference(actual[key], expected[key], path ? `${path}.${key}` : key);
    if (found) return found;
  }
  return undefined;
}

/**
 * @param {unknown} condition
 * @param {string} [message]
 */
export function assert(condition, message = 'the condition does not hold') {
  if (!condition) throw Object.assign(new Error(message), { name: 'AssertionError' });
}

assert.equal = (/** @type {unknown} */ actual, /** @type {unknown} */ expected) => {
  const found = difference(actual, expected);
  assert(!found, found);
};

assert.refused = (/** @type {() => unknown} */ request, /** @type {string} */ reason) => {
  try {
    request();
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return assert.equal(error.reason, reason);
  }
  assert(false, `expected the refusal ${quote(reason)}, but the room accepted`);
};
