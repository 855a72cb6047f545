/** Reads a binary message from front to back, and throws where it ends too soon. */
export class ByteReader {
    /** @param {ArrayBuffer} message */
    constructor(message: ArrayBuffer);
    get remaining(): number;
    byte(): number;
    /** @param {number} count */
    bytes(count: number): Uint8Array<ArrayBuffer>;
    /** Unsigned LEB128, up to 2^53 - 1. */
    uint(): number;
    /** @param {number} byteCount */
    bigEndian(byteCount: number): number;
    double(): number;
    /** @param {number} byteCount */
    text(byteCount: number): string;
    end(): void;
    #private;
}
