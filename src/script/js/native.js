const global = /** @type {any} */ (globalThis);

/**
 * The functions that the engine defines in Rust. A game cannot import this module.
 * @type {Record<string, (...args: any[]) => any>}
 */
export const native = global.native;
delete global.native;
