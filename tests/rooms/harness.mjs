// Rooms, the per-scenario context and the runner.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { Client, brief } from './client.mjs';
import { Server, signToken } from './server.mjs';

export { seatNames } from './client.mjs';
export { nowSeconds, signToken, upgradeHeaders } from './server.mjs';
export { assert, brief, sleep };

const RUN_MS = 38000;

export const range = (n, from = 0) => Array.from({ length: n }, (_, i) => from + i);
export const each = (items, body) => Promise.all(items.map(body));

export function eq(actual, expected, what = 'wrong value') {
  if (!isDeepStrictEqual(actual, expected)) assert.fail(`${what}: expected ${brief(expected)}, got ${brief(actual)}`);
}

/** Asserts that `actual` has these fields; `undefined` demands absence. */
export function has(actual, fields) {
  for (const [name, value] of Object.entries(fields)) eq(actual[name], value, name);
  return actual;
}

/** Asserts that `client` received these frames in this order. */
export function inOrder(client, ...frames) {
  const positions = frames.map((frame) => client.frames.indexOf(frame));
  const ordered = positions.every((position, i) => position > (positions[i - 1] ?? -1));
  assert.ok(ordered, `expected the order ${frames.map((frame) => frame?.t)}, got positions ${positions}`);
}

/** Returns a function that gives the milliseconds since this call. */
export function stopwatch() {
  const started = performance.now();
  return () => performance.now() - started;
}

// Commands and views of the stock games and the probe.
export const move = (x, y) => ({ type: 'move', x, y });
export const dotAt = (x, y) => ({ x, y, tx: x, ty: y });
export const add = (n) => ({ type: 'add', n });
export const set = (doc) => ({ type: 'set', doc });
export const secret = (text) => ({ type: 'secret', text });
export const say = (text) => ({ type: 'say', text });
export const later = (name, ms) => ({ type: 'later', name, ms });
export const run = (running, whileEmpty = false) => ({ type: 'run', running, whileEmpty });
export const moveTo = (room) => ({ type: 'move', room: room.id });
export const SAVE = { type: 'save' };
export const PANIC = { type: 'panic' };
export const DELETE = { type: 'delete' };
export const FIRST_VIEW = { count: 0, ticks: 0, doc: {}, log: [], secret: null };
export const SEAT_MS = 2000;

/** Returns once a probe room has sent these players all that it owed them, by way of a command with no effect. */
export const settle = (...players) => each(players, (player) => player.does(add(0)));

/** The address of a room that no other scenario uses. */
class Room {
  #clients;

  constructor(clients, server, game, id = randomBytes(8).toString('hex')) {
    this.#clients = clients;
    Object.assign(this, { server, game, id, path: `/rooms/${game}/${id}` });
  }

  /** Another room on the same server. */
  sibling({ game = this.game, id } = {}) {
    return new Room(this.#clients, this.server, game, id);
  }

  /**
   * Starts connecting. Options: `v` (5), `client`, `token` (null leaves any of them out),
   * `binary`, `deflate`, `spectate`, `headers`.
   */
  connect(player, options = {}) {
    const { v = 5, client, token = signToken({ p: player }), binary, spectate } = options;
    const query = Object.entries({ token, v, client, patches: binary ? 'b1' : null, spectate: spectate ? 1 : null });
    const search = new URLSearchParams(query.filter(([, value]) => value !== null && value !== undefined));
    const connection = new Client(`${this.server.base}${this.path}?${search}`, player, { ...options, ca: this.server.ca });
    this.#clients.push(connection);
    return connection;
  }

  /** Connects and waits for the first view. */
  async join(player, options) {
    const client = this.connect(player, options);
    await client.until('the first view', () => client.view);
    eq(client.welcome.you, player, 'you');
    return client;
  }

  /** Seats these players, in this order. */
  async seat(...players) {
    const clients = [];
    for (const player of players) clients.push(await this.join(player));
    return clients;
  }

  /** Connects as `old` did, and goes on with its command ids. */
  async rejoin(old) {
    return Object.assign(await this.join(old.name, old.options), { nextId: old.nextId });
  }

  watch(player, options) {
    return this.join(player, { ...options, spectate: true });
  }

  /** The upgrade completes, and the room closes the connection without showing anything. */
  async refuses(player, code, reason, options) {
    const client = this.connect(player, options);
    await client.closed(code, reason);
    eq(client.view, undefined, 'view of a refused connection');
  }
}

/** What a scenario receives: new rooms. Its connections and its own servers end with it. */
class Context {
  #clients = [];
  #used = [];
  #own = [];
  #binaries;
  #shared;
  #Kind;
  #ended = false;

