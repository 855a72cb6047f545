import { ByteReader } from './byte-reader.js';
import { getOwn, setOwn } from './json.js';

const B1 = 0xb1;
const B2 = 0xb2;

const HAS_FROM = 1;
const HAS_C = 2;
const CLEAR_KEYS = 4;

const REMOVE = 0x0d;
const PATCH_OBJECT = 0x0e;
const PATCH_ARRAY = 0x0f;
/** This tag and `STEPS` each come in four, one for each scale. */
const STEP = 0x10;
const STEPS = 0x14;
const SCALES = [1, 10, 100, 1000];
const NEW_KEY = 0x18;

/** @typedef {{ scale: number, keys: string[] }} Steps which numbers of an object move */

/** Turns one connection's binary frames into the JSON `patch` frames they stand for, as in docs/patches.md. */
export class PatchDecoder {
  /** @type {string[]} */
  keys = [];
  #reader = new ByteReader(new ArrayBuffer(0));
  #format = B1;

  /**
   * @param {ArrayBuffer} message
   * @param {unknown} [view] the one to be patched, to which b2 gives differences
   */
  decode(message, view) {
    const reader = (this.#reader = new ByteReader(message));
    this.#format = reader.byte();
    if (this.#format !== B1 && this.#format !== B2) throw new TypeError('unknown binary format');
    const flags = reader.byte();
    /** @type {Record<string, unknown>} */
    const frame = { t: 'patch', seq: reader.uint(), tick: reader.uint() };
    if (flags & HAS_FROM) frame.from = reader.uint();
    if (flags & HAS_C) frame.c = reader.uint();
    if (flags & CLEAR_KEYS) this.keys = [];
    if (this.#format === B1) {
      for (let left = reader.uint(); left > 0; left--) this.keys.push(this.#string());
      frame.p = this.#b1Operation(PATCH_OBJECT);
    } else {
      for (let left = flags & CLEAR_KEYS ? reader.uint() : 0; left > 0; left--) this.#key();
      const tag = reader.byte();
      if (tag !== PATCH_OBJECT && !SCALES[tag - STEPS]) throw new TypeError('unknown tag for a whole patch');
      frame.p = this.#b2Operation(tag, view, {});
    }
    reader.end();
    return frame;
  }

  /** @returns {unknown} */
  #b1Operation(tag = this.#reader.byte()) {
    if (tag === REMOVE) return 0;
    if (tag === PATCH_OBJECT) return this.#entries(() => this.#b1Operation());
    if (tag !== PATCH_ARRAY) return [this.#value(tag)];
    const length = this.#reader.uint();
    return [
      this.#entries(
        () => this.#b1Operation(),
        () => this.#reader.uint(),
      ),
      length,
    ];
  }

  /**
   * @param {number} tag
   * @param {unknown} old
   * @param {{ steps?: Steps }} list what the enclosing list remembers
   * @returns {unknown}
   */
  #b2Operation(tag, old, list) {
    if (tag === REMOVE) return 0;
    if (tag === PATCH_OBJECT) return this.#list(old, true);
    if (tag === PATCH_ARRAY) {
      const length = this.#reader.uint();
      return [this.#list(old, false), length];
    }
    if (SCALES[tag - STEP]) return this.#step(old, SCALES[tag - STEP]);
    if (!SCALES[tag - STEPS]) return [this.#value(tag)];
    list.steps = { scale: SCALES[tag - STEPS], keys: this.#repeat(() => this.#name(this.#reader.uint())) };
    return this.#steps(old, list.steps);
  }

  /**
   * @param {unknown} old
   * @param {boolean} ofObject
   */
  #list(old, ofObject) {
    const patch = {};
    /** @type {{ steps?: Steps }} */
    const list = {};
    for (let left = this.#reader.uint(); left > 0; left--) {
      const entry = this.#reader.uint();
      const place = Math.floor(entry / 2);
      const tag = entry % 2 === 0 ? this.#reader.byte() : undefined;
      if (tag === NEW_KEY && ofObject) {
        setOwn(patch, (this.keys[place] = this.#string()), [this.#value()]);
        continue;
      }
      const key = ofObject ? this.#name(place) : place;
      const part = getOwn(old ?? {}, key);
      setOwn(patch, key, tag === undefined ? this.#steps(part, list.steps) : this.#b2Operation(tag, part, list));
    }
    return patch;
  }

  /**
   * @param {unknown} old
   * @param {Steps | undefined} steps
   */
  #steps(old, steps) {
    if (!steps) throw new TypeError('no steps to repeat');
    const patch = {};
    for (const key of steps.keys) setOwn(patch, key, this.#step(getOwn(old ?? {}, key), steps.scale));
    return patch;
  }

  /**
   * @param {unknown} old
   * @param {number} scale
   */
  #step(old, scale) {
    if (typeof old !== 'number') throw new TypeError('a step from something that is not a number');
    const zigzag = this.#reader.uint();
    return [(Math.round(old * scale) + (zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2)) / scale];
  }

  #string() {
    return this.#reader.text(this.#reader.uint());
  }

  #key() {
    const number = this.#reader.uint();
    if (this.#format === B2) return (this.keys[number] = this.#string());
    return number === 0 ? this.#string() : this.#name(number - 1);
  }

  /** @param {number} number */
  #name(number) {
    if (this.keys[number] === undefined) throw new RangeError('unknown key number');
    return this.keys[number];
  }

  /**
   * @template T
   * @param {() => T} read
   */
  #repeat(read) {
    const items = [];
    for (let left = this.#reader.uint(); left > 0; left--) items.push(read());
    return items;
  }

  /**
   * @param {() => unknown} readValue
   * @param {() => string | number} readKey
   */
  #entries(readValue, readKey = () => this.#key()) {
    const object = {};
    for (let left = this.#reader.uint(); left > 0; left--) setOwn(object, readKey(), readValue());
    return object;
  }

  /** @returns {unknown} */
  #value(tag = this.#reader.byte()) {
    const reader = this.#reader;
    switch (tag) {
      case 0x00:
        return null;
      case 0x01:
        return false;
      case 0x02:
        return true;
      case 0x03:
        return reader.uint();
      case 0x04:
        return -reader.uint();
      case 0x05:
        return reader.uint() / 10;
      case 0x06:
        return -reader.uint() / 10;
      case 0x07:
        return reader.uint() / 100;
      case 0x08:
        return -reader.uint() / 100;
      case 0x09:
        return reader.double();
      case 0x0a:
        return this.#string();
      case 0x0b:
        return this.#repeat(() => this.#value());
      case 0x0c:
        return this.#entries(() => this.#value());
      default:
        throw new TypeError('unknown value tag');
    }
  }
}
