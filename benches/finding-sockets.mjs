// The clients of finding.mjs. They share their CPUs with the server, so they are bare sockets that parse next to nothing.
import { connect } from 'node:net';
import { signToken } from '../tests/rooms/server.mjs';
import { upgradeHeaders } from '../tests/support/http.js';

/** All sockets read into this, which spares Node a stream and a buffer for each. */
const buffer = Buffer.alloc(64 << 10);

/** The bytes of a player's request. */
export function request(method, path, player, headers = { Connection: 'close', 'Content-Length': 0 }) {
  const all = { Host: 'localhost', Authorization: `Bearer ${signToken({ p: player })}`, ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n`);
}

function open({ port }, bytes, onText) {
  const callback = (length) => void onText(buffer.toString('latin1', 0, length));
  const socket = connect({ host: '127.0.0.1', port, onread: { buffer, callback } });
  socket.write(bytes);
  return socket;
}

/** Sends a request on a connection of its own, and resolves to the body of its success. */
export function ask(server, bytes) {
  return new Promise((resolve, reject) => {
    let text = '';
    const socket = open(server, bytes, (more) => (text += more)).on('error', reject);
    socket.on('end', () => {
      socket.destroy();
      const body = text.slice(text.indexOf('\r\n\r\n') + 4);
      if (text.startsWith('HTTP/1.1 20')) resolve(JSON.parse(body));
      else reject(new Error(`${text.slice(0, 12)} ${body}`));
    });
  });
}

/** Queues for `ladder`. `waiting` resolves at the first frame that says so, and `matched` at the match. */
export function enqueue(server, player) {
  let [onWaiting, onMatch] = [];
  const [waiting, matched] = [new Promise((resolve) => (onWaiting = resolve)), new Promise((resolve) => (onMatch = resolve))];
  const socket = open(server, request('GET', '/queues/ladder?ticket=one', player, upgradeHeaders()), (text) => {
    if (text.includes('"waiting"')) onWaiting();
    if (!text.includes('"match"')) return;
    onMatch();
    socket.destroy();
  });
  socket.on('end', () => {
    throw new Error(`the server ended the wait of ${player}`);
  });
  return { socket, waiting, matched };
}
