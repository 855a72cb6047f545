import assert from 'node:assert/strict';
import { test } from 'node:test';
import { guest } from '../src/index.js';

const url = new URL('wss://game.test/play/rooms/arena/lobby?region=eu');
const pass = (token, renewAt = Date.now() + 60_000) => Response.json({ id: 'guest-1', token, renewAt });

/** Answers requests from a script, and lists them. */
function serve(t, ...answers) {
  const requests = [];
  t.mock.method(globalThis, 'fetch', async (address, { body }) => {
    requests.push([address, body]);
    return answers.shift() ?? Promise.reject(new TypeError('fetch failed'));
  });
  return requests;
}

test('one request serves every room, and a due token is renewed', async (t) => {
  const requests = serve(t, pass('a', 0), pass('b'));
  const source = guest();
  const ask = () => source('lobby', { url, failures: 0 });
  assert.deepEqual([await Promise.all([ask(), ask()]), await ask(), await ask()], [['a', 'a'], 'b', 'b']);
  const endpoint = 'https://game.test/play/api/accounts/guest';
  assert.deepEqual(requests, [
    [endpoint, undefined],
    [endpoint, '{"token":"a"}'],
  ]);
});

test('only a server that refuses the token ends the identity', async (t) => {
  serve(t, pass('a'), undefined, new Response('', { status: 429 }), new Response('', { status: 400 }), pass('new'));
  const source = guest();
  const tokens = [];
  for (const failures of [0, 1, 2, 3]) tokens.push(await source('lobby', { url, failures }));
  assert.deepEqual(tokens, ['a', 'a', 'a', 'new']);
});

test('a server without guests is named', async (t) => {
  serve(t, new Response('', { status: 404 }));
  await assert.rejects(guest('https://id.test/guest')('lobby', { url, failures: 0 }), /id\.test\/guest .*404/);
});
