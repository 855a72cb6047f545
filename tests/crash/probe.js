import { join, resolve } from 'node:path';
import { Client } from '../rooms/client.mjs';
import { Server, signToken } from '../rooms/server.mjs';

export const PROBE = join(resolve(process.env.TICKSHARD_BIN ?? 'target/debug'), 'examples/probe');

/** Runs the probe example until the test `t` ends. */
export async function startProbe(t) {
  const server = new Server(PROBE);
  Object.defineProperty(server, 'port', { get: () => Number(server.address.split(':')[1]) });
  t.after(() => server.dispose());
  return server.start();
}

/** A connection that checks every frame, and never reconnects. */
export function connect(t, server, room, player) {
  const client = new Client(`ws://${server.address}/rooms/probe/${room}?v=5&token=${signToken({ p: player })}`, player, {});
  t.after(() => client.drop());
  return client;
}
