/**
 * @param {any} object
 * @param {PropertyKey} key
 * @param {unknown} value
 */
export function setOwn(object: any, key: PropertyKey, value: unknown): void;
export function isObject(value: unknown): value is Record<string, any>;
export function getOwn(object: any, key: PropertyKey): any;
