// Answers each message with `pong` at once: what a round trip takes with no batching. Forked by latency.mjs.
import { WebSocketServer } from 'ws';

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () => process.send(server.address().port));
server.on('connection', (socket) => socket.on('message', () => socket.send('pong')));
process.on('disconnect', () => process.exit());
