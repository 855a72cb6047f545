import { fill, make } from './dom.js';

export const WINDOW_MS = 120_000;
/** The lines stretch over the time that there is, but no less than this. */
const SHORTEST_WINDOW_MS = 20_000;

/**
 * @typedef {object} Sample
 * @property {number} at
 * @property {number} startedAt When the server that gave it had started.
 * @property {boolean} followsGap The page lost touch with the server before it, so no line leads to it.
 * @property {(number | undefined)[]} values One for each core.
 */

/**
 * The first few are the colours of the logo, and the rest are spread round the wheel.
 * @param {number} core
 */
export const colourOf = (core) =>
  ['#5eead4', '#f9a8d4', '#818cf8', '#fcd34d'][core] ?? `hsl(${Math.round(core * 137.5) % 360} 80% 72%)`;

/**
 * The least of 2, 4, 10, 20, 40... times a power of ten that is not below `value`, so that its half is round too.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6].find((step) => step * power >= value) ?? 10);
}

/**
 * @param {Sample[]} samples Oldest first.
 * @param {number} core
 * @param {(at: number, value: number) => string} place
 */
function trace(samples, core, place) {
  const steps = samples.map(({ at, startedAt, followsGap, values: { [core]: value } }, index) => {
    const previous = samples[index - 1];
    const joins = !followsGap && previous?.startedAt === startedAt && previous.values[core] !== undefined;
    return value === undefined ? '' : joins ? `L${place(at, value)}` : `M${place(at, value)}h0`;
  });
  return steps.join('');
}

/** A chart with a line for each core, and a mark for each restart of the server. */
export class Chart {
  #lines = make('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' });
  #scale = make('div', { class: 'scale' });
  #reach = make('span', {});

  /**
   * @param {string} title
   * @param {number} leastTop The scale reaches at least this, so that noise looks like noise.
   * @param {(value: number) => string} format
   */
  constructor(title, leastTop, format) {
    this.leastTop = leastTop;
    this.format = format;
    const caption = make('figcaption', {}, make('h2', {}, title), this.#reach);
    this.element = make('figure', { class: 'panel' }, caption, make('div', { class: 'plot' }, this.#scale, this.#lines));
  }

  /** @param {Sample[]} samples */
  draw(samples) {
    const newest = samples[samples.length - 1];
    const windowMs = Math.max(SHORTEST_WINDOW_MS, newest.at - samples[0].at);
    const highest = samples.flatMap(({ values }) => values).reduce((a = 0, b = 0) => Math.max(a, b), 0);
    const top = roundUp(Math.max(this.leastTop, highest ?? 0));
    /** @type {Parameters<typeof trace>[2]} */
    const place = (at, value) =>
      `${(100 - (100 * (newest.at - at)) / windowMs).toFixed(2)} ${(100 - (100 * value) / top).toFixed(2)}`;
    const lines = newest.values.map((_, core) => make('path', { d: trace(samples, core, place), stroke: colourOf(core) }));
    const restarts = new Set(samples.map(({ startedAt }) => startedAt).filter((at) => at > samples[0].at));
    fill(
      this.#lines,
      make('path', { class: 'grid', d: 'M0 0H100M0 50H100M0 100H100' }),
      make('path', { class: 'restarts', d: [...restarts].map((at) => `M${place(at, 0)}V0`).join('') }),
      make('g', {}, ...lines),
    );
    fill(this.#scale, ...[top, top / 2, 0].map((value) => make('span', {}, this.format(value))));
    fill(this.#reach, `last ${Math.round(windowMs / 1000)} s`);
  }
}
