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

/**
 * serde's form of an enum's variant.
 * @param {string} name
 * @param {unknown[]} values
 */
const variant = (name, values) => (values.length === 0 ? name : { [name]: values.length === 1 ? values[0] : values });

export class TestRoom {
  #number;

  /** @param {string} game */
  constructor(game, { seed = 0 } = {}) {
    this.#number = suite.kit({ newRoom: [game, seed] });
  }

  /**
   * @param {string} step
   * @param {unknown[]} values
   */
  #take(step, ...values) {
    return suite.kit({ room: [this.#number, variant(step, values)] });
  }

  /** @param {number} downMs */
  crash(downMs = 0) {
    this.#take('crash', downMs);
  }

  /**
   * @param {string} player
   * @param {unknown} [carry]
   */
  arrive(player, carry) {
    mustSucceed(this.#take('arrive', player, carry));
  }

  // The other members are the steps of the same name in `testing.rs`.
  static {
    const define = (/** @type {string} */ name, /** @type {PropertyDescriptor & ThisType<TestRoom>} */ member) =>
      Object.defineProperty(TestRoom.prototype, name, member);
    for (const name of ['join', 'watch', 'send', 'leave']) {
      define(name, {
        value(/** @type {unknown[]} */ ...values) {
          mustSucceed(this.#take(name, ...values));
        },
      });
    }
    for (const name of 'disconnect hold lag advance restart allowErrors view messages closed carried replay'.split(' ')) {
      define(name, {
        value(/** @type {unknown[]} */ ...values) {
          return this.#take(name, ...values);
        },
      });
    }
    for (const name of ['state', 'results', 'errors', 'now', 'tick']) {
      define(name, {
        get() {
          return this.#take(name);
        },
      });
    }
  }
}

/** @param {string | null} reason */
function mustSucceed(reason) {
  if (reason !== null) throw new Refused(reason);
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
