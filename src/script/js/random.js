/**
 * Mulberry32. Its `state` is a seed that continues the sequence.
 * @param {number} seed
 */
export function seededRandom(seed) {
  const next = () => {
    let bits = (next.state = (next.state + 0x6d2b79f5) >>> 0);
    bits = Math.imul(bits ^ (bits >>> 15), bits | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  next.state = seed >>> 0;
  return next;
}

export const dice = Object.freeze({
  fraction: () => Math.random(),

  /** @param {number} limit */
  below(limit) {
    if (!Number.isSafeInteger(limit) || limit < 1) throw new RangeError(`no whole number from 0 is below ${limit}`);
    return Math.floor(Math.random() * limit);
  },

  /** @param {unknown[]} items */
  shuffle(items) {
    // This changes nothing, but it is a write that the engine hears of.
    items.push();
    for (let last = items.length - 1; last > 0; last--) {
      const other = dice.below(last + 1);
      [items[last], items[other]] = [items[other], items[last]];
    }
    return items;
  },
});
