// Each engine's client finds a game on a real server, and meets a JavaScript client there.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { ServerClient } from '../../client/src/index.js';
import { until } from '../../tests/support/until.js';
import { ENGINES } from './engines.js';
import { startGame, tokenOf } from './support.js';

async function startFinding(t, engine, options = { token: tokenOf('ann') }) {
  const game = await startGame(t, engine, 'tickshard');
  game.puppet.do('useServer', game.proxy.url, options);
  return {
    ...game,
    bob: new ServerClient(game.proxy.url, { token: tokenOf('bob'), WebSocket }),
    /** Resolves to the reason, and the room's code. */
    find(way, ...args) {
      game.puppet.do('find', way, args);
      return game.puppet.next('found');
    },
    ask: (method, ...args) => game.puppet.get('answer', 'ask', method, args),
    async closing(joining) {
      const room = await joining;
      t.after(() => room.close());
      return room;
    },
  };
}

for (const engine of Object.keys(ENGINES)) {
  test(`${engine} finds a game by quick join and by code, as a guest`, async (t) => {
    const { puppet, bob, find, ask, closing } = await startFinding(t, engine, {});
    const [reason, code] = await find('quickJoin', 'tic-tac-toe');
    const table = await closing(bob.quickJoin('tic-tac-toe'));
    assert.deepEqual([reason, code], ['', table.code]);
    assert.equal(await puppet.send({ type: 'play', cell: 4 }), '');
    await until(() => table.state.board[4] === 'X');
    assert.equal(await puppet.send({ type: 'play', cell: 0 }), 'not_your_turn');

    const cards = await closing(bob.create('cards'));
    await until(async () => (await ask('listRooms', 'cards', { open: true })).rooms[0]?.code === cards.code);
    assert.equal((await find('joinCode', 'cards', 'ZZZZZZ'))[0], 'no_such_code');
    assert.deepEqual(await find('joinCode', 'cards', cards.code.toLowerCase()), ['', cards.code]);
    await until(() => cards.players.length === 2);

    const [, privateCode] = await find('create', 'tic-tac-toe', {}, true);
    assert.equal((await closing(bob.joinCode('tic-tac-toe', privateCode))).players.length, 2);
    assert.ok((await bob.listRooms('tic-tac-toe')).rooms.every((room) => room.code !== privateCode));
  });

  test(`${engine} cancels a wait, and is matched after a deploy`, async (t) => {
    const { server, puppet, bob, find, closing } = await startFinding(t, engine);
    assert.match((await find('queue', 'nothing'))[0], /^no_such_/);
    const cancelled = find('queue', 'ranked');
    assert.deepEqual(await puppet.next('waiting'), [1, []]);
    puppet.do('cancel');
    assert.equal((await cancelled)[0], 'cancelled');

    const found = find('queue', 'ranked');
    await puppet.next('waiting');
    await server.restart('SIGTERM');
    const match = await closing(bob.queue('ranked'));
    assert.equal((await found)[0], '');
    assert.equal((await puppet.get('look')).roomId, match.roomId);
  });

  test(`${engine} has parties, a profile and leaderboards, with a renewed token and while the server is away`, async (t) => {
    const { server, bob, ask } = await startFinding(t, engine, { tokens: [tokenOf('ann', { e: 1 }), tokenOf('ann')] });
    assert.equal((await ask('setName', 'Änn')).name, 'Änn');
    assert.equal(await ask('setName', ''), 'invalid_name');
    await server.stop('SIGTERM');
    const [profile] = await Promise.all([ask('profile'), server.start()]);
    assert.deepEqual([profile.id, profile.name], ['ann', 'Änn']);
    assert.deepEqual((await ask('leaderboard', 'rating')).entries, []);

    const ids = (party) => party.members.map(({ id }) => id);
    assert.equal(await ask('party'), 'no_party');
    assert.deepEqual(ids(await bob.joinParty((await ask('createParty')).code)), ['ann', 'bob']);
    assert.deepEqual(await ask('leaveParty'), {});
    assert.deepEqual(ids(await ask('joinParty', (await bob.party()).code)), ['bob', 'ann']);
  });
}
