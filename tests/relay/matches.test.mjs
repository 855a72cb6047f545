// A lobby's match with options, and with players who keep their own ids.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SKIRMISH, api, connect, play, relayClient, start } from '../admin/support.js';
import { signToken } from '../rooms/server.mjs';
import { until } from '../support/until.js';

const CONFIG = `
[relay]
open = true
[relay.games.party]
starts = "skirmish"
[relay.games.fixed]
starts = "skirmish"
options = { map = "harbour" }`;

/** Gives a ready client for each token, all in one lobby. Each keeps its `match`. */
async function gather(t, server, game, tokens) {
  const clients = [];
  for (const token of tokens) {
    const client = relayClient(t, server, game);
    client.on('start', (match) => (client.match = match));
    await client.join({ name: `P${clients.length}`, code: clients[0]?.lobby.code, token });
    client.setReady(true);
    clients.push(client);
  }
  return clients;
}

/** The arguments with which a client enters its match. */
async function way(t, server, client) {
  const { url, token } = await until(() => client.match);
  return [t, server, url.split('/rooms/')[1], 'unused', { token }];
}

test("a valid token's id and claims come along, and any other token gives a lobby's id", async (t) => {
  const server = await start(t, SKIRMISH, CONFIG);
  const tokens = [{ p: 'ann', c: { skin: 'gold' } }, { p: 'bob', s: 'skirmish/other' }, { p: 'cat', e: 1 }].map((claims) => signToken(claims));
  const clients = await gather(t, server, 'party', [...tokens, signToken({ p: 'dan' }, 'the secret of someone else')]);
  const errors = [];
  clients[0].on('error', (error) => errors.push(error));
  clients[0].start({ options: { map: 'moon' } });
  assert.match((await until(() => errors.find(({ code }) => code === 'ROOM_CREATION_FAILED'))).message, /unknown_map/);
  clients[0].start({ options: { map: 'x'.repeat(2048) } });
  await until(() => errors.some(({ code }) => code === 'INVALID_INPUT'));

  clients[0].start({ options: { map: 'canyon' } });
  let room;
  for (const client of clients) room = await play(...(await way(t, server, client)));
  const strangers = clients.slice(1).map(({ lobby }) => [`lobby-${lobby.you}`, { team: null, skin: null }]);
  assert.deepEqual(room.state.fighters, { ann: { team: null, skin: 'gold' }, ...Object.fromEntries(strangers) });
  assert.equal(room.state.map, 'canyon');
});

test("the config's options win, and a banned player's token leads into no match", async (t) => {
  const server = await start(t, SKIRMISH, CONFIG);
  await api(server, 'PUT /api/bans/eve');
  const [host, eve] = await gather(t, server, 'fixed', [undefined, signToken({ p: 'eve' })]);
  host.start({ options: { map: 'canyon' } });
  assert.equal((await play(...(await way(t, server, host)))).state.map, 'harbour');
  const refused = connect(...(await way(t, server, eve)));
  assert.match(await until(() => refused.ending), /banned$/);
});
