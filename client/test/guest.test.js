import assert from 'node:assert/strict';
import { test } from 'node:test';
import { guest } from '../src/index.js';
import { fakeWorld } from './fakes.js';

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
  const refusal = (status, error) => Response.json({ error }, { status });
  const others = [undefined, refusal(429), new Response('', { status: 400 }), refusal(400, 'Bad'), refusal(401, 'No')];
  serve(t, pass('a'), ...others, refusal(400, 'invalid_token'), pass('new'));
  const source = guest();
  const tokens = [];
  for (const failures of [0, 1, 2, 3, 4, 5, 6]) tokens.push(await source('lobby', { url, failures }));
  assert.deepEqual(tokens, ['a', 'a', 'a', 'a', 'a', 'a', 'new']);
});

test('a server without guests is named', async (t) => {
  serve(t, new Response('', { status: 404 }));
  await assert.rejects(guest('https://id.test/guest')('lobby', { url, failures: 0 }), /id\.test\/guest .*404/);
});

/** An asynchronous storage, and a server that numbers its guests. `visit` is a new start of the game. */
function visits(t) {
  const { http, clock } = fakeWorld(t);
  let guests = 0;
  http.answer = (_, { body }) => {
    const id = body ? JSON.parse(body).token.split(' ')[0] : `guest-${++guests}`;
    return [200, { id, token: `${id} ${http.requests.length}`, renewAt: Number.MAX_SAFE_INTEGER }];
  };
  const items = new Map();
  const visit = (methods) => {
    const storage = { getItem: async (key) => items.get(key), setItem: async (...entry) => items.set(...entry) };
    const source = guest({ storage: Object.assign(storage, methods) });
    return () => source('lobby', { url, failures: 0 });
  };
  return { clock, items, visit };
}

test("a game's own storage keeps the guest, whose token is renewed daily whatever the device's date", async (t) => {
  const { clock, visit } = visits(t);
  const tokens = [];
  for (const hours of [0, 23, 24, -24 * 400]) {
    clock.setSystemTime(hours * 3_600_000);
    tokens.push(await visit()());
  }
  assert.deepEqual(tokens, ['guest-1 1', 'guest-1 1', 'guest-1 2', 'guest-1 3']);
});

test('a storage that fails to read keeps its guest; one that is damaged or full stops nobody', async (t) => {
  const { items, visit } = visits(t);
  await visit()();
  let failing = true;
  const ask = visit({ getItem: async (key) => (failing ? assert.fail('locked') : items.get(key)) });
  await assert.rejects(ask(), /locked/);
  failing = false;
  assert.equal(await ask(), 'guest-1 1');

  const broken = visit({ getItem: () => '{"id', setItem: () => assert.fail('full') });
  assert.deepEqual([await broken(), await broken()], ['guest-2 2', 'guest-2 2']);
});
