/**
 * Gives what `change` makes of a draft of `base`. Only the changed paths are new, `base` is left alone, and if nothing
 * changed the result is `base` itself. Plain objects and arrays are drafted.
 * @template T
 * @param {T} base
 * @param {(draft: T) => void} change
 * @returns {T}
 */
export function produce<T>(base: T, change: (draft: T) => void): T;
