// Checks on what a game sends to the relay.
import { RelayError } from './relay-error.js';

/** @typedef {{ class?: 'reliable' | 'volatile', key?: undefined } | { class: 'latest', key: number }} Delivery */

const DEFAULT_MAX_MESSAGE_BYTES = 64 * 1024;
const utf8 = new TextEncoder();

/**
 * Far past its limit, the server closes the connection without saying why.
 * @param {string | Uint8Array} message
 */
export function checkSize(message, maxBytes = DEFAULT_MAX_MESSAGE_BYTES) {
  if (message.length * 3 <= maxBytes) return; // No UTF-16 unit takes more than three bytes.
  const { length } = typeof message === 'string' ? utf8.encode(message) : message;
  if (length > maxBytes)
    throw new RelayError('MESSAGE_TOO_LARGE', `${length} bytes, and maxMessageBytes is ${maxBytes}`);
}

/**
 * @param {Delivery} delivery
 * @param {boolean} isBytes
 */
export function checkDelivery({ class: name = 'reliable', key }, isBytes) {
  if (isBytes && name !== 'reliable') throw new TypeError('tickshard: binary data is always reliable');
  const legal =
    name === 'latest' ? key === Number(key) >>> 0 : ['reliable', 'volatile'].includes(name) && key === undefined;
  if (!legal) {
    throw new TypeError('tickshard: the class is reliable or volatile with no key, or latest with a 32-bit key');
  }
}
