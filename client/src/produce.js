import { getOwn, setOwn } from './json.js';

/** @type {WeakMap<object, { base: any, copy: any }>} */
const drafts = new WeakMap();

/**
 * Gives what `change` makes of a draft of `base`. Only the changed paths are new, `base` is left alone, and if nothing
 * changed the result is `base` itself. Plain objects and arrays are drafted.
 * @template T
 * @param {T} base
 * @param {(draft: T) => void} change
 * @returns {T}
 */
export function produce(base, change) {
  const draft = isContainer(base) ? draftOf(base, true) : base;
  change(draft);
  return finish(draft);
}

/** @param {unknown} value */
function isContainer(value) {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === Object.prototype || prototype === null;
}

/** @param {any} container */
const shallowCopy = (container) => (Array.isArray(container) ? container.slice() : { ...container });

/**
 * A draft is a shallow copy whose children become drafts as they are read.
 * @param {any} source
 * @param {boolean} original whether `source` is part of the base, rather than something put into a draft
 */
function draftOf(source, original) {
  const copy = shallowCopy(source);
  const draft = new Proxy(copy, {
    get(_, key) {
      if (!Object.hasOwn(copy, key)) return key === '__proto__' ? undefined : copy[key];
      const child = copy[key];
      if (isContainer(child) && !drafts.has(child))
        setOwn(copy, key, draftOf(child, original && child === source[key]));
      return copy[key];
    },
    set(_, key, value) {
      setOwn(copy, key, value);
      return true;
    },
  });
  drafts.set(draft, { base: original ? source : copy, copy });
  return draft;
}

/**
 * Replaces every draft in `value`, also those that were put inside new objects.
 * @param {any} value
 * @returns {any}
 */
function finish(value) {
  if (!isContainer(value)) return value;
  const { base, copy } = drafts.get(value) ?? { base: value, copy: value };
  const result = shallowCopy(copy);
  const keys = Object.keys(copy);
  let changed = keys.length !== Object.keys(base).length || (Array.isArray(copy) && copy.length !== base.length);
  for (const key of keys) {
    const old = getOwn(base, key);
    // What a copy still shares with its base was never read, so it holds no drafts.
    if (copy === base || copy[key] !== old) setOwn(result, key, finish(copy[key]));
    changed ||= !Object.is(result[key], old) || !Object.hasOwn(base, key);
  }
  return changed ? result : base;
}
