// The figures, charts and faults, all from `api/status`.

import { Chart, WINDOW_MS, colourOf } from './chart.js';
import { byId, fill, make } from './dom.js';
import { bytes, count, millis, percent, span } from './format.js';

/**
 * @typedef {{ p50: number, p99: number, max: number } | null} Spread
 * @typedef {{ load: number, rooms: number, connections: number, bytesOutPerSecond: number, tickMs: Spread,
 *   latenessMs: Spread }} Core
 * @typedef {{ at: number, room: string, hook: string, message: string, count: number }} Fault
 * @typedef {{ address: string, slots: number, this: boolean }} Member
 * @typedef {{ room: string | null, message: string }} Problem
 * @typedef {{ version: string, startedAt: number, now: number, problems: Problem[], memoryBytes: number | null,
 *   cores: (Core | null)[], cluster: { nodes: Member[] } | null, faults: Fault[], faultCount: number,
 *   services: import('./queues.js').Services }} Status
 * @typedef {(core: Core) => number | undefined} Reading
 */

const SLOTS = 4096;

/** @type {[Chart, Reading][]} */
const CHARTS = [
  [new Chart('Load', 0.1, percent), (core) => core.load],
  [new Chart('Tick lateness, p99', 2, millis), (core) => core.latenessMs?.p99],
  [new Chart('Rooms in memory', 4, count), (core) => core.rooms],
  [new Chart('Connections', 4, count), (core) => core.connections],
];
byId('charts').append(...CHARTS.map(([chart]) => chart.element));

/** @type {{ at: number, startedAt: number, followsGap: boolean, cores: Status['cores'] }[]} */
let history = [];
let followsGap = false;

/** Nothing is known of the time until the next answer, so the charts draw no line across it. */
export function breakCharts() {
  followsGap = true;
}

/** @param {Status} status */
export function showOverview(status) {
  const { now, startedAt, cores } = status;
  history = history.filter(({ at }) => at < now && now - at <= WINDOW_MS);
  history.push({ at: now, startedAt, followsGap, cores });
  followsGap = false;
  for (const [chart, read] of CHARTS) {
    chart.draw(history.map((old) => ({ ...old, values: old.cores.map((core) => (core ? read(core) : undefined)) })));
  }
  fill(byId('about'), `version ${status.version}, up ${span(now - startedAt)}`);
  fill(byId('figures'), ...figures(status));
  fill(byId('cores'), ...cores.map(coreChip));
  byId('cluster').hidden = !status.cluster;
  fill(byId('nodes'), ...(status.cluster?.nodes ?? []).map(nodeRow));
  const none = status.faults.length ? undefined : 'None since the server started.';
  const remark = cores.includes(null) ? 'A core does not answer, so its latest faults are missing.' : none;
  fill(byId('faults'), ...status.faults.map(faultRow), ...(remark ? [make('li', { class: 'quiet' }, remark)] : []));
}

/** @param {Status} status */
function figures({ cores, memoryBytes }) {
  /** @param {Reading} read */
  const all = (read) => cores.flatMap((core) => (core && read(core)) ?? []);
  /** @param {Reading} read */
  const sum = (read) => all(read).reduce((a, b) => a + b, 0);
  // A core that does not answer is missing from the sums, and is most likely the worst.
  const atLeast = cores.includes(null) ? '≥ ' : '';
  /** @type {(read: Reading, format: (value: number) => string) => string} */
  const worst = (read, format) => (atLeast ? 'unknown' : all(read).length ? format(Math.max(...all(read))) : '–');
  return Object.entries({
    Connections: atLeast + count(sum((core) => core.connections)),
    'Rooms in memory': atLeast + count(sum((core) => core.rooms)),
    'Busiest core': worst((core) => core.load, percent),
    'Tick time, p99': worst((core) => core.tickMs?.p99, millis),
    Sent: `${atLeast}${bytes(sum((core) => core.bytesOutPerSecond))}/s`,
    Memory: memoryBytes ? bytes(memoryBytes) : '–',
  }).map(([name, value]) => make('div', {}, make('dt', {}, name), make('dd', {}, value)));
}

/**
 * @param {Core | null} core
 * @param {number} index
 */
function coreChip(core, index) {
  const swatch = make('svg', { viewBox: '0 0 14 4' }, make('path', { d: 'M2 2h10', stroke: colourOf(index) }));
  const facts = core && [
    percent(core.load),
    `rooms ${count(core.rooms)}`,
    `connections ${count(core.connections)}`,
    ...(core.latenessMs ? [`late ${millis(core.latenessMs.p99)}`] : []),
  ];
  const detail = facts ? make('span', {}, facts.join(' · ')) : make('span', { class: 'problem' }, 'does not answer');
  return make('li', {}, swatch, make('b', {}, `Core ${index}`), detail);
}

/** @param {Member} node */
function nodeRow(node) {
  return make(
    'tr',
    {},
    make('td', {}, node.this ? `${node.address} (this node)` : node.address),
    make('td', { class: 'number' }, count(node.slots)),
    make('td', { class: 'number' }, percent(node.slots / SLOTS)),
  );
}

/** @param {Fault} fault */
function faultRow(fault) {
  const times = fault.count > 1 ? `, ${count(fault.count)} times` : '';
  return make(
    'li',
    {},
    make('a', { href: `#rooms/${fault.room}` }, fault.room),
    make('span', { class: 'quiet' }, `${fault.hook}${times} · ${new Date(fault.at).toLocaleString()}`),
    make('code', {}, fault.message),
  );
}
