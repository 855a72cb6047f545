import WebSocket from 'ws';
import { RoomClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../../tests/rooms/server.mjs';
import { startProxy } from '../../tests/support/proxy.js';
import { startServer } from '../../tests/support/server.js';
import { startPuppet } from './engines.js';

export const tokenOf = (p, claims) => signToken({ p, ...claims });

/** A real server behind an address that outlasts its restarts, and an engine's client that has joined nothing yet. */
export async function startGame(t, engine, program, { roundTripMs } = {}) {
  const server = await startServer(t, program, { env: { TICKSHARD_TOKEN_SECRET: SECRET } });
  const proxy = await startProxy(t, server, { roundTripMs });
  const puppet = await startPuppet(t, engine);
  return {
    server,
    proxy,
    puppet,
    join: (path, options = { token: tokenOf('ann') }) => puppet.do('join', `${proxy.url}rooms/${path}`, options),
    /** Resolves to a JavaScript client in the room. */
    bob(path) {
      const room = new RoomClient(`${proxy.url}rooms/${path}`, { token: tokenOf('bob'), WebSocket });
      t.after(() => room.close());
      return room.opened();
    },
  };
}
