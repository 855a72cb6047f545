/** @param {number} value */
export const count = (value) => value.toLocaleString('en');

/** @param {number} value */
const brief = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

/** @param {number} share */
export const percent = (share) => `${(share * 100).toFixed(share < 0.1 ? 1 : 0).replace(/\.0$/, '')}%`;

/** @param {number} ms */
export const millis = (ms) => `${brief(ms)} ms`;

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${brief(size / 1000 ** power)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

/** @param {number} ms */
export function span(ms) {
  const units = Object.entries({ d: 86_400_000, h: 3_600_000, min: 60_000 });
  const [name, unitMs] = units.find(([, size]) => ms >= 2 * size) ?? ['s', 1000];
  return `${Math.floor(ms / unitMs)} ${name}`;
}
