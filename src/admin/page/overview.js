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
 * @typedef {{ version: string, startedAt: number, now: number, unready: string | null, memoryBytes: number | null,
 *   cores: (Core | null)[], cluster: { nodes: Member[] } | null, faults: Fault[] }} Status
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

/** @type {Pick<Status, 'now' | 'cores'>[]} */
let history = [];

/** @param {Status} status */
export function showOverview(status) {
  const { now, cores } = status;
  history = [...history.filter((old) => old.now < now && now - old.now <= WINDOW_MS), { now, cores }];
  for (const [chart, read] of CHARTS) {
    chart.draw(history.map((old) => ({ at: old.now, values: old.cores.map((core) => (core ? read(core) : undefined)) })));
  }
  fill(byId('about'), `version ${status.version}, up ${span(now - status.startedAt)}`);
  fill(byId('figures'), ...figures(status));
  fill(byId('cores'), ...cores.map(coreChip));
  byId('cluster').hidden = !status.cluster;
  fill(byId('nodes'), ...(status.cluster?.nodes ?? []).map(nodeRow));
  const faults = status.faults.map(faultRow);
  fill(byId('faults'), ...(faults.length ? faults : [make('li', { class: 'quiet' }, 'None since the server started.')]));
}

/** @param {Status} status */
function figures({ cores, memoryBytes }) {
  /** @param {Reading} read */
  const all = (read) => cores.flatMap((core) => (core && read(core)) ?? []);
  /** @param {Reading} read */
  const sum = (read) => all(read).reduce((a, b) => a + b, 0);
  /** @type {(read: Reading, format: (value: number) => string) => string} */
  const worst = (read, format) => (all(read).length ? format(Math.max(...all(read))) : '–');
  return Object.entries({
    Connections: count(sum((core) => core.connections)),
    'Rooms in memory': count(sum((core) => core.rooms)),
    'Busiest core': worst((core) => core.load, percent),
    'Tick time, p99': worst((core) => core.tickMs?.p99, millis),
    Sent: `${bytes(sum((core) => core.bytesOutPerSecond))}/s`,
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
