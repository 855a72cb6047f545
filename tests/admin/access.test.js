import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { BACKEND_TOKEN, PROBE, TOKEN, TOKENS, adminUrl, api, ask, bearer, play, run, start } from './support.js';

test('without a token, only this machine is served, and no other site', async (t) => {
  const server = await start(t, PROBE);
  await play(t, server, 'probe/kept', 'ann');
  const strangers = [
    { host: 'rebound.test' },
    { origin: 'http://other.test' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
    { 'x-forwarded-for': '192.0.2.1' },
  ];
  const room = '/api/rooms/probe/kept';
  const ofBackend = [`PUT ${room}`, `POST ${room}/call`, 'GET /api/players/ann', 'PUT /api/bans/ann', 'OPTIONS /api/bans/ann'];
  for (const line of ['GET /metrics', `GET ${room}`, `POST ${room}/kick?player=ann`, `DELETE ${room}`, `OPTIONS ${room}`, ...ofBackend]) {
    for (const headers of strangers) {
      const answer = await ask(server, line, headers);
      assert.equal(answer.status, 403, `${line} ${JSON.stringify(headers)}`);
      assert.equal(answer.headers['access-control-allow-origin'], undefined);
    }
  }
  assert.equal((await ask(server, `GET ${room}/kick?player=ann`)).status, 404);
  assert.equal((await api(server, `GET ${room}`)).seats.length, 1);
  assert.equal((await ask(server, 'POST /api/backup')).status, 401);

  const page = await ask(server, 'GET /', { 'sec-fetch-site': 'cross-site' });
  assert.equal(page.status, 200, 'a link from another site works');
  assert.match(page.headers['content-security-policy'], /default-src 'none'.*frame-ancestors 'none'/);
});

test('with a token, nothing but the page is served without it', async (t) => {
  const server = await start(t, PROBE, `admin_token = "${TOKEN}"`);
  for (const line of ['GET /metrics', 'GET /api/status', 'GET /api/rooms', 'GET /api/results', 'POST /api/backup']) {
    assert.equal((await ask(server, line)).status, 401);
    assert.equal((await ask(server, line, { authorization: `Bearer ${TOKEN}x` })).status, 401);
    assert.equal((await ask(server, line, { authorization: `Bearer ${TOKEN}`, host: 'ops.test' })).status, 200);
  }
  await server.stop('SIGTERM');
  assert.ok(!server.log.includes(TOKEN));
});

test("the backend's token takes no backup, and looks into no room", async (t) => {
  const server = await start(t, PROBE, TOKENS);
  const statusOf = async (line, token) => (await ask(server, line, bearer(token))).status;
  assert.equal(await statusOf('PUT /api/rooms/probe/a', BACKEND_TOKEN), 201);
  assert.equal(await statusOf('PUT /api/rooms/probe/a', TOKEN), 200);
  assert.equal(await statusOf('PUT /api/rooms/probe/a', `${BACKEND_TOKEN}x`), 401);
  for (const line of ['POST /api/backup', 'GET /api/rooms/probe/a', 'DELETE /api/rooms/probe/a']) {
    assert.equal(await statusOf(line, BACKEND_TOKEN), 401, line);
  }
  await server.stop('SIGTERM');
  assert.ok(!server.log.includes(BACKEND_TOKEN));
});

test('start-up says what to do about the admin address', async (t) => {
  const server = await start(t, PROBE);
  const serve = (address) => run(server, '--listen', '127.0.0.1:0', '--data-dir', 'other', '--admin-listen', address);
  const taken = await serve(new URL(await adminUrl(server)).host);
  assert.equal(taken.code, 1);
  assert.match(taken.output, /--admin-listen: .* is already in use\. Stop the program/);
  // No machine has this address, so nothing could be opened even if the check failed.
  const exposed = await serve('192.0.2.1:3537');
  assert.equal(exposed.code, 1);
  assert.match(exposed.output, /Set admin_token/);
});

test('bad requests are refused with their cause', async (t) => {
  const server = await start(t, PROBE);
  for (const [line, status, why] of [
    ['GET /api/rooms?offset=-1', 400, /^offset: /],
    ['GET /api/results?limit=many', 400, /^limit: /],
    ['GET /api/results?before=x', 400, /^before: /],
    ['POST /api/rooms/probe/a/kick', 400, /player=ID/],
    ['POST /api/rooms/probe/a/kick?player=ann', 404, /no such player/],
    ['GET /api/rooms/probe/a', 404, /no such room/],
    ['DELETE /api/rooms/probe/a', 404, /no such room/],
    ['GET /api/rooms/probe/%00', 404, /no such room/],
    ['GET /api/relay-rooms/a', 404, /no such room/],
    ['GET /..%2fmod.rs', 404, /no such page/],
  ]) {
    const answer = await ask(server, line);
    assert.equal(answer.status, status, line);
    assert.match(answer.body.error, why);
  }
  assert.equal((await api(server, `GET /api/rooms?offset=${2n ** 64n - 1n}&limit=${2n ** 64n - 1n}`)).total, 0);
  assert.equal((await ask(server, 'GET /metrics', { padding: 'x'.repeat(40_000) })).status, 431);
});

test('idle connections are limited, and timed out', async (t) => {
  const server = await start(t, PROBE);
  const { port } = new URL(await adminUrl(server));
  const maxFiles = readFileSync(`/proc/${server.pid}/limits`, 'utf8').match(/open files +(\d+)/)[1];
  const allowed = Math.min(1024, Math.max(48, Math.floor(maxFiles / 16)));
  const sockets = Array.from({ length: allowed + 12 }, () => connect(port, '127.0.0.1'));
  const heard = await Promise.all(sockets.map(text));
  assert.equal(heard.filter((answer) => answer.includes('too many connections')).length, 12);
  await until(async () => (await ask(server, 'GET /metrics')).status === 200);
});