  constructor(binaries, shared, Kind) {
    this.#Kind = Kind;
    this.#binaries = binaries;
    this.#shared = shared;
  }

  /** A room on a server that other scenarios use too. `probe` is on the example, other games on the stock binary. */
  async room(game) {
    const binary = this.#binaryOf(game);
    if (!this.#shared.has(binary)) this.#shared.set(binary, new this.#Kind(binary, this.#binaries.front).start());
    return this.#roomOn(await this.#shared.get(binary), game);
  }

  /** A room on a server of its own, which the scenario may stop and start. */
  async ownRoom(game, options) {
    assert.ok(!this.#ended, 'the scenario is over');
    const server = new this.#Kind(this.#binaryOf(game), this.#binaries.front);
    this.#own.push(server);
    return this.#roomOn(await server.start(options), game);
  }

  #binaryOf(game) {
    return game === 'probe' ? this.#binaries.probe : this.#binaries.server;
  }

  #roomOn(server, game) {
    this.#used.push(server);
    return new Room(this.#clients, server, game);
  }

  /** A crash or a broken rule, whether or not the scenario noticed it. */
  get trouble() {
    return this.#used.find((server) => server.crash)?.crash ?? this.#clients.find((client) => client.violation)?.violation;
  }

  async end() {
    this.#ended = true;
    for (const client of this.#clients) client.drop();
    await each(this.#own, (server) => server.dispose());
  }
}

/**
 * Collects scenarios. The lane decides scheduling: `test` ones share a small pool, `waits` ones mostly
 * sleep and all start at once, `heavy` ones start servers or move much data and run two at a time.
 */
export function suite(group) {
  const scenarios = [];
  const lane = (lane) => (name, body) => scenarios.push({ name: `${group}/${name}`, lane, body });
  return { scenarios, test: lane('test'), waits: lane('waits'), heavy: lane('heavy') };
}

function readArguments() {
  try {
    const options = { server: { type: 'string' }, probe: { type: 'string' }, front: { type: 'string' } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    assert.ok([undefined, 'tls', 'nginx'].includes(values.front));
    const binaries = { server: resolve(values.server), probe: resolve(values.probe), front: values.front };
    return { binaries, filters: positionals.length ? positionals : [''] };
  } catch {
    console.error('usage: node run.mjs --server PATH_TO_tickshard --probe PATH_TO_probe [--front tls|nginx] [name-filter...]');
    process.exit(2);
  }
}

/** `Kind` is what runs a binary. */
export async function main(scenarios, runMs = RUN_MS, Kind = Server) {
  const { binaries, filters } = readArguments();
  const chosen = scenarios.filter((scenario) => filters.some((filter) => scenario.name.includes(filter)));
  const shared = new Map();
  const deadline = Date.now() + runMs;
  let passed = 0;
  let failed = 0;

  async function play({ name, body }) {
    const context = new Context(binaries, shared, Kind);
    const started = Date.now();
    try {
      assert.ok(started < deadline, 'the run used up its time before this scenario began');
      const timeUp = sleep(deadline - started, null, { ref: false }).then(() => assert.fail('the run used up its time'));
      await Promise.race([body(context), timeUp]);
      if (context.trouble) throw context.trouble;
      passed++;
      console.log(`ok    ${name} (${Date.now() - started} ms)`);
    } catch (error) {
      failed++;
      const message = String((context.trouble ?? error).message).replace(/\s+/g, ' ').slice(0, 500);
      const where = error.stack?.match(/[\w-]+\.mjs:\d+/g)?.find((at) => !/^(harness|client|server|patches)\./.test(at));
      console.log(`FAIL  ${name}: ${message}${where ? ` [${where}]` : ''}`);
    } finally {
      await context.end();
    }
  }

  function pool(lane, width) {
    const queue = chosen.filter((scenario) => scenario.lane === lane);
    return each(range(width ?? queue.length), async () => {
      while (queue.length) await play(queue.shift());
    });
  }

  await Promise.all([pool('waits'), pool('test', 6), pool('heavy', 2)]);
  await Promise.allSettled([...shared.values()].map(async (server) => (await server).dispose()));
  for (const filter of filters.filter((filter) => !chosen.some(({ name }) => name.includes(filter)))) {
    failed++;
    console.log(`FAIL  no scenario name contains "${filter}"`);
  }
  process.stdout.write(`${passed} passed, ${failed} failed\n`, () => process.exit(failed ? 1 : 0));
}
