// A player that costs the load little: it asks for binary patches, and reads only welcomes and acks.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { signToken } from '../tests/rooms/server.mjs';

const TRY_AGAIN_LATER = 1013;
const isA = (type, frame) => frame.subarray(0, 32).includes(`"t":"${type}"`);

/** Resolves once the player is welcomed. The connection ends with `t`. A refused command ends the run. */
export async function seat(t, { port }, room, id) {
  const url = `ws://127.0.0.1:${port}/rooms/${room}?v=5&patches=b2&token=${signToken({ p: id })}`;
  const socket = new WebSocket(url, { perMessageDeflate: false }).on('error', () => {});
  t.after(() => socket.terminate());
  const waiting = new Map();
  const closeCode = await new Promise((resolve) => {
    socket.on('close', resolve).on('message', (frame, isBinary) => {
      if (isBinary) return;
      if (isA('ack', frame)) waiting.get(JSON.parse(frame).id)?.();
      else if (isA('welcome', frame)) resolve(null);
      else if (isA('reject', frame)) throw new Error(`${room} answered ${frame}`);
    });
  });
  if (closeCode === TRY_AGAIN_LATER) return sleep(250).then(() => seat(t, { port }, room, id));
  if (closeCode) throw new Error(`${room} closed with ${closeCode}`);
  return {
    socket,

    /** Resolves on the ack. */
    send(data) {
      const id = waiting.size + 1;
      socket.send(JSON.stringify({ t: 'cmd', id, data }));
      return new Promise((resolve) => waiting.set(id, resolve));
    },

    leave() {
      socket.send(JSON.stringify({ t: 'leave', id: waiting.size + 1 }));
      return once(socket, 'close');
    },
  };
}

/** The players take turns to send `perSecond` commands in all, until `t` ends. `ackMs` gathers how long each took. */
export function pace(t, players, perSecond, command) {
  const [commands, startMs] = [{ ackMs: [] }, performance.now()];
  let sent = 0;
  const timer = setInterval(() => {
    while (sent < ((performance.now() - startMs) * perSecond) / 1000) {
      const sentMs = performance.now();
      players[sent++ % players.length].send(command()).then(() => commands.ackMs.push(performance.now() - sentMs));
    }
  }, 1);
  t.after(() => clearInterval(timer));
  return commands;
}
