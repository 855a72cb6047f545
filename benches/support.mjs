// What the scripts here share: a server that ends with its measurement, and bare players.
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import WebSocket from 'ws';
import { SECRET, signToken } from '../tests/rooms/server.mjs';
import { startServer } from '../tests/support/server.js';

export const range = (length) => Array.from({ length }, (_, i) => i);
export const nowMs = () => performance.timeOrigin + performance.now();

export async function withServer(program, measure) {
  const endings = [];
  const env = { TICKSHARD_TOKEN_SECRET: SECRET };
  const server = await startServer({ after: (ending) => endings.push(ending) }, program, { env });
  try {
    return await measure(server);
  } finally {
    for (const ending of endings) await ending();
  }
}

/** Resolves once the player is welcomed. Frames other than patches are events of the socket, as `frame:ack`. */
export async function join(server, room, onPatch = () => {}) {
  const url = `ws://127.0.0.1:${server.port}/rooms/${room}?v=5&token=${signToken({ p: 'ann' })}`;
  const socket = new WebSocket(url, { perMessageDeflate: false }).on('error', () => {});
  const welcome = JSON.parse((await once(socket, 'message'))[0]);
  const player = { socket, welcome, lastId: 0 };
  socket.on('message', (text) => {
    const frame = `${text}` === 'pong' ? { t: 'pong' } : JSON.parse(text);
    if (frame.t === 'patch') onPatch(frame, player);
    else socket.emit(`frame:${frame.t}`, frame);
  });
  player.request = (t, data) => {
    socket.send(JSON.stringify({ t, id: ++player.lastId, data }));
    return once(socket, 'frame:ack');
  };
  return player;
}

/** Runs `job` for each number below `count`, `width` at a time. */
export async function inParallel(count, width, job) {
  let next = 0;
  await Promise.all(
    range(width).map(async () => {
      while (next < count) await job(next++);
    }),
  );
}

export const rssMb = (pid) => Math.round(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024);

function threadCpuMs(pid, thread) {
  try {
    return readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ')[0] / 1e6;
  } catch (error) {
    // An idle helper thread may end after it was listed.
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return 0;
    throw error;
  }
}

/** The threads' own counts are exact, but end with them. The process's keeps them all, in hundredths of a second. */
export function cpuMs(pid) {
  const exactMs = readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + threadCpuMs(pid, thread), 0);
  const [user, kernel] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 13).map(Number);
  return Math.max(exactMs, (user + kernel) * 10);
}

export function spread(values) {
  const sorted = Float64Array.from(values).sort();
  const at = (share) => sorted[Math.floor(share * (sorted.length - 1))].toFixed(2);
  return `p50 ${at(0.5)}, p99 ${at(0.99)}, most ${at(1)} ms`;
}

/** The lines of one metric, each as its labels and its value. */
export function series(metrics, name) {
  const lines = metrics.matchAll(new RegExp(`^${name}(\\{.*\\})? (\\S+)$`, 'gm'));
  return [...lines].map(([, labels, value]) => ({ labels, value: Number(value) }));
}

export const total = (metrics, name) => series(metrics, name).reduce((sum, { value }) => sum + value, 0);
