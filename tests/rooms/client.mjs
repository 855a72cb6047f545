// One connection to a room. It keeps the view and the seats as a real client does, and checks
// every frame against the rules of docs/room-protocol.md that hold on any connection.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import { BinaryDecoder, applyPatch, isObject } from './patches.mjs';

// require() rather than import, so that NODE_PATH can point at an installed copy.
const WebSocket = createRequire(import.meta.url)('ws');

const WAIT_MS = 8000;

export const brief = (x) => JSON.stringify(x)?.slice(0, 160);

const count = (x) => Number.isSafeInteger(x) && x >= 0;
const integer = Number.isSafeInteger;
const number = Number.isFinite;
const text = (x) => typeof x === 'string';
const anything = (x) => x !== undefined;
const optional = (check) => (x) => x === undefined || check(x);
const listOf = (check) => (x) => Array.isArray(x) && x.every(check);
const seats = listOf((seat) => text(seat.id) && typeof seat.connected === 'boolean');
const refusals = listOf(([id, reason]) => integer(id) && text(reason));

/** Unknown types and fields are allowed. */
const SHAPES = {
  welcome: {
    v: count, you: text, seq: count, tick: count, tickRate: number, patchRate: optional(number),
    ms: optional(count), epoch: optional(integer), c: optional(integer), from: optional(integer),
    refused: optional(refusals), state: anything, players: seats,
  },
  spectating: { v: count, you: text, tickRate: number, patchRate: optional(number), delay: number, players: seats },
  patch: { seq: count, tick: count, from: optional(count), c: optional(integer), p: isObject },
  state: { seq: count, tick: count, c: optional(integer), state: anything },
  ack: { id: integer, seq: count, tick: optional(count) },
  reject: { id: integer, reason: text },
  error: { reason: text },
  msg: { d: anything },
  presence: { players: optional(seats), set: optional(seats), gone: optional(listOf(text)) },
  clock: { tick: count, ms: optional(count), epoch: optional(integer) },
};

export class Client {
  /** Every frame so far. Each also has the `view` held after it, its `bytes`, and whether it was `binary`. */
  frames = [];
  /** The first frame: `welcome`, or `spectating`. */
  welcome = null;
  view = undefined;
  /** Those of the last `welcome`, `state` or `patch`. */
  seq = 0;
  tick = 0;
  players = [];
  pongs = 0;
  nextId = 1;
  closeInfo = null;
  violation = null;
  #decoder = new BinaryDecoder();
  #unanswered = new Map();
  #answers = new Map();
  #wakers = new Set();
  #dropped = false;

