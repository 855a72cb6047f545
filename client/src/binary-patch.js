import { ByteReader } from './byte-reader.js';
import { setOwn } from './json.js';

const HAS_FROM = 1;
const HAS_C = 2;
const CLEAR_KEYS = 4;

const REMOVE = 0x0d;
const PATCH_OBJECT = 0x0e;
const PATCH_ARRAY = 0x0f;

/** Turns one connection's binary frames into the JSON `patch` frames they stand for. */
export class PatchDecoder {
  /** @type {string[]} */
  keys = [];
  #reader = new ByteReader(new ArrayBuffer(0));

  /** @param {ArrayBuffer} message */
  decode(message) {
    const reader = (this.#reader = new ByteReader(message));
    if (reader.byte() !== 0xb1) throw new TypeError('unknown binary format');
    const flags = reader.byte();
    /** @type {Record<string, unknown>} */
    const frame = { t: 'patch', seq: reader.uint(), tick: reader.uint() };
    if (flags & HAS_FROM) frame.from = reader.uint();
    if (flags & HAS_C) frame.c = reader.uint();
    if (flags & CLEAR_KEYS) this.keys = [];
    for (let left = reader.uint(); left > 0; left--) this.keys.push(this.#string());
    frame.p = this.#entries(() => this.#operation());
    reader.end();
    return frame;
  }

  #string() {
    return this.#reader.text(this.#reader.uint());
  }

  #key() {
    const number = this.#reader.uint();
    if (number > this.keys.length) throw new RangeError('unknown key number');
    return number === 0 ? this.#string() : this.keys[number - 1];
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
  #operation() {
    const tag = this.#reader.byte();
    if (tag === REMOVE) return 0;
    if (tag === PATCH_OBJECT) return this.#entries(() => this.#operation());
    if (tag !== PATCH_ARRAY) return [this.#value(tag)];
    const length = this.#reader.uint();
    return [this.#entries(() => this.#operation(), () => this.#reader.uint()), length];
  }

  /** @returns {unknown} */
  #value(tag = this.#reader.byte()) {
    const reader = this.#reader;
    switch (tag) {
      case 0x00: return null;
      case 0x01: return false;
      case 0x02: return true;
      case 0x03: return reader.uint();
      case 0x04: return -reader.uint();
      case 0x05: return reader.uint() / 10;
      case 0x06: return -reader.uint() / 10;
      case 0x07: return reader.uint() / 100;
      case 0x08: return -reader.uint() / 100;
      case 0x09: return reader.double();
      case 0x0a: return this.#string();
      case 0x0b: {
        const items = [];
        for (let left = reader.uint(); left > 0; left--) items.push(this.#value());
        return items;
      }
      case 0x0c: return this.#entries(() => this.#value());
      default: throw new TypeError('unknown value tag');
    }
  }
}
