import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { api, play, start } from './support.js';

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
