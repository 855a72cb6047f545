// The JavaScript client, doing what a script's game steps say. docs/writing-a-client.md describes the steps and the log.
import { BufferedInterpolator, Inputs, RoomClient } from '../../client/src/index.js';

const clamp = (value, limit) => Math.max(-limit, Math.min(value, limit));
const outcome = (promise) =>
  promise.then(
    () => '',
    (error) => error.reason,
  );

export class Puppet {
  #WebSocket;
  #log;
  #controls = {};
  #others;
  #key;
  #inputs;

  constructor(WebSocket, log) {
    this.#WebSocket = WebSocket;
    this.#log = log;
  }

  join(url, options) {
    const log = this.#log;
    const room = (this.room = new RoomClient(url, { ...options, WebSocket: this.#WebSocket }));
    room.on('status', (status, cause) => log('status', status, ...(cause ? [cause.code, cause.reason] : [])));
    room.on('state', (view) => log('state', room.seq, room.tick, view));
    room.on('settled', (id, reason) => log('settled', id, reason ?? ''));
    for (const event of ['presence', 'message', 'moved', 'rollback', 'outdated']) room.on(event, (value) => log(event, value));
    room.on('rules', () => log('rules'));
  }

  async send(command) {
    this.#log('outcome', await outcome(this.room.send(command)));
  }

  async leave() {
    this.#log('left', await outcome(this.room.leave()));
  }

  quit() {
    this.room.close();
  }

  interpolate(key, fields, options) {
    this.#key = key;
    this.#others = new BufferedInterpolator(this.room, fields, options);
    this.room.on('state', (view) => this.#others.update(view[key]));
  }

  predict(options) {
    this.#inputs = new Inputs(this.room, {
      ...options,
      fields: ['x'],
      read: () => this.#controls,
      own: (view, you) => (view.places[you] === undefined ? undefined : { x: view.places[you] }),
      step: (own, input) => (own.x = clamp(own.x + clamp(input.x, 1) * 10, 400)),
    });
  }

  controls(controls) {
    this.#controls = controls;
  }

  /** What a game does for every frame. */
  frame() {
    return this.#inputs?.state;
  }

  draw() {
    const { room } = this;
    const ids = Object.keys(room.state?.[this.#key] ?? {});
    this.#log('draw', {
      serverTick: room.serverTick() ?? null,
      ...(this.#others && { others: Object.fromEntries(ids.map((id) => [id, this.#others.at(id) ?? null])) }),
      ...(this.#inputs && { own: this.frame()?.x ?? null, corrections: this.#inputs.corrections }),
    });
  }

  look() {
    const { you, game, roomId, tick, ticking, tickRate, patchRate, delayMs, rtt, unconfirmed, state } = this.room;
    const known = { you, game, roomId, tick, ticking, tickRate, patchRate, delayMs, rtt, unconfirmed, state };
    this.#log('look', Object.fromEntries(Object.entries(known).map(([name, value]) => [name, value ?? null])));
  }
}
