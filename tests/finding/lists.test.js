import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { TABLES, outcome, player, players, range, startSite } from './support.js';

const ids = ({ rooms }) => rooms.map(({ room }) => room);

test('the list of rooms', async (t) => {
  const site = await startSite(t);
  const [ann, bob, cat] = players(t, site, ['ann', 'bob', 'cat']);

  await t.test('has no private room, nor one made by its address, and neither is quick joined', async () => {
    const live = cat.open(`api/${TABLES}/rooms`);
    await until(() => live.frames.length);
    const secret = await ann.get('POST', `${TABLES}/rooms`, { private: true });
    assert.equal(await ann.visit(`tic-tac-toe/${secret.room}`), 'welcome');
    assert.equal(await ann.visit('tic-tac-toe/by-address'), 'welcome');
    const found = await bob.get('POST', `${TABLES}/quick-join`);
    assert.ok(![secret.room, 'by-address'].includes(found.room));
    for (const filter of ['', '?open=true']) {
      assert.deepEqual(ids(await cat.get('GET', `${TABLES}/rooms${filter}`)), [found.room]);
    }
    await until(() => live.frames.at(-1).rooms.length);
    assert.deepEqual([...new Set(live.frames.flatMap(ids))], [found.room]);

    const typed = ` ${secret.code.slice(0, 3)}-${secret.code.slice(3)}\n`.toLowerCase().replaceAll('0', 'o');
    assert.deepEqual(await cat.get('POST', `${TABLES}/join-code`, { code: typed }), secret);
    assert.equal(outcome(await cat.ask('POST', 'games/cards/join-code', { code: secret.code })), '404 no_such_code');
  });

  await t.test('comes in pages, filtered, the newest first', async () => {
    const made = [];
    for (const i of range(10)) made.push(await ann.get('POST', `${TABLES}/rooms`, { options: { level: i % 2 } }));
    const pages = [];
    do pages.push(await cat.client.listRooms('tic-tac-toe', { options: { level: 1 }, limit: 2, after: pages.at(-1)?.next }));
    while (pages.at(-1).next);
    assert.deepEqual(pages.map(ids), [[9, 7], [5, 3], [1]].map((page) => page.map((i) => made[i].room)));
  });

  await t.test('is live: a table comes, fills, and is free again', async (t) => {
    const options = { test: 'live' };
    let shown;
    t.after(cat.client.watchRooms('tic-tac-toe', { open: true, options, onRooms: ({ rooms }) => (shown = rooms) }));
    await until(() => shown);
    assert.deepEqual(shown, []);
    const host = await player(t, site, 'dan').client.create('tic-tac-toe', { options });
    t.after(() => host.close());
    await until(() => shown.length === 1);
    const [{ room, info }] = shown;
    assert.deepEqual(shown, [{ room, info, code: host.code, players: 1, maxPlayers: 2, open: true, options }]);
    const guest = await bob.client.joinCode('tic-tac-toe', host.code);
    t.after(() => guest.close());
    await until(() => shown.length === 0);
    await guest.leave();
    await until(() => shown[0]?.room === room);
  });
});
