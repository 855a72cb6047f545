import { getOwn } from './json.js';

/** @typedef {Record<string, boolean | number | string>} Input */

const [FALSE, TRUE, WHOLE, THOUSANDTHS, DOUBLE, STRING] = [0, 1, 2, 3, 4, 5];
const MAX_STRING_BYTES = 64;
/** Below this, a number's thousandths are a whole number that a double holds exactly. */
const LARGE = 2 ** 40;

/** Writes the input frames of one connection, each as its differences from the last. */
export class InputEncoder {
  /** @readonly @type {Readonly<Input>} */
  neutral;
  /** The stamp of the last frame. The next must be higher. */
  lastTick = 0;
  #names;
  #last;

  /** @param {[name: string, neutral: Input[string]][]} fields as the welcome lists them */
  constructor(fields) {
    this.#names = fields.map(([name]) => name);
    this.#last = this.neutral = Object.freeze(Object.fromEntries(fields));
  }

  /**
   * @param {number} tick
   * @param {Input} input as `toInput` gives it
   * @param {number} [seenTick] what the player was looking at
   */
  encode(tick, input, seenTick) {
    const eighthsBehind = seenTick === undefined ? 0 : Math.max(1, Math.round((tick - seenTick) * 8));
    const bytes = [...varint(tick - this.lastTick), ...varint(eighthsBehind)];
    for (const [index, name] of this.#names.entries()) {
      if (input[name] === this.#last[name]) continue;
      const [kind, ...rest] = encodeValue(input[name]);
      bytes.push((index << 3) | kind, ...rest);
    }
    this.lastTick = tick;
    this.#last = input;
    return Uint8Array.from(bytes);
  }
}

/**
 * The input that the room will decode from these controls. A field that is missing, or is no finite number where one
 * is due, is neutral.
 * @param {object} controls
 * @param {Readonly<Input>} neutral
 * @returns {Readonly<Input>}
 */
export function toInput(controls, neutral) {
  const fields = Object.entries(neutral).map(([name, rest]) => [name, toValue(getOwn(controls, name) ?? rest, rest)]);
  return Object.freeze(Object.fromEntries(fields));
}

/**
 * @param {unknown} value
 * @param {Input[string]} neutral
 */
function toValue(value, neutral) {
  if (value === neutral) return neutral;
  if (typeof neutral === 'boolean') return Boolean(value);
  if (typeof neutral === 'string') {
    const bytes = new Uint8Array(MAX_STRING_BYTES);
    const { written } = new TextEncoder().encodeInto(String(value), bytes);
    return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes.subarray(0, written));
  }
  const number = Number(value);
  if (!Number.isFinite(number)) return neutral;
  // Adding 0 turns -0, which the wire cannot carry, into 0.
  return Math.abs(number) < LARGE ? Math.round(number * 1000) / 1000 + 0 : number;
}

/**
 * @param {Input[string]} value
 * @returns {number[]} the kind, and then its bytes
 */
function encodeValue(value) {
  if (typeof value === 'boolean') return [value ? TRUE : FALSE];
  if (typeof value === 'string') {
    const bytes = new TextEncoder().encode(value);
    return [STRING, ...varint(bytes.length), ...bytes];
  }
  if (Math.abs(value) < LARGE) {
    const thousandths = Math.round(value * 1000);
    if (Number.isInteger(value)) return [WHOLE, ...zigzag(value)];
    if (thousandths / 1000 === value) return [THOUSANDTHS, ...zigzag(thousandths)];
  }
  const double = new DataView(new ArrayBuffer(8));
  double.setFloat64(0, value, true);
  return [DOUBLE, ...new Uint8Array(double.buffer)];
}

/** @param {number} whole */
const zigzag = (whole) => varint(whole < 0 ? -2 * whole - 1 : 2 * whole);

/** @param {number} count */
function varint(count) {
  const bytes = [];
  for (; count >= 128; count = Math.floor(count / 128)) bytes.push(128 + (count % 128));
  return [...bytes, count];
}
