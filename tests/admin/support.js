import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import WebSocket from 'ws';
import { RelayClient, RoomClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../rooms/server.mjs';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

export const PROBE = 'examples/probe';
export const SKIRMISH = 'examples/skirmish';
export const TOKEN = 'an-admin-token-for-tests';
export const BACKEND_TOKEN = 'a-backend-token-for-tests';
export const TOKENS = `admin_token = "${TOKEN}"\nbackend_token = "${BACKEND_TOKEN}"`;

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const asPlayer = (id) => bearer(signToken({ p: id }));

/** A server with `config` as its config file, if there is any, and `env` added to its environment. */
export const start = (t, program, config, env) =>
  startServer(t, program, { env: { TICKSHARD_TOKEN_SECRET: SECRET, ...env }, config });

/** As an operator learns it: from the log. */
export const adminUrl = (server) => until(() => server.log.match(/dashboard and metrics: (http:\S+\/)/)?.[1]);

export const ask = async (server, line, headers, content) => askAt(await adminUrl(server), line, headers, content);

/** Unlike `fetch`, this sends only the headers that it is given. `content` goes as JSON, unless it is a `Buffer`. */
export async function askAt(base, line, headers = {}, content) {
  const [method, path] = line.split(' ');
  const sent = request(new URL(path, base), { method, headers }).end(Buffer.isBuffer(content) ? content : JSON.stringify(content));
  const [response, socket] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
  if (socket) return socket.destroy() && { status: response.statusCode, headers: response.headers };
  const body = await text(response);
  const isJson = response.headers['content-type'] === 'application/json';
  return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(body) : body };
}

export async function api(server, line, content) {
  const { status, body } = await ask(server, line, {}, content);
  assert.equal(status, 200, `${line}: ${body.error}`);
  return body;
}

/** Gives a function that sums the samples of a metric that have all the given labels. */
export async function scrape(server) {
  const samples = [...(await api(server, 'GET /metrics')).matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)];
  return (name, ...labels) =>
    samples
      .filter((sample) => sample[1] === name && labels.every((label) => sample[2].includes(label)))
      .reduce((sum, sample) => sum + Number(sample[3]), 0);
}

/** Its `ending` is the close, once there is one. */
export function connect(t, server, room, player, { name, ...options } = {}) {
  const token = signToken({ p: player, n: name });
  const client = new RoomClient(`${server.url}rooms/${room}`, { token, WebSocket, reconnect: false, ...options });
  client.on('status', (_, cause) => (client.ending ??= cause && `${cause.code} ${cause.reason}`));
  t.after(() => client.close());
  return client;
}

export async function play(...where) {
  const client = connect(...where);
  await until(() => client.state ?? client.ending);
  assert.equal(client.ending, undefined);
  return client;
}

/** Waits in the stock queue. It keeps the `frames` that it gets, and its `ending` is the close, once there is one. */
export function enqueue(t, server, player) {
  const socket = new WebSocket(`${server.url}queues/ranked?ticket=search&token=${signToken({ p: player })}`);
  const waiter = { frames: [] };
  socket.on('message', (frame) => waiter.frames.push(JSON.parse(frame)));
  socket.on('close', (code, reason) => (waiter.ending = `${code} ${reason}`)).on('error', () => {});
  t.after(() => socket.terminate());
  return waiter;
}

/** Plays a round of `examples/range` as `ann`, and gives the id of its replay once that can be read. */
export async function recordReplay(t, server, headers) {
  const ann = await play(t, server, 'range/a', 'ann');
  await ann.send({ type: 'endRound' });
  const id = await until(() => ann.state.replay);
  await until(async () => (await ask(server, `GET /api/replays/${id}`, headers)).status === 200);
  return id;
}

export function relayClient(t, server, game = 'party') {
  const client = new RelayClient(`${server.url}v3/ws`, { game, WebSocket });
  client.on('error', () => {});
  client.on('status', (_, cause) => (client.ending ??= cause && `${cause.code} ${cause.reason}`));
  t.after(() => client.close());
  return client;
}

/** Runs the server's binary in its directory, where `data` is the default data directory. */
export const run = (server, ...args) =>
  new Promise((resolve) =>
    execFile(server.binary, args, { cwd: server.directory }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    ),
  );

export async function succeed(...command) {
  const { code, output } = await run(...command);
  assert.equal(code, 0, output);
  return output;
}

/** Stops the server, and starts it on nothing but the backup. */
export async function startFrom(server, file) {
  await server.stop('SIGKILL');
  rmSync(join(server.directory, 'data'), { recursive: true });
  await succeed(server, 'restore', file);
  await server.start();
}

const u64 = (number) => Buffer.from(number.toString(16).padStart(16, '0'), 'hex');

/** Restarts the server with the records that `edit` gives, by way of a backup as docs/storage.md describes it. */
export async function editStore(server, edit) {
  await succeed(server, 'backup', 'edited');
  const file = join(server.directory, 'edited');
  const bytes = readFileSync(file);
  const bodies = [];
  for (let at = 16; at < bytes.length - 32; at += 13 + bodies.at(-1).length) {
    bodies.push(bytes.subarray(at + 13, at + 13 + Number(bytes.readBigUInt64BE(at + 5))));
  }
  const records = bodies.slice(1, -1).map((body) => {
    const end = 8 + Number(body.readBigUInt64BE());
    return { key: body.subarray(8, end), wake: body.subarray(end, end + 9), value: body.subarray(end + 9) };
  });
  const frame = (kind, ...parts) => {
    const head = Buffer.concat([Buffer.from(kind), u64(Buffer.concat(parts).length)]);
    return Buffer.concat([u64(crc32(head)).subarray(4), head, ...parts]);
  };
  const edited = edit(records).map(({ key, wake, value }) => frame('R', u64(key.length), key, wake, value));
  const content = Buffer.concat([bytes.subarray(0, 16), frame('S', bodies[0]), ...edited, frame('E')]);
  writeFileSync(file, Buffer.concat([content, createHash('sha256').update(content).digest()]));
  await startFrom(server, 'edited');
}

/** Records that are good for listing only: their slots are made up. */
export const sleepers = (count, game) =>
  Array.from({ length: count }, (_, index) => ({
    key: Buffer.from([1, index % 16, index % 251, ...Buffer.from(`${game}/old-${String(index).padStart(6, '0')}`)]),
    wake: Buffer.alloc(9),
    value: Buffer.alloc(300, index),
  }));
