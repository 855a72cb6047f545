// The OpenAPI documents have the routes that the code has, and the server gives every status and body that they name.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { signToken } from '../rooms/server.mjs';
import { upgradeHeaders } from '../support/http.js';
import { until } from '../support/until.js';
import { Contract, read, routesIn } from './openapi.js';
import * as support from './support.js';

const { BACKEND_TOKEN, PROBE, SKIRMISH, TOKEN, TOKENS, adminUrl, api, ask, asPlayer, bearer, play, recordReplay, start } = support;
const CANYON = { options: { map: 'canyon' } };
const MOON = { options: { map: 'moon' } };

/** A request for the route, with these values for its parameters. */
const fill = (route, values) => route.replaceAll(/\{(\w+)\}/g, (_, name) => values[name] ?? 'x');

test("the admin address's document has exactly the routes of the code", () => {
  const routes = routesIn('src/admin/routes.rs', 'src/admin/backend/mod.rs').filter((route) => route !== 'GET /');
  assert.deepEqual(routes.sort(), new Contract('docs/openapi-admin.yaml').routes);
});

test("the players' document has exactly the routes of the code", () => {
  const ofGames = [...read('src/front/api.rs').matchAll(/\("([A-Z]+)", "([\w-]+)"\)/g)];
  const ofApi = routesIn('src/front/api.rs').filter((route) => route !== 'GET /api/games/{}/{}');
  const outside = read('src/front/routes.rs').match(/fn route\(.*?\n {4}\}/s)[0].match(/(?<=")\/[\w/-]+(?=")/g);
  const asDocumented = (path) => path.replace(/^\/v2(?=\/health|\/readyz)/, '').replace(/^\/v\d/, '/{}').replace(/\/$/, '/{}/{}');
  const routes = new Set([
    ...ofApi,
    ...ofGames.map(([, method, what]) => `${method} /api/games/{}/${what}`),
    ...outside.map((path) => `GET ${asDocumented(path)}`),
    `POST ${read('src/front/guests.rs').match(/PATH: &str = "(.*)"/)[1]}`,
  ]);
  assert.deepEqual([...routes].sort(), new Contract('docs/openapi-players.yaml').routes);
});

test('the admin address answers as documented', async (t) => {
  const contract = new Contract('docs/openapi-admin.yaml');
  const [stock, skirmish, range] = await Promise.all([
    start(t, 'tickshard', `${TOKENS}\ndemos = true\n[relay]\nopen = true`),
    start(t, SKIRMISH, TOKENS),
    start(t, 'examples/range', TOKENS),
  ]);
  const on = (server, token) => async (status, line, content, headers) =>
    contract.expect(status, await adminUrl(server), line, { ...bearer(token), ...headers }, content);
  const [operator, backend, replays] = [on(stock, TOKEN), on(skirmish, BACKEND_TOKEN), on(range, BACKEND_TOKEN)];

  for (const { route, security, requestBody, responses } of contract.operations) {
    const [line, isForBackend] = [fill(route, {}), security.some((one) => one.backendToken)];
    await on(stock, isForBackend ? 'wrong' : BACKEND_TOKEN)(401, line);
    await operator(403, line, undefined, { origin: 'http://other.test' });
    if (requestBody) await backend(413, line, 'x'.repeat(65_536));
    if (route.includes('{player}')) await backend(400, fill(route, { player: '%20' }));
    else if (responses[404]) await (isForBackend ? backend : operator)(404, `${line}?player=x`.replace('results/x', `results/1_${crypto.randomUUID()}`));
  }

  const room = '/api/rooms/skirmish/a';
  await backend(400, `PUT ${room}`, { options: 1 });
  await backend(422, `PUT ${room}`, MOON);
  for (const status of [201, 200]) await backend(status, `PUT ${room}`, { ...CANYON, seats: [{ id: 'ann', data: { team: 0 } }] });
  await backend(409, `PUT ${room}`, CANYON);
  const [finish, key] = [{ type: 'finish', winner: 'ann' }, { 'idempotency-key': 'one' }];
  await backend(400, `POST ${room}/call`);
  await backend(500, `POST ${room}/call`, { ...finish, trophy: 'x'.repeat(20_000) });
  await backend(200, `POST ${room}/call`, finish, key);
  await backend(409, `POST ${room}/call`, {}, key);
  await backend(422, `POST ${room}/call`, finish);

  await backend(200, 'PATCH /api/players/bob', { name: 'Bob', set: { level: 1 }, add: { wins: 1 }, data: { hat: 'fez' } });
  await until(async () => (await backend(200, 'GET /api/leaderboards/wins?player=bob')).you);
  await backend(400, 'GET /api/leaderboards/wins?offset=-1');
  await backend(200, 'POST /api/players/bob/move', { to: 'cat' });
  await backend(409, 'POST /api/players/bob/move', { to: 'dan' });
  await backend(409, 'PATCH /api/players/bob', {});
  await backend(200, 'GET /api/players/bob');
  await backend(200, 'DELETE /api/players/cat');
  await backend(200, 'PUT /api/bans/eve', { until: Date.now() + 3_600_000 });
  for (const line of ['GET /api/bans', 'GET /api/bans/eve', 'DELETE /api/bans/eve']) await backend(200, line);
  await backend(404, 'GET /api/bans/eve');
  await backend(400, 'GET /api/bans?limit=x');
  const replay = await recordReplay(t, range, bearer(TOKEN));
  for (const path of [replay, `${replay}/0`]) await replays(200, `GET /api/replays/${path}`);

  await play(t, stock, 'arena/a', 'ann');
  await play(t, stock, 'ranked/a', 'ann');
  await (await play(t, stock, 'ranked/a', 'bob')).leave();
  const lobby = await support.relayClient(t, stock).join({ name: 'Ann' });
  const result = await until(async () => (await operator(200, 'GET /api/results')).results[0]);
  for (const line of ['GET /metrics', 'GET /api/status', 'GET /api/rooms', 'GET /api/rooms/arena/a/view?player=ann', 'POST /api/backup']) {
    await operator(200, line);
  }
  await on(skirmish, TOKEN)(200, 'GET /api/status');
  for (const [path, player] of [['rooms/arena/a', 'ann'], [`relay-rooms/${lobby.id}`, lobby.you]]) {
    await operator(400, `POST /api/${path}/kick`);
    for (const line of [`GET /api/${path}`, `POST /api/${path}/kick?player=${player}`, `DELETE /api/${path}`]) await operator(200, line);
  }
  for (const line of ['GET /api/rooms?limit=x', 'GET /api/results?limit=x', 'DELETE /api/results/x']) await operator(400, line);
  await operator(200, `DELETE /api/results/${result.endedAt}_${result.id}`);

  // These take a cluster, a server in trouble, 50,000 bans or a slow backup.
  const isOutOfReach = (one) => /(421|503)$|^PUT .*bans.* 409|backup 409/.test(one);
  assert.deepEqual(contract.unseen.filter((one) => !isOutOfReach(one)), []);
});

