// A room with inputs, and the link to it, under virtual time.
import assert from 'node:assert/strict';
import { ByteReader } from '../src/byte-reader.js';
import { RoomClient } from '../src/index.js';
import { fakeWorld, seededRandom, welcome } from './fakes.js';

export const FIELDS = Object.entries({ aim: 0, fire: false, x: 0, y: 0 });
export const WALL = 1e5;

/** The game's rule, which both sides run. */
export function walk(player, { x, y }) {
  const length = Math.max(1, Math.hypot(x, y));
  player.x = Math.min(WALL, player.x + (6 * x) / length);
  player.y += (6 * y) / length;
}

/** Gives a function that reads one connection's frames. */
export function inputDecoder(fields) {
  let [tick, input] = [0, Object.fromEntries(fields)];
  return (frame) => {
    const reader = new ByteReader(frame);
    const signed = (count = reader.uint()) => (count % 2 ? -(count + 1) / 2 : count / 2);
    const double = () => Buffer.from(reader.bytes(8)).readDoubleLE();
    const kinds = [() => false, () => true, signed, () => signed() / 1000, double, () => reader.text(reader.uint())];
    const rise = reader.uint();
    assert.ok(rise > 0, 'stamps must rise');
    tick += rise;
    const behind = reader.uint();
    input = { ...input };
    while (reader.remaining > 0) {
      const byte = reader.byte();
      input[fields[byte >> 3][0]] = kinds[byte & 7]();
    }
    return { tick, input, seen: behind ? tick - behind / 8 : undefined };
  };
}

/** Advises as src/room/inputs/pace.rs does: at once after a late input, and after 4 s of early ones. */
function pacer() {
  let [seen, quietUntil] = [[], 0];
  return (tick, earlyMs, now) => {
    if (now <= quietUntil) return undefined;
    seen.push({ tick, earlyMs, now });
    if (earlyMs >= 5 && now < seen[0].now + 4000) return undefined;
    const sorted = seen.sort((a, b) => a.earlyMs - b.earlyMs);
    seen = [];
    const lack = Math.floor(10 + Math.min(150, sorted.at(-1).earlyMs - sorted[0].earlyMs) / 4 - sorted[0].earlyMs);
    if (earlyMs >= 5 && lack >= -30) return undefined;
    quietUntil = now + 500;
    return { tick: sorted[0].tick, ms: earlyMs < 5 ? Math.min(lack, 150) : lack + 15 };
  };
}

/** Each direction of the link takes half of `roundTripMs`, and up to `jitterMs` more, and keeps its order. */
export async function simulate(t, { roundTripMs = 150, jitterMs = 30, seed = 1, step = walk, ...rules } = {}) {
  const { clock, WebSocket } = fakeWorld(t);
  const random = seededRandom(seed);
  const neutral = Object.fromEntries(FIELDS);
  const game = {
    rules: { tickRate: 30, ...rules },
    state: { me: { x: 0, y: 0 } },
    tick: 0,
    /** Every input that has come, with its size and how early it was. */
    received: [],
    commands: [],
    /** The input that each tick used. */
    used: [],
    paces: 0,
    link: { roundTripMs, stalledUntil: 0 },
    onTick() {},
  };
  let [epoch, dueAt, timer, connection, shown] = [0, 0];
  let [waiting, current, advise] = [[], undefined, pacer()];
  const tickMs = () => 1000 / game.rules.tickRate;
  const reading = () => (timer ? { tick: game.tick, ms: clock.now - dueAt, epoch } : { tick: game.tick });

  function direction() {
    let last = 0;
    return (task) => {
      const { roundTripMs, stalledUntil } = game.link;
      last = Math.max(last, stalledUntil, clock.now + Math.round(roundTripMs / 2) + random(jitterMs + 1));
      setTimeout(task, last - clock.now);
    };
  }

  function receive(frame, bytes) {
    const earlyMs = dueAt + (frame.tick - game.tick) * tickMs() - clock.now;
    game.received.push({ ...frame, bytes, earlyMs });
    if (earlyMs > 1000 || !timer) return;
    waiting.push(frame);
    const pace = advise(frame.tick, Math.floor(earlyMs), clock.now);
    if (!pace) return;
    game.paces++;
    game.say({ t: 'pace', ...pace });
  }

  function runTick() {
    game.tick++;
    dueAt += tickMs();
    timer = setTimeout(runTick, Math.ceil(dueAt + tickMs() - clock.now));
    while (waiting[0]?.tick <= game.tick) current = { ...waiting.shift(), usedAt: game.tick };
    const input = current && game.tick - current.usedAt <= Math.ceil(game.rules.tickRate / 4) ? current.input : neutral;
    game.used[game.tick] = input;
    if (game.state.me) step(game.state.me, input);
    game.onTick(game.state);
    const ticksPerSend = game.rules.tickRate / (game.rules.patchRate ?? game.rules.tickRate);
    if (game.tick % ticksPerSend !== 0 || shown === JSON.stringify(game.state)) return;
    shown = JSON.stringify(game.state);
    game.say({ t: 'state', seq: game.tick, tick: game.tick, state: game.state });
  }

  game.say = (frame) => connection?.deliver(typeof frame === 'string' ? frame : JSON.stringify(frame));
  game.stop = () => {
    [timer, current, waiting, advise] = [clearTimeout(timer), undefined, [], pacer()];
    game.say({ t: 'clock', ...reading() });
  };
  game.start = () => {
    clearTimeout(timer);
    [epoch, dueAt, timer] = [epoch + 1, clock.now, setTimeout(runTick, Math.ceil(tickMs()))];
    game.say({ t: 'clock', ...reading() });
  };
  game.cut = () => {
    connection.hangUp(1012);
    [connection, current, waiting, advise] = [undefined, undefined, [], pacer()];
  };

  class Connection extends WebSocket {
    #up = direction();
    #down = direction();
    #decode = inputDecoder(FIELDS);

    constructor(url) {
      super(url);
      this.#up(() => {
        connection = this;
        this.#down(() => this.accept());
        game.say(welcome({ ...game.rules, ...reading(), state: game.state, input: FIELDS }));
      });
    }

    deliver(text) {
      this.#down(() => this.readyState === 1 && this.say(text));
    }

    send(data) {
      this.#up(() => {
        if (connection !== this) return;
        if (data === 'ping') game.say('pong');
        else if (typeof data === 'string') game.commands.push(JSON.parse(data));
        else receive(this.#decode(data), data.length);
      });
    }
  }

  game.start();
  const room = new RoomClient('ws://game.test/rooms/duel/1', { WebSocket: Connection });
  await clock.tickAsync(0);
  return { clock, game, room, random };
}
