import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { steppingClock } from '../support/preload.js';
import { until } from '../support/until.js';
import { api, ask, play, start } from './support.js';

const SECRET = 'a secret for the webhook';

test("a ranked match's result reaches the webhook and the list across kill -9", async (t) => {
  const [refused, taken] = [[], []];
  let isUp = false;
  const webhook = createServer(async (request, response) => {
    const [wasUp, body] = [isUp, await text(request).catch(() => {})];
    if (body) (wasUp ? taken : refused).push({ headers: request.headers, body });
    response.writeHead(wasUp ? 204 : 500).end();
  });
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  t.after(() => webhook.close().closeAllConnections());
  const url = `http://127.0.0.1:${webhook.address().port}/results`;
  const server = await start(t, 'tickshard', `demos = true\n[webhook]\nurl = "${url}"\nsecret = "${SECRET}"`);

  async function forfeit(room) {
    await play(t, server, `ranked/${room}`, 'ann');
    await (await play(t, server, `ranked/${room}`, 'bob')).leave();
  }
  await forfeit('first');
  await until(async () => (await api(server, 'GET /api/results')).results[0].attempts > 0);
  await forfeit('second');
  await server.restart('SIGKILL');

  const owed = await api(server, 'GET /api/results');
  assert.deepEqual(
    owed.results.map(({ delivered, body }) => [delivered, body.game, body.room, body.result.winner]),
    ['second', 'first'].map((room) => [false, 'ranked', room, 'ann']),
  );
  assert.equal(refused[0].headers['webhook-id'], owed.results[1].id);

  isUp = true;
  await until(async () => (await api(server, 'GET /api/results')).results.every(({ delivered }) => delivered));
  assert.equal(taken.length, 2);
  for (const { headers, body } of taken) {
    const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
    assert.equal(headers['webhook-signature'], `v1,${createHmac('sha256', SECRET).update(signed).digest('base64')}`);
    assert.deepEqual(JSON.parse(body), owed.results.find(({ id }) => id === headers['webhook-id']).body);
  }

  const newest = await api(server, 'GET /api/results?limit=1');
  const oldest = await api(server, `GET /api/results?limit=1&before=${newest.next}`);
  assert.deepEqual([newest.results[0].body.room, oldest.results[0].body.room, oldest.next], ['second', 'first', null]);
});

async function finish(t, server, room) {
  await play(t, server, `ranked/${room}`, 'ann');
  await (await play(t, server, `ranked/${room}`, 'bob')).leave();
}

const listed = async (server) => (await api(server, 'GET /api/results')).results;
const roomsOf = async (server) => `${(await listed(server)).map(({ body }) => body.room)}`;

/** Gives the config of a webhook that answers with the status that `answer` gives for a result's room. */
async function webhookConfig(t, answer) {
  const webhook = createServer(async (request, response) => {
    const body = await text(request).catch(() => {});
    if (body) response.writeHead(await answer(JSON.parse(body).room)).end();
  });
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  t.after(() => webhook.close().closeAllConnections());
  return `[webhook]\nurl = "http://127.0.0.1:${webhook.address().port}/"\nsecret = "${SECRET}"`;
}

test('a deleted result stays deleted, whether its attempt was under way or still to come', async (t) => {
  let release;
  const config = await webhookConfig(t, (room) => (room === 'held' ? new Promise((resolve) => (release = resolve)) : 500));
  const server = await start(t, 'tickshard', `demos = true\n${config}`);
  for (const room of ['refused', 'held', 'kept']) await finish(t, server, room);
  await until(async () => release && (await listed(server))[2].attempts > 0);
  const [{ attempts }, ...doomed] = await listed(server);
  for (const { endedAt, id } of doomed) {
    assert.deepEqual(await api(server, `DELETE /api/results/${endedAt}_${id}`), { deleted: id });
    assert.equal((await ask(server, `DELETE /api/results/${endedAt}_${id}`)).status, 404);
  }
  assert.equal((await ask(server, `DELETE /api/results/${doomed[0].id}`)).status, 400);
  release(500);
  await until(async () => (await listed(server))[0].attempts > attempts + 1);
  assert.doesNotMatch(server.log, /damaged/);
  await server.restart('SIGKILL');
  assert.equal(await roomsOf(server), 'kept');
});

for (const [kind, hasWebhook, left] of [
  ['with a webhook, but not the undelivered', true, 'young,refused'],
  ['without a webhook', false, 'young'],
]) {
  test(`results are deleted at keep_results_days ${kind}`, async (t) => {
    const clock = steppingClock(t);
    const webhook = hasWebhook ? await webhookConfig(t, (room) => (room === 'refused' ? 500 : 204)) : '';
    clock.setOffset(-3 * 86_400);
    const server = await start(t, 'tickshard', `demos = true\nkeep_results_days = 2\n${webhook}`, clock.env);
    for (const room of ['refused', 'old']) await finish(t, server, room);
    if (hasWebhook) await until(async () => (await listed(server)).every(({ attempts }) => attempts > 0));
    clock.setOffset(-1.5 * 86_400);
    await server.restart('SIGTERM');
    await finish(t, server, 'young');
    assert.equal(await roomsOf(server), 'young,old,refused');
    clock.setOffset(0);
    await server.restart('SIGTERM');
    await until(async () => (await roomsOf(server)) === left);
  });
}
