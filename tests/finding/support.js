// Players of the stock games, who find their rooms over real sockets.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import WebSocket from 'ws';
import { ServerClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../rooms/server.mjs';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { PATIENCE_MS, until } from '../support/until.js';

export const TABLES = 'games/tic-tac-toe';
export const range = (length) => Array.from({ length }, (_, i) => i);
export const outcome = ({ status, body }) => `${status} ${body.error ?? ''}`.trim();

/** A site has a `url` that outlasts its processes, and can `crash()` and `deploy()`. This one is a single server. */
export async function startSite(t, options) {
  const server = await startServer(t, 'tickshard', { env: { TICKSHARD_TOKEN_SECRET: SECRET }, ...options });
  const { url } = await startProxy(t, server);
  return { url, server, crash: () => server.restart('SIGKILL'), deploy: () => server.restart('SIGTERM') };
}

/** `claims` go in the player's token, and `via` has options of Node's own for each connection. */
export function player(t, { url }, id, { claims, via } = {}) {
  const token = signToken({ p: id, ...claims });
  const client = new ServerClient(url, { token, WebSocket });
  const stop = new AbortController();
  t.after(() => stop.abort());

  const self = {
    id,
    client,

    /** One request to /api/, which is not tried again. A body that is a string is sent as it is. */
    async ask(method, path, body) {
      const headers = { authorization: `Bearer ${token}`, ...via?.headers };
      const asking = request(`${url}api/${path}`, { ...via, method, headers, agent: false });
      const [response] = await once(asking.end(typeof body === 'string' ? body : JSON.stringify(body)), 'response');
      return { status: response.statusCode, body: await json(response) };
    },

    /** The body of an answer that must be a success. */
    async get(...question) {
      const { status, body } = await self.ask(...question);
      assert.ok(status < 300, `${question.slice(0, 2).join(' ')}: ${status} ${JSON.stringify(body)}`);
      return body;
    },

    /** A bare WebSocket. `end` is its close, or the status of a refused upgrade. */
    open(path) {
      const address = new URL(path, url.replace('http', 'ws'));
      address.searchParams.set('token', token);
      const socket = new WebSocket(address, via);
      const visit = { socket, frames: [], end: undefined, ended: () => until(() => visit.end) };
      socket.on('message', (text) => visit.frames.push(`${text}` === 'pong' ? 'pong' : JSON.parse(text)));
      socket.on('error', ({ message }) => (visit.end ??= message.replace('Unexpected server response: ', '')));
      socket.on('close', (code, reason) => (visit.end ??= `${code} ${reason}`));
      t.after(() => socket.terminate());
      return visit;
    },

    /** One attempt to join by a room's address. Gives `welcome`, or how it was refused. */
    visit(room) {
      const visit = self.open(`rooms/${room}?v=5&patches=json`);
      return until(() => visit.frames[0]?.t ?? visit.end);
    },

    /** Waits in `ranked` with the real client, and gives the room that it has joined. */
    async queue(settings) {
      const room = await client.queue('ranked', { signal: stop.signal, timeoutMs: PATIENCE_MS, ...settings });
      t.after(() => room.close());
      return room;
    },
  };
  return self;
}

export const players = (t, site, ids, options) => ids.map((id) => player(t, site, id, options));
