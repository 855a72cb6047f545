// The room scenarios against three nodes. Each connection goes to the next node in turn.
import { main } from '../rooms/harness.mjs';
import arena from '../rooms/scenarios/arena.mjs';
import event from '../rooms/scenarios/event.mjs';
import handover from '../rooms/scenarios/handover.mjs';
import seats from '../rooms/scenarios/seats.mjs';
import spectators from '../rooms/scenarios/spectators.mjs';
import ticking from '../rooms/scenarios/ticking.mjs';
import { Server } from '../rooms/server.mjs';
import { startCluster } from './cluster.js';

const RUN_MS = 120_000;

class Nodes extends Server {
  #nodes = [];
  #turn = 0;

  async start({ cores } = {}) {
    this.#nodes = (await startCluster(this.scope, this.binary, { cores })).nodes;
    return this;
  }

  get base() {
    return `ws://127.0.0.1:${this.#nodes[this.#turn++ % this.#nodes.length].port}`;
  }
}

// Killing a whole server is not part of the protocol, and faults.test.js has a cluster's version of it.
const scenarios = [...arena, ...event, ...seats, ...ticking, ...handover, ...spectators];
await main(
  scenarios.filter(({ name }) => !name.includes('sigkill')),
  RUN_MS,
  Nodes,
);