test("the players' address answers as documented", async (t) => {
  const contract = new Contract('docs/openapi-players.yaml');
  const [stock, skirmish, range, bare] = await Promise.all([
    start(t, 'tickshard'),
    start(t, SKIRMISH),
    start(t, 'examples/range'),
    start(t, PROBE, ''),
  ]);
  const on = (server, player) => (status, line, content, headers) =>
    contract.expect(status, server.url, line, { ...(player && asPlayer(player)), ...headers }, content);
  const [anyone, ann, bob, cat] = [undefined, 'ann', 'bob', 'cat'].map((player) => on(stock, player));
  const values = { game: 'tic-tac-toe', queue: 'ranked', stat: 'wins', version: 'v3', part: '0', replay: await recordReplay(t, range) };
  await api(stock, 'PUT /api/bans/eve');

  for (const { route, responses } of contract.operations) {
    const line = fill(route, values);
    const content = /join-code|parties\/join/.test(route) ? { code: 'X' } : undefined;
    const headers = responses[101] && !responses[200] ? upgradeHeaders() : {};
    if (responses[404]) await on(bare, 'ann')(404, line, content, headers);
    if (responses[101]) await ann(101, line, undefined, upgradeHeaders());
    if (responses[426]) await ann(426, line);
    if (!responses[401]) continue;
    await anyone(401, line, content, { ...headers, ...bearer('wrong') });
    await anyone(400, line, content, { ...headers, ...bearer(signToken({ p: 'not an id' })) });
    if (responses[403]) await on(stock, 'eve')(403, line, route.endsWith('name') ? { name: 'Eve' } : content);
  }

  for (const line of ['GET /health', 'GET /readyz', 'GET /api/time', 'GET /v2/client-config']) await anyone(200, line);
  await anyone(403, 'GET /v3/ws', undefined, { ...upgradeHeaders(), origin: 'http://other.test' });
  await anyone(200, 'POST /api/accounts/guest', { token: (await anyone(200, 'POST /api/accounts/guest')).token });
  await anyone(400, 'POST /api/accounts/guest', { token: 'wrong' });

  const game = '/api/games/tic-tac-toe';
  const { code } = await ann(201, `POST ${game}/rooms`, { private: true });
  await bob(200, `POST ${game}/join-code`, { code });
  await cat(409, `POST ${game}/join-code`, { code });
  await cat(200, `POST ${game}/quick-join`, { options: {} });
  assert.equal((await cat(200, `GET ${game}/rooms?open=true`)).rooms.length, 1);
  for (const way of ['rooms', 'quick-join']) await on(skirmish, 'ann')(422, `POST /api/games/skirmish/${way}`, MOON);

  const party = await ann(201, 'POST /api/parties');
  for (let members = 1; members <= 16; members++) {
    await on(stock, `friend${members}`)(members < 16 ? 200 : 409, 'POST /api/parties/join', { code: party.code });
  }
  for (const method of ['GET', 'DELETE']) await ann(200, `${method} /api/parties/mine`);

  await ask(stock, 'PATCH /api/players/ann', {}, { add: { wins: 1 } });
  await ann(200, 'PUT /api/players/me/name', { name: 'Ann' });
  await until(async () => (await ann(200, 'GET /api/leaderboards/wins')).you);
  await api(stock, 'POST /api/players/ann/move', { to: 'account' });
  await ann(200, 'GET /api/players/me');
  await ann(409, 'PUT /api/players/me/name', { name: 'Ann' });
  for (const path of [values.replay, `${values.replay}/0`]) await on(range, 'ann')(200, `GET /api/replays/${path}`);

  // These take a server that is at a limit, or in trouble.
  assert.deepEqual(contract.unseen.filter((one) => !/(429|503)$/.test(one)), []);
});
