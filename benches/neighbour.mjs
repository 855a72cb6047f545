// A worker of journal.mjs: one player who walks about alone, and reports by how much a patch came late at worst.
import { parentPort, workerData } from 'node:worker_threads';
import { scope } from '../tests/support/scope.js';
import { seat } from './player.mjs';

const TICK_MS = 50;

const player = await seat(scope(), workerData, 'arena/neighbour', 'ann');
await player.send({ type: 'move', x: 2000, y: 2000 });
// An arena sends a patch only while something moves, so the dot turns back long before it arrives.
let turns = 0;
setInterval(() => player.send(++turns % 2 ? { type: 'move', x: 0, y: 0 } : { type: 'move', x: 2000, y: 2000 }), 1000);

let [lastMs, lateMs] = [performance.now(), 0];
const note = () => (lateMs = Math.max(lateMs, performance.now() - lastMs - TICK_MS));
player.socket.on('message', (_, isBinary) => {
  if (!isBinary) return;
  note();
  lastMs = performance.now();
});
parentPort.on('message', () => parentPort.postMessage(note()));
parentPort.postMessage('walking');
