import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { RoomClient } from '../../client/src/index.js';
import { range } from '../rooms/harness.mjs';
import { signToken } from '../rooms/server.mjs';
import { until } from '../support/until.js';

/** Each seat adds its own power of this to the room's count, so the count says how often each one's commands ran. */
const BASE = 100_000;

/** The real client in a probe room, which counts what became of its commands. */
export class Bot {
  acked = 0;
  unknown = 0;
  faults = [];
  /** In the lottery: every ticket that it has been shown, by its draw. */
  tickets = new Map();
  #shown = 0;
  #lastClose;

  constructor(url, room, seat, options) {
    Object.assign(this, { seat, secret: `secret-${room}-${seat}` });
    const token = signToken({ p: `p${seat}` });
    this.client = new RoomClient(`${url}rooms/probe/r${room}`, { token, WebSocket, binary: seat > 0, ...options });
    this.client.on('status', (_, cause) => cause && (this.#lastClose = `${cause.code} ${cause.reason}`));
    this.client.on('state', (view) => {
      if (JSON.stringify(view).replace(this.secret, '').includes('secret-')) this.faults.push('saw another secret');
      if (this.applied < this.#shown) this.faults.push(`saw ${this.#shown} of its commands, and then ${this.applied}`);
      this.#shown = this.applied;
      for (const [draw, ticket] of Object.entries(view.tickets ?? {})) {
        if ((this.tickets.get(draw) ?? ticket) !== ticket) this.faults.push(`draw ${draw} came out differently`);
        this.tickets.set(draw, ticket);
      }
    });
  }

  get applied() {
    return Math.floor(this.client.state.count / BASE ** this.seat) % BASE;
  }

  toString() {
    return `${this.secret}: ${this.client.status}, ${this.acked} acked, last closed with ${this.#lastClose} ${this.faults}`;
  }

  /** Sends a command that may run twice, until it is acked. */
  insist(command) {
    return until(() => this.client.send(command).then(() => true, () => false));
  }

  async play(isOver) {
    while (!isOver()) await Promise.all([...range(4).map(() => this.#add()), sleep(40)]);
  }

  async #add() {
    try {
      await this.client.send({ type: 'add', n: BASE ** this.seat });
      this.acked++;
    } catch (error) {
      // Only a seat that timed out on a slow machine leaves a command's fate unknown.
      if (error.reason === 'disconnected') this.unknown++;
      else if (error.reason !== 'not_connected') this.faults.push(error.reason);
    }
  }
}
