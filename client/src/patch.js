import { getOwn, isObject, setOwn } from './json.js';

/** No message could fill a longer array, and making one would freeze the page. */
const MAX_ARRAY_LENGTH = 2 ** 24;

/**
 * Gives the view that `patch` makes of `view`. `view` is left alone, and shares its unchanged parts with the result.
 * @param {unknown} view
 * @param {Record<string, any>} patch
 * @returns {any}
 */
export function applyPatch(view, patch) {
  const next = isObject(view) ? { ...view } : {};
  for (const key of Object.keys(patch)) {
    if (patch[key] === 0) delete next[key];
    else setOwn(next, key, applyOperation(getOwn(next, key), patch[key]));
  }
  return next;
}

/**
 * @param {unknown} old
 * @param {any} operation
 * @returns {unknown}
 */
function applyOperation(old, operation) {
  if (isObject(operation)) return applyPatch(old, operation);
  if (!Array.isArray(operation) || operation.length === 0) throw new TypeError('unknown patch operation');
  if (operation.length === 1) return operation[0];

  const [changes, length] = operation;
  if (!Number.isInteger(length) || length < 0 || length > MAX_ARRAY_LENGTH) throw new RangeError('bad array length');
  const next = Array.isArray(old) ? old.slice(0, length) : [];
  while (next.length < length) next.push(null);
  for (const key of Object.keys(changes)) {
    const index = Number(key);
    if (/^(0|[1-9]\d*)$/.test(key) && index < length) next[index] = applyOperation(next[index], changes[key]);
  }
  return next;
}
