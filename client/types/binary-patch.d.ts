/** @typedef {{ scale: number, keys: string[] }} Steps which numbers of an object move */
/** Turns one connection's binary frames into the JSON `patch` frames they stand for, as in docs/patches.md. */
export class PatchDecoder {
    /** @type {string[]} */
    keys: string[];
    /**
     * @param {ArrayBuffer} message
     * @param {unknown} [view] the one to be patched, to which b2 gives differences
     */
    decode(message: ArrayBuffer, view?: unknown): Record<string, unknown>;
    #private;
}
/**
 * which numbers of an object move
 */
export type Steps = {
    scale: number;
    keys: string[];
};
