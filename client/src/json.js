// A view's keys may be anything a player typed, so they are read and written as own properties only.

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * @param {any} object
 * @param {PropertyKey} key
 */
export const getOwn = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

/**
 * @param {any} object
 * @param {PropertyKey} key
 * @param {unknown} value
 */
export function setOwn(object, key, value) {
  if (key === '__proto__') {
    Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  } else {
    object[key] = value;
  }
}