  constructor(url, name, options) {
    this.name = name;
    this.options = options;
    this.ws = new WebSocket(url, {
      perMessageDeflate: options.deflate ? { threshold: 0 } : false,
      headers: options.headers,
      ca: options.ca,
      handshakeTimeout: WAIT_MS,
    });
    this.ws.on('open', () => this.#wake());
    this.ws.on('error', (error) => (this.socketError = error));
    this.ws.on('message', (bytes, binary) => this.#receive(bytes, binary));
    this.ws.on('close', (code, reason) => {
      this.closeInfo = { code, reason: reason.toString() };
      this.#wake();
    });
  }

  // Receiving

  #receive(bytes, binary) {
    if (this.#dropped) return;
    try {
      if (!binary && bytes.length === 4 && bytes.toString() === 'pong') {
        this.pongs++;
      } else {
        const frame = binary ? this.#decoder.decode(bytes) : JSON.parse(bytes);
        this.#check(frame, binary);
        this.#apply(frame);
        this.frames.push(Object.defineProperties(frame, {
          view: { value: this.view }, bytes: { value: bytes }, binary: { value: binary },
        }));
      }
    } catch (error) {
      this.violation ??= new Error(`${this.name}: contract violation: ${error.message}`);
    }
    this.#wake();
  }

  #check(frame, binary) {
    const rule = (holds, what) => holds || assert.fail(`${what}: ${brief(frame)}`);
    const { spectate } = this.options;
    rule(isObject(frame) && text(frame.t), 'not a frame');
    for (const [field, valid] of Object.entries(SHAPES[frame.t] ?? {})) rule(valid(frame[field]), `bad ${field}`);
    rule(!binary || (this.options.binary && !spectate), 'binary frame where JSON is due');
    if (!this.welcome) return rule(frame.t === (spectate ? 'spectating' : 'welcome'), 'wrong first frame');

    const { v } = this.welcome;
    if (frame.t === 'clock') rule(v >= 4 && !spectate, 'clock is for players of version 4 and up');
    if (frame.t === 'presence') rule(frame.players || (v >= 3 && !spectate), 'the whole list is due');
    if (frame.t === 'patch') {
      rule(isObject(this.view), 'patch with no view to apply it to');
      rule(frame.from === undefined || frame.from === this.seq, `from must be ${this.seq}`);
    }
    if (frame.t === 'patch' || frame.t === 'state') {
      rule(frame.seq >= this.seq && frame.tick >= this.tick, 'seq or tick went back');
      rule(!spectate || (frame.from === undefined && frame.c === undefined), 'from or c for a spectator');
      rule(frame.c === undefined || frame.c < this.nextId, 'c is a command that was never sent');
    }
    if (frame.t === 'ack' || frame.t === 'reject') rule(this.#unanswered.has(frame.id), 'not a command in flight');
    if (frame.t === 'ack') rule(this.#unanswered.keys().next().value === frame.id, 'ack overtook an earlier answer');
    if (frame.t === 'reject') rule(!this.#unanswered.get(frame.id).shown, 'reject after a c that covered it');
  }

  #apply(frame) {
    this.welcome ??= frame;
    switch (frame.t) {
      case 'welcome':
        this.players = frame.players;
        return this.#show(frame, frame.state);
      case 'state':
        return this.#show(frame, frame.state);
      case 'patch':
        return this.#show(frame, applyPatch(this.view, frame.p, this.welcome.v));
      case 'ack':
      case 'reject':
        this.#unanswered.delete(frame.id);
        return this.#answers.set(frame.id, frame);
      case 'spectating':
      case 'presence':
        this.players = frame.players ?? changeSeats(this.players, frame);
    }
  }

  #show(frame, view) {
    Object.assign(this, { view, seq: frame.seq, tick: frame.tick });
    if (frame.t === 'welcome') return;
    for (const [id, command] of this.#unanswered) command.shown ||= id <= frame.c;
  }

  /** The frames of these types, from position `since` of `frames` on. */
  all(types, since = 0) {
    return this.frames.slice(since).filter((frame) => [types].flat().includes(frame.t));
  }

  /** The frames that changed the view. A `state` is always allowed in place of a `patch`. */
  updates(since) {
    return this.all(['patch', 'state'], since);
  }

  get messages() {
    return this.all('msg').map((frame) => frame.d);
  }

  /** Whether this text was anywhere in what arrived, after decompression. */
  received(needle) {
    return this.frames.some((frame) => frame.bytes.includes(needle));
  }

  // Waiting

  #wake() {
    for (const wake of [...this.#wakers]) wake();
  }

  /** Resolves with the first truthy result of `test`; a timeout or a close is a failure. `what` may be a function. */
  until(what, test, ms = WAIT_MS) {
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const finish = (settle, value) => {
        clearTimeout(timer);
        this.#wakers.delete(check);
        settle(value);
      };
      const fail = (why) => {
        failure.message = `${this.name}: ${why} while waiting for ${typeof what === 'function' ? what() : what}`;
        finish(reject, failure);
      };
      const check = () => {
        try {
          if (this.violation) throw this.violation;
          const value = test();
          if (value) finish(resolve, value);
          else if (this.closeInfo) fail(this.socketError?.message ?? `closed with ${brief(this.closeInfo)}`);
        } catch (error) {
          finish(reject, error);
        }
      };
      const timer = setTimeout(() => fail('timed out'), ms);
      this.#wakers.add(check);
      check();
    });
  }

  opened() {
    return this.until('the upgrade', () => this.ws.readyState === WebSocket.OPEN && this);
  }

  /** The first frame of this type, from position `since` on, that passes `test`. */
  frame(type, since, test = () => true) {
    return this.until(`a ${type} frame`, () => this.all(type, since).find(test));
  }

  /** Waits until the view has these top-level fields, or passes this test. Returns the view. */
  sees(wanted, ms) {
    const isTest = typeof wanted === 'function';
    const test = isTest ? wanted : (view) => Object.keys(wanted).every((key) => isDeepStrictEqual(view[key], wanted[key]));
    const what = () => `the view ${isTest ? wanted : brief(wanted)}; it is ${brief(this.view)}`;
    return this.until(what, () => this.view && test(this.view) && this.view, ms);
  }

  /** Waits until the seats are these, in this order. An away player is written `(id)`. */
  seesSeats(...wanted) {
    const what = () => `the seats ${wanted}; they are ${seatNames(this.players)}`;
    return this.until(what, () => isDeepStrictEqual(seatNames(this.players), wanted));
  }

  /** Waits until the view is `count` ticks newer than now. */
  ticks(count) {
    const wanted = this.tick + count;
    return this.until(`tick ${wanted}`, () => this.tick >= wanted, WAIT_MS + 50 * count);
  }

  /** The `ack` or `reject` of this id. */
  answer(id) {
    return this.until(`the answer to ${id}`, () => this.#answers.get(id));
  }

  async acked(id) {
    const answer = await this.answer(id);
    assert.equal(answer.t, 'ack', `${this.name}: expected an ack, got ${brief(answer)}`);
    return answer;
  }

  /** A reason may go on with details after a colon, as in `invalid_command: missing x`. */
  async rejected(id, reason) {
    const answer = await this.answer(id);
    assert.equal(answer.reason?.split(':')[0], reason, `${this.name}: expected reject ${reason}, got ${brief(answer)}`);
    return answer;
  }

  async closed(code, reason) {
    const info = await this.until('the close', () => this.closeInfo);
    const expected = { code, reason };
    if (code) assert.deepEqual(info, expected, `${this.name}: expected close ${brief(expected)}, got ${brief(info)}`);
    return info;
  }

  // Sending

  /** Takes an id and expects one answer to it; for frames that the scenario writes itself. */
  claimId(id = this.nextId) {
    this.nextId = Math.max(this.nextId, id + 1);
    this.#answers.delete(id);
    this.#unanswered.set(id, { shown: false });
    return id;
  }

  /** Sends a command and returns its id. */
  send(data, id = this.nextId) {
    this.ws.send(JSON.stringify({ t: 'cmd', id: this.claimId(id), data }));
    return id;
  }

  /** Sends a command that must succeed and returns its `ack`. */
  does(data, id) {
    return this.acked(this.send(data, id));
  }

  isRefused(data, reason, id) {
    return this.rejected(this.send(data, id), reason);
  }

  /** Sends a message that must be answered with this `error`. */
  async isUnreadable(message, reason) {
    const since = this.frames.length;
    this.ws.send(message);
    const error = await this.frame('error', since);
    assert.equal(error.reason, reason, `${brief(String(message))}: expected ${reason}, got ${error.reason}`);
  }

  sendLeave() {
    const id = this.claimId();
    this.ws.send(JSON.stringify({ t: 'leave', id }));
    return id;
  }

  async leave() {
    await this.acked(this.sendLeave());
    await this.closed(4003, 'left');
  }

  /** Shows that the connection lives. A `pong` may overtake other frames, so it shows no more than that. */
  ping() {
    const wanted = this.pongs + 1;
    this.ws.send('ping');
    return this.until('pong', () => this.pongs >= wanted);
  }

  /** Cuts the TCP connection without a close handshake. */
  drop() {
    this.#dropped = true;
    this.ws.terminate();
  }
}

export const seatNames = (players) => players.map(({ id, connected }) => (connected ? id : `(${id})`));

function changeSeats(players, { gone = [], set = [] }) {
  const byId = new Map(players.map((seat) => [seat.id, seat]));
  for (const id of gone) byId.delete(id);
  for (const seat of set) byId.set(seat.id, seat);
  return [...byId.values()];
}
