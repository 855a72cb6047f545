// What the script that writes a store and the tests that open one both need.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { api, succeed } from '../admin/support.js';
import { writeConfig } from '../cluster/cluster.js';
import { Context, GAME } from '../relay/harness.mjs';
import { Client } from '../rooms/client.mjs';
import { signToken } from '../rooms/server.mjs';
import { startServer } from '../support/server.js';

export const RELEASES = ['b537366'];
/** How far each handover has come. Its player has this id, and moves from `probe/<id>-from` to `probe/<id>-to`. */
export const HANDOVERS = ['sent', 'sent-from-deleted', 'received', 'arrived', 'redirected'];
export const LOBBY_PASSWORD = 'sesame';
export const STARTS_ARENA = `[relay]\nopen = true\n[relay.games.${GAME.relay}]\nstarts = "arena"`;
/** In the year 2286, which is later than any test sets a server's clock. */
const TOKEN_EXPIRY_S = 1e10;

export const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

/** What the writer of `<name>.*` noted down: when it ended, and the ids and tokens that the server made up. */
export const notesOf = (name) => JSON.parse(readFileSync(pathOf(`${name}.json`), 'utf8'));

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'tickshard-stores-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Without this, a server that ignored `clockAt` would pass until the stores had aged. */
export async function checkClock(server, env) {
  const { startedAt } = await api(server, 'GET /api/status');
  assert.ok(Math.abs(Date.now() + env.CLOCK_SHIFT_S * 1000 - startedAt) < 120_000, 'the clock was not moved');
}

/** The arguments for a server with the demo games, this webhook, and `toml` at the end of its config. */
export const configure = (t, webhook, toml = '') =>
  writeConfig(t, `[webhook]\nurl = "${webhook.url}"\nsecret = "a secret for the webhook"\n${toml}`);

/** A webhook that takes the results that `takes` approves of, and lists them in `taken`. */
export async function startWebhook(t, takes = () => true) {
  const taken = [];
  const listener = createServer(async (request, response) => {
    const body = await text(request).then(JSON.parse, () => undefined);
    const isTaken = body && takes(body);
    if (isTaken) taken.push(body);
    response.writeHead(isTaken ? 204 : 500).end();
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  t.after(() => listener.close().closeAllConnections());
  return { url: `http://127.0.0.1:${listener.address().port}/`, taken };
}

/** Starts a server on a `.tar.gz` of a data directory, or on a `.backup`. */
export async function startOn(t, file, program, options) {
  const server = await startServer(t, program, options);
  await server.stop('SIGKILL');
  rmSync(join(server.directory, 'data'), { recursive: true });
  if (file.endsWith('.backup')) await succeed(server, 'restore', file);
  else execFileSync('tar', ['-xzf', file, '--no-same-owner', '-C', server.directory]);
  await server.start();
  return server;
}

/** A connection to `room`, which is `game/id`. The player's id is also the name of their client. */
export function connect(t, server, room, player, token = signToken({ p: player, n: `Dear ${player}`, e: TOKEN_EXPIRY_S })) {
  const client = new Client(`ws://127.0.0.1:${server.port}/rooms/${room}?v=5&client=${player}&token=${token}`, player, {});
  t.after(() => client.drop());
  return client;
}

export async function enter(...where) {
  const client = connect(...where);
  await client.frame('welcome', 0);
  return client;
}

export function relayClients(t, server) {
  const context = new Context(`ws://127.0.0.1:${server.port}`);
  t.after(() => context.clients.forEach((client) => client.drop()));
  return context;
}
