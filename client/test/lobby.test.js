// What is hard to time against a real relay: absent players, and operations that lose their answer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { message, player, seated, snapshot } from './fake-relay.js';
import { outcome } from './fakes.js';

const BOB = '00010203-0405-0607-0809-0a0b0c0d0e0f';

test('absent players are listed until they are back, their name is taken or their time is up', async (t) => {
  const away_players = ['c', 'd', 'e'].map((id) => ({ id, name: id, reconnect_within_ms: 1000 }));
  const { relay, socket, clock } = await seated(t, {}, snapshot({ away_players }));
  const away = () => relay.lobby.away.map(({ name }) => name).join('');
  socket.say(message('PlayerLeft', { player_id: 'b', epoch: 1, final_seq: 0, reconnect_within_ms: 2000 }));
  assert.equal(away(), 'cdeb');
  socket.say(
    message('PlayerReconnected', { player_id: 'c', player: player('c') }),
    message('PlayerJoined', { player: player('other', { name: 'D' }) }),
    message('PlayerLeft', { player_id: 'other', epoch: 1, final_seq: 0 }),
  );
  assert.equal(away(), 'eb');
  clock.tick(1000);
  assert.equal(away(), 'b');
  relay.close();
  assert.equal(clock.countTimers(), 0);
});

test('every operation gets an answer', async (t) => {
  const { relay, socket, reconnect } = await seated(t);
  assert.equal(await outcome(relay.kick('Bob')), 'INVALID_INPUT');
  const lost = Array.from({ length: 65 }, () => outcome(relay.kick(BOB)));
  socket.hangUp();
  assert.deepEqual(await Promise.all(lost), [...Array(64).fill('DISCONNECTED'), 'RATE_LIMIT_EXCEEDED']);
  assert.equal(await outcome(relay.newCode()), 'NOT_CONNECTED');
  (await reconnect()).say(message('Reconnected', snapshot({ sender_watermarks: [] })));
  const cancelled = outcome(relay.ban(BOB));
  relay.leave();
  assert.deepEqual([await cancelled, await outcome(relay.unban(BOB))], ['CANCELLED', 'NOT_IN_ROOM']);
});
