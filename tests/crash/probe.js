import { Client } from '../rooms/client.mjs';
import { SECRET, signToken } from '../rooms/server.mjs';
import { startServer } from '../support/server.js';

export const startProbe = (t) => startServer(t, 'examples/probe', { env: { TICKSHARD_TOKEN_SECRET: SECRET } });

/** A connection that checks every frame, and never reconnects. */
export function connect(t, server, room, player, game = 'probe') {
  const url = `ws://127.0.0.1:${server.port}/rooms/${game}/${room}?v=5&token=${signToken({ p: player })}`;
  const client = new Client(url, player, {});
  t.after(() => client.drop());
  return client;
}

export async function join(...where) {
  const client = connect(...where);
  await client.until('the welcome', () => client.view);
  return client;
}
