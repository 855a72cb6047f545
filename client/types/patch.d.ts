/**
 * Gives the view that `patch` makes of `view`. `view` is left alone, and shares its unchanged parts with the result.
 * @param {unknown} view
 * @param {Record<string, any>} patch
 * @returns {any}
 */
export function applyPatch(view: unknown, patch: Record<string, any>): any;
