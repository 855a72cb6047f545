// Loads a game's class, and calls its hooks.
import './globals.js';
import { current } from './current.js';
import { native } from './native.js';
import { Room } from './room.js';
import { suite } from './suite.js';
import { reset, seal } from './writes.js';

export { describe } from './errors.js';

/** As `Access` in `scope.rs` numbers them. */
const [READ, WATCHED] = [0, 1];
const REQUIRED = ['initialState', 'parseCommand', 'onCommand'];
const nothing = () => {};

/** @type {ThisType<any> & Record<string, (...args: any[]) => unknown>} */
const HOOKS = {
  onJoin: nothing,
  onArrive(player) {
    this.onJoin(player);
  },
  onSpectate: nothing,
  onDisconnect: nothing,
  onReconnect: nothing,
  onLeave: nothing,
  onEmpty: nothing,
  onTimer: nothing,
  onTick: nothing,
  onRestore: nothing,
  onCreate: nothing,
  onCall: nothing,
  onNoShow: nothing,
  onSignal: nothing,
  canMatch: () => true,
  shouldTick: () => true,
  ticksWhileEmpty: () => false,
  view() {
    return this.state;
  },
  spectatorView() {
    return this.state;
  },
  history: nothing,
  createHelper() {
    throw new TypeError('this.helper needs the hook createHelper()');
  },
  migrate(version) {
    throw new Error(`the game has no migrate() to read state version ${version} as ${this.version}`);
  },
};

/** Hooks may read these. The engine has the same defaults for those that a class leaves out. */
const SETTINGS = {
  version: 1,
  tickRate: 0,
  patchRate: 0,
  maxCatchUpTicks: 5,
  journal: true,
  saveIntervalMs: 5_000,
  silentAfterMs: 120_000,
  maxPlayers: 10_000,
  maxSpectators: 0,
  spectatorDelayMs: 0,
  seatTimeoutMs: Infinity,
  emptyLifetimeMs: Infinity,
  listPlayers: true,
  maxCommandsPerSecond: 30,
  maxMessageLength: 16_384,
  maxStateBytes: 8 << 20,
  rememberCommands: true,
  historyTicks: 0,
  rewindMs: 0,
  inputs: null,
  replays: null,
  findable: false,
  roomsByUrl: false,
  profiles: false,
  leaderboards: Object.freeze([]),
  ratings: Object.freeze([]),
  queues: Object.freeze({}),
};
Object.assign(Room.prototype, HOOKS, SETTINGS);

/** Tickflare has these. A class that defines one of the first kind, or uses one of the second, would silently go wrong. */
const NOT_CALLED = 'onHttp viewVersion matchQueue matchBucket rooms roomsFor trackChanges compression alarm'.split(' ');
const NOT_GIVEN = ['ctx', 'env', 'sql'];

/** @type {any} */
let room;

/** @param {Record<string, any>} exports */
function findClass(exports) {
  const found = [...new Set(Object.values(exports))].filter((it) => it?.prototype instanceof Room);
  if (found.length === 1) return found[0];
  const advice = found.length === 0 ? 'other modules go in a subfolder' : 'give each game a file';
  throw `it must export one class that extends Room, and exports ${found.length}: ${advice}`;
}

function checkClass() {
  const layers = [];
  for (let layer = room; layer !== Room.prototype; layer = Object.getPrototypeOf(layer)) layers.push(layer);
  const defined = layers.flatMap(Object.getOwnPropertyNames);
  const source = layers.map((layer) => String(layer.constructor).replace(/^\s*(\/\/|\/?\*).*/gm, '')).join();
  const isMissed = (/** @type {string} */ name) => !(name in room) && new RegExp(`this\\.${name}\\b`).test(source);

  const lacking = NOT_CALLED.find((name) => defined.includes(name)) ?? NOT_GIVEN.find(isMissed);
  if (lacking) throw `tickshard's rooms have no ${lacking}`;
  if (defined.includes('state')) throw "state is the room's own member: give its first value in initialState()";
  for (const hook of [...REQUIRED, ...Object.keys(HOOKS)]) {
    if (typeof room[hook] !== 'function') throw `the class needs the method ${hook}()`;
    if (room[hook][Symbol.toStringTag]) throw `${hook} cannot be async: start such work with this.defer()`;
  }
  return defined;
}

/**
 * What the engine calls, besides the class's own methods.
 * @type {Record<string, (first: any, second: any) => unknown>}
 */
const wrapped = {
  /** @param {string} entry */
  async load(entry) {
    room = new (findClass(await import(entry)))();
    const defined = checkClass();
    seal(room);
    const settings = Object.keys(SETTINGS).filter((name) => defined.includes(name));
    const valueOf = (/** @type {string} */ name) => (Number.isNaN(room[name]) ? 'NaN' : room[name]);
    return { settings: Object.fromEntries(settings.map((name) => [name, valueOf(name)])), hooks: defined };
  },

  /**
   * @param {unknown} player
   * @param {unknown} raw
   */
  command(player, raw) {
    room.onCommand(player, room.parseCommand(raw));
  },

  /** @param {unknown} body */
  call: (body) => native.reply(room.onCall(body)),

  /**
   * @param {string} queue
   * @param {unknown[]} tickets
   */
  match: (queue, [a, b]) => room.canMatch(a, b, queue),

  /**
   * @param {(answer: unknown) => void} then
   * @param {unknown} answer
   */
  resume: (then, answer) => then(answer),

  /**
   * @param {string} entry
   * @param {typeof suite.kit} kit
   */
  async findTests(entry, kit) {
    suite.kit = kit;
    await import(entry);
    return suite.tests.map(({ name }) => name);
  },

  /** @param {number} index */
  runTest: async (index) => void (await suite.tests[index].body()),
};

/**
 * @param {unknown} state
 * @param {number} access
 * @param {string} hook
 * @param {any} first
 * @param {any} second
 */
export function enter(state, access, hook, first, second) {
  if (access !== READ || state !== current.state) current.indexes = undefined;
  current.state = state;
  current.isReading = access === READ;
  current.willWatch = access <= WATCHED;
  current.players = undefined;
  reset();
  const own = wrapped[hook];
  return own ? own(first, second) : room[hook](first, second);
}
