// A queue as a client sees it that was written for Tickflare: it names no ticket, and knows only `match` and `pong`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { until } from '../support/until.js';
import { player, players, startSite } from './support.js';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** There is no greeting, so a pong is what shows that the player is in the queue. */
async function wait(one) {
  const visit = one.open('queues/ranked');
  await once(visit.socket, 'open');
  visit.socket.send('ping');
  await until(() => visit.frames.length);
  return visit;
}

test('a plain client', async (t) => {
  const site = await startSite(t);

  await t.test('gets one match, in queue order, and then the close', async (t) => {
    const [zoe, ann] = players(t, site, ['zoe', 'ann'], { claims: { s: 'ranked' } });
    const [first, second] = [await wait(zoe), ann.open('queues/ranked')];
    assert.deepEqual([await first.ended(), await second.ended()], ['1000 matched', '1000 matched']);
    const match = { t: 'match', game: 'ranked', room: second.frames[0].room, players: ['zoe', 'ann'] };
    assert.deepEqual([first.frames, second.frames], [['pong', match], [match]]);
    assert.match(match.room, UUID);
    assert.equal(await player(t, site, 'eve').visit(`ranked/${match.room}`), '4002 not_invited');
    assert.equal(await player(t, site, 'zoe', { claims: { s: match.room } }).visit(`ranked/${match.room}`), 'welcome');
  });

  await t.test('holds one ticket, and cancels it by closing', async (t) => {
    const [bob, cat, dan] = players(t, site, ['bob', 'cat', 'dan']);
    const [older, newer] = [await wait(bob), await wait(bob)];
    assert.equal(await older.ended(), '4000 replaced');
    newer.socket.close();
    await newer.ended();
    const [waiting] = [await wait(cat), dan.open('queues/ranked')];
    await waiting.ended();
    assert.deepEqual([older.frames, newer.frames, waiting.frames[1].players], [['pong'], ['pong'], ['cat', 'dan']]);
  });

  await t.test('is told when its party can never fit', async (t) => {
    const visit = player(t, site, 'fay', { claims: { pa: 'trio', ps: 3 } }).open('queues/ranked');
    assert.deepEqual([await visit.ended(), visit.frames], ['4002 party_too_large', []]);
  });
});
