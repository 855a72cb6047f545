// The client's side of patches: applying them, and decoding b1 (docs/patches.md).
import assert from 'node:assert/strict';

export const isObject = (x) => typeof x === 'object' && x !== null && !Array.isArray(x);

/** Returns the patched view and leaves `base` alone. `version` 1 has no array patches. */
export function applyPatch(base, patch, version) {
  assert.ok(isObject(patch), 'a patch must be an object');
  const next = isObject(base) ? { ...base } : {};
  for (const [key, op] of Object.entries(patch)) {
    if (key === '__proto__') continue;
    if (op === 0) delete next[key];
    else next[key] = applyOp(Object.hasOwn(next, key) ? next[key] : undefined, op, version);
  }
  return next;
}

function applyOp(old, op, version) {
  if (isObject(op)) return applyPatch(old, op, version);
  if (Array.isArray(op) && op.length === 1) return op[0];

  const wellFormed = Array.isArray(op) && op.length === 2 && isObject(op[0]) && Number.isInteger(op[1]) && op[1] >= 0;
  if (!wellFormed) assert.fail(`malformed operation ${JSON.stringify(op)}`);
  assert.ok(version >= 2, 'array patch on a version 1 connection');
  const [changes, length] = op;
  const items = Array.isArray(old) ? old : [];
  const next = Array.from({ length }, (_, i) => items[i] ?? null);
  for (const [index, change] of Object.entries(changes)) {
    if (/^(0|[1-9]\d*)$/.test(index) && Number(index) < length) next[index] = applyOp(next[index], change, version);
  }
  return next;
}

const FLAG = { from: 0x01, c: 0x02, clear: 0x04 };
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Turns one connection's b1 messages into the JSON `patch` frames they stand for. */
export class BinaryDecoder {
  keys = [];
  #first = true;
  #bytes;
  #at;

  decode(bytes) {
    this.#bytes = bytes;
    this.#at = 0;
    assert.equal(this.#byte(), 0xb1, 'b1: wrong first byte');
    const flags = this.#byte();
    assert.ok(flags <= 0x07, 'b1: unknown flag');
    assert.ok(flags & FLAG.clear || !this.#first, 'b1: the first frame must clear the key table');
    this.#first = false;

    const frame = { t: 'patch', seq: this.#uint(), tick: this.#uint() };
    if (flags & FLAG.from) frame.from = this.#uint();
    if (flags & FLAG.c) frame.c = this.#uint();
    if (flags & FLAG.clear) this.keys = [];
    for (const name of this.#list(() => this.#string())) this.keys.push(name);
    frame.p = this.#patch();
    assert.equal(this.#at, bytes.length, 'b1: surplus bytes');
    return frame;
  }

  #take(count) {
    assert.ok(this.#at + count <= this.#bytes.length, 'b1: missing bytes');
    return this.#bytes.subarray(this.#at, (this.#at += count));
  }

  #byte() {
    return this.#take(1)[0];
  }

  #uint() {
    let value = 0;
    for (let i = 0; i < 8; i++) {
      const byte = this.#byte();
      value += (byte & 0x7f) * 128 ** i;
      if (byte < 0x80 && Number.isSafeInteger(value)) return value;
      if (byte < 0x80) break;
    }
    assert.fail('b1: uint too large');
  }

  #string() {
    return utf8.decode(this.#take(this.#uint()));
  }

  #list(readItem) {
    const items = [];
    for (let left = this.#uint(); left > 0; left--) items.push(readItem());
    return items;
  }

  #object(readKey, readValue) {
    return Object.fromEntries(this.#list(() => [readKey(), readValue()]));
  }

  #key() {
    const number = this.#uint();
    if (number === 0) return this.#string();
    assert.ok(number <= this.keys.length, 'b1: unknown key number');
    return this.keys[number - 1];
  }

  #patch() {
    return this.#object(() => this.#key(), () => this.#op());
  }

  #op() {
    const tag = this.#byte();
    if (tag === 0x0d) return 0;
    if (tag === 0x0e) return this.#patch();
    if (tag !== 0x0f) return [this.#value(tag)];
    const length = this.#uint();
    return [this.#object(() => this.#uint(), () => this.#op()), length];
  }

  #value(tag = this.#byte()) {
    switch (tag) {
      case 0x00: return null;
      case 0x01: return false;
      case 0x02: return true;
      case 0x03: return this.#uint();
      case 0x04: return -this.#uint();
      case 0x05: return this.#uint() / 10;
      case 0x06: return -this.#uint() / 10;
      case 0x07: return this.#uint() / 100;
      case 0x08: return -this.#uint() / 100;
      case 0x09: {
        const number = this.#take(8).readDoubleBE();
        assert.ok(Number.isFinite(number), 'b1: NaN and infinities cannot be sent');
        return number;
      }
      case 0x0a: return this.#string();
      case 0x0b: return this.#list(() => this.#value());
      case 0x0c: return this.#object(() => this.#key(), () => this.#value());
      default: assert.fail(`b1: unknown tag ${tag}`);
    }
  }
}
