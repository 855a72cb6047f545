// `ignoreBOM` keeps a leading U+FEFF, which is part of a player's text like any other character.
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Reads a binary message from front to back, and throws where it ends too soon. */
export class ByteReader {
  #bytes;
  #at = 0;

  /** @param {ArrayBuffer} message */
  constructor(message) {
    this.#bytes = new Uint8Array(message);
  }

  get remaining() {
    return this.#bytes.length - this.#at;
  }

  byte() {
    if (this.remaining < 1) throw new RangeError('the message ends too soon');
    return this.#bytes[this.#at++];
  }

  /** @param {number} count */
  bytes(count) {
    if (this.remaining < count) throw new RangeError('the message ends too soon');
    return this.#bytes.subarray(this.#at, (this.#at += count));
  }

  /** Unsigned LEB128, up to 2^53 - 1. */
  uint() {
    let value = 0;
    for (let scale = 1; scale < 2 ** 56; scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80 && value <= Number.MAX_SAFE_INTEGER) return value;
      if (byte < 0x80) break;
    }
    throw new RangeError('an integer is too large');
  }

  /** @param {number} byteCount */
  bigEndian(byteCount) {
    return this.bytes(byteCount).reduce((value, byte) => value * 256 + byte, 0);
  }

  double() {
    const { buffer, byteOffset } = this.bytes(8);
    return new DataView(buffer, byteOffset).getFloat64(0);
  }

  /** @param {number} byteCount */
  text(byteCount) {
    return utf8.decode(this.bytes(byteCount));
  }

  end() {
    if (this.remaining > 0) throw new RangeError('the message has surplus bytes');
  }
}
