import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TABLES, outcome, player, players, range, startSite } from './support.js';

/** Options that take so many bytes as JSON, and ones that are nested so deep. */
const sized = (bytes) => ({ a: 'x'.repeat(bytes - '{"a":""}'.length) });
const nested = (depth) => range(depth).reduce((inner) => ({ a: inner }), 1);
const filters = (count) => range(count).map((i) => `options.a${i}=1`).join('&');

const ROUTES = [
  ['POST', `${TABLES}/quick-join`],
  ['POST', `${TABLES}/rooms`],
  ['POST', `${TABLES}/join-code`, { code: 'ABCDEF' }],
  ['GET', `${TABLES}/rooms`],
  ['POST', 'parties'],
  ['POST', 'parties/join', { code: 'ABCDEF' }],
  ['GET', 'parties/mine'],
  ['DELETE', 'parties/mine'],
  ['GET', 'players/me'],
  ['PUT', 'players/me/name', { name: 'Ann' }],
  ['GET', 'leaderboards/rating'],
];

test('bad input', async (t) => {
  const { server } = await startSite(t);
  let count = 0;
  /** Each case is an outcome and a request, which a new player makes. A refusal must say why. */
  async function expect(cases) {
    for (const [expected, ...question] of cases) {
      const answer = await player(t, server, `p${count++}`).ask(...question);
      assert.equal(outcome(answer), expected, `${JSON.stringify(question).slice(0, 200)}: ${answer.body.message}`);
      assert.ok(answer.status < 300 || answer.body.message);
    }
  }

  await t.test('options', async () => {
    const bad = [sized(2049), nested(17), [], 'text', 1, { a: 1, '$serde_json::private::RawValue': '1' }];
    for (const [way, success] of [['quick-join', '200'], ['rooms', '201']]) {
      const path = `${TABLES}/${way}`;
      await expect([
        ...[sized(2048), nested(16), null].map((options) => [success, 'POST', path, { options }]),
        ...bad.map((options) => ['400 invalid_options', 'POST', path, { options }]),
        ...['{', '{"option":{}}', '{"private":1}', `{"options":${'['.repeat(30_000)}`].map((body) => ['400 invalid_request', 'POST', path, body]),
      ]);
    }
    const ann = player(t, server, 'ann');
    const queries = [...bad.map((options) => JSON.stringify(options)), '{'].map((options) => ({ options }));
    for (const query of [...queries, { region: 'x'.repeat(65) }, { ticket: 'a b' }]) {
      assert.equal(await ann.open(`queues/ranked?${new URLSearchParams(query)}`).ended(), '400');
    }
  });

  await t.test('filters and pages', () => {
    const list = (expected) => (query) => [expected, 'GET', `${TABLES}/rooms?${query}`];
    const board = (expected) => (query) => [expected, 'GET', `leaderboards/rating?${query}`];
    return expect([
      ...[filters(8), `info.a=${'x'.repeat(250)}`, 'limit=100', 'after=18446744073709551615', 'info.%ff=%00'].map(list('200')),
      ...[filters(9), `info.a=${'x'.repeat(251)}`, 'colour=red', 'open=yes'].map(list('400 invalid_filter')),
      ...['limit=0', 'limit=101', 'limit=1.5', 'after=-1', 'after=x'].map(list('400 invalid_request')),
      ...['limit=100', 'offset=18446744073709551615'].map(board('200')),
      ...['limit=101', 'offset=-1'].map(board('400 invalid_request')),
    ]);
  });

  await t.test('codes', () =>
    expect(
      [`${TABLES}/join-code`, 'parties/join'].flatMap((path) => [
        ...['x'.repeat(64), '---', '\u0000', '\ufdfa'.repeat(21)].map((code) => ['404 no_such_code', 'POST', path, { code }]),
        ...['x'.repeat(65), '', 123456, undefined].map((code) => ['400 invalid_request', 'POST', path, { code }]),
      ]),
    ),
  );

  await t.test('a player writes only their name, and reads only their own profile', async () => {
    const put = (expected) => (name) => [expected, 'PUT', 'players/me/name', { name }];
    await expect([
      ...['é'.repeat(64), '<b>"Ann"</b>'].map(put('200')),
      ...['x'.repeat(65), '', '   ', 'a\nb', 'a\u0000b', undefined].map(put('400 invalid_name')),
      ['400 invalid_request', 'PUT', 'players/me/name', { name: 'Ann', stats: { rating: 9000 } }],
      ['404 bad_address', 'PUT', 'players/me', { stats: { rating: 9000 } }],
      ['404 bad_address', 'GET', 'players/ann'],
    ]);
    const [ann, bob] = players(t, server, ['ann', 'bob']);
    await ann.client.setName(' Ann ');
    assert.deepEqual([(await ann.client.profile()).name, (await bob.client.profile()).name], ['Ann', null]);
  });

  await t.test('what no game offers', async () => {
    await expect([
      ['404 not_enabled', 'POST', 'games/arena/quick-join'],
      ['404 no_such_game', 'POST', 'games/chess/quick-join'],
      ['404 not_enabled', 'GET', 'leaderboards/rating_uncertainty'],
    ]);
    assert.equal(await player(t, server, 'ann').open('queues/chess').ended(), '404');
  });

  await t.test('a token for one room or queue opens nothing else', async () => {
    for (const scope of ['table', 'tic-tac-toe', 'tic-tac-toe/table', 'ranked/ranked', 'ranked']) {
      const ann = player(t, server, 'ann', { claims: { s: scope } });
      for (const route of ROUTES) assert.equal(outcome(await ann.ask(...route)), '401 token_for_another_room', `${route}`);
      assert.equal(await ann.open(`api/${TABLES}/rooms`).ended(), '401');
      if (scope !== 'ranked') assert.equal(await ann.open('queues/ranked').ended(), '401');
    }
    for (const [method, path, body] of ROUTES) {
      assert.equal((await fetch(`${server.url}api/${path}`, { method, body: JSON.stringify(body) })).status, 401);
    }
  });

  assert.equal(server.crash, undefined);
  assert.doesNotMatch(server.log, /panicked/);
});
