import { ALL_P2P, GAME, LIMIT, TIME_MS, assert, entry, eq, has, randomUUID, range, sameIds, sleep, suite } from '../harness.mjs';

const { scenarios, test, waits } = suite('reconnect');
export default scenarios;

test('restores-identity-with-watermarks', async (t) => {
  const [a, b] = await t.room([3, 3]);
  b.play('before');
  await a.expect('GameData');
  b.drop();
  await a.expect('PlayerLeft', { player_id: b.id, epoch: 1, final_seq: 1 });
  for (const n of range(5)) a.play(n);
  await a.sync();
  const back = await t.v3();
  const room = has(await back.reconnect(b), { room_code: a.room.room_code, missed_events: [], replay: 'complete', is_authority: false });
  sameIds(room.current_players, [a, b]);
  has(entry(room, a), { epoch: 1, seq: 5 });
  has(entry(room, b), { name: b.name, epoch: 2, seq: 0 });
  has((await a.expect('PlayerReconnected', { player_id: b.id, epoch: 2 })).player, { id: b.id, name: b.name, epoch: 2, seq: 0 });
  a.play('live');
  await back.expect('GameData', { data: 'live', seq: 6 });
  back.play('after');
  await a.expect('GameData', { from_player: b.id, data: 'after', epoch: 2, seq: 1 });
});

test('replays-missed-control-events-in-order', async (t) => {
  const [a, b] = await t.room([3, 3]);
  await t.lose(b, [a]);
  const [c, watcher] = [await t.v2(), await t.v3()];
  await c.join([a]);
  await t.toggle(c, [a, c]);
  await a.play('never replayed').sync();
  await c.expect('GameData');
  await t.leave(c, [a]);
  await watcher.spectate([a]);
  const room = has(await (await t.v3()).reconnect(b), { replay: 'complete', ready_players: [] });
  eq(room.missed_events.map((e) => e.type), ['PlayerJoined', 'LobbyStateChanged', 'PlayerLeft', 'NewSpectatorJoined']);
  has(room.missed_events[2].data, { player_id: c.id });
  sameIds(room.current_spectators, [watcher]);
});

test('overflowing-replay-is-truncated', async (t) => {
  const [a, b] = await t.room([3, 3]);
  await t.lose(b, [a]);
  const toggles = 2 * LIMIT.replayEvents + 1;
  for (let i = 0; i < toggles; i++) await t.toggle(a, [a]);
  const room = has(await (await t.v3()).reconnect(b), { replay: 'truncated', ready_players: [a.id] });
  eq(room.missed_events.length, LIMIT.replayEvents);
  has(room.missed_events.at(-1).data, { ready_players: [a.id] });
});

test('token-is-checked-rotated-and-single-use', async (t) => {
  const [a, b] = await t.room([3, 3]);
  const back = await t.v3();
  await back.send('Reconnect', b.claim).expect('ReconnectionFailed', { error_code: 'PLAYER_ALREADY_CONNECTED' });
  await t.lose(b, [a]);
  await back.reconnectFails({ ...b.claim, auth_token: a.token }, 'RECONNECTION_TOKEN_INVALID');
  await back.reconnectFails({ ...b.claim, room_id: randomUUID() }, 'RECONNECTION_TOKEN_INVALID', 'RECONNECTION_FAILED');
  await back.reconnectFails({ ...b.claim, player_id: randomUUID() }, 'RECONNECTION_FAILED');
  await back.reconnect(b);
  assert.ok(back.token && back.token !== b.token, 'the token must rotate');
  await a.expect('PlayerReconnected');
  await t.lose(back, [a]);
  const again = await t.v3();
  await again.reconnectFails(b.claim, 'RECONNECTION_TOKEN_INVALID');
  await again.reconnect(back);
  await a.expect('PlayerReconnected', { epoch: 3 });
});

test('concurrent-claims-have-one-winner', async (t) => {
  const [a, b] = await t.room([3, 3]);
  const rivals = await Promise.all(range(4).map(() => t.v3()));
  await t.lose(b, [a]);
  await rivals[0].reconnectFails({ ...b.claim, auth_token: 'wrong' }, 'RECONNECTION_TOKEN_INVALID');
  const answers = await Promise.all(rivals.map((c) => c.send('Reconnect', b.claim).next()));
  eq(answers.map((m) => m.type).sort(), ['Reconnected', ...range(3).map(() => 'ReconnectionFailed')]);
  await a.expect('PlayerReconnected', { player_id: b.id });
  await a.quiet();
});

test('leaving-voids-the-token-and-seats-are-not-reserved', async (t) => {
  const [a, b] = await t.room([3, 3], { max_players: 2 });
  await t.leave(b, [a]);
  b.drop();
  const c = await t.v3();
  await c.reconnectFails(b.claim, 'RECONNECTION_FAILED');
  await c.join([a]);
  await t.lose(c, [a]);
  const [usurper, back] = [await t.v3(), await t.v3()];
  await usurper.join([a]);
  await back.reconnectFails(c.claim, 'ROOM_FULL');
  await t.leave(usurper, [a]);
  await back.reconnect(c);
});

test('vacant-authority-is-restored', async (t) => {
  const [a, b] = await t.room([3, 2]);
  await t.lose(a, [b]);
  await b.expect('AuthorityChanged', { authority_player: null });
  const back = await t.v3();
  has(await back.reconnect(a), { is_authority: true, missed_events: [] });
  await b.expect('PlayerReconnected', { player_id: a.id });
  await b.expect('AuthorityChanged', { authority_player: a.id, you_are_authority: false });
  await back.expect('AuthorityChanged', { authority_player: a.id, you_are_authority: true });
});

test('running-game-gets-a-fresh-plan', async (t) => {
  const [a, b] = await t.room([ALL_P2P, ALL_P2P], { game_name: GAME.mesh });
  const [before] = await t.start([a, b]);
  await t.lose(b, [a]);
  const back = await t.v3(ALL_P2P);
  sameIds(has(await back.reconnect(b), { lobby_state: 'finalized' }).ready_players, [a, b]);
  await a.expect('PlayerReconnected', { player_id: b.id });
  const [after] = await t.plans([a, back], { topology: 'mesh', transport: 'webrtc' });
  assert.notEqual(after.generation, before.generation);
});

waits('window-expires', async (t) => {
  const [a, b] = await t.room([3, 3]);
  await t.lose(b, [a]);
  await sleep(TIME_MS.reconnectWindow + 1000);
  const back = await t.v3();
  await back.reconnectFails(b.claim, 'RECONNECTION_EXPIRED', 'RECONNECTION_TOKEN_INVALID', 'RECONNECTION_FAILED');
  await back.join([a], { player_name: b.name });
  assert.notEqual(back.id, b.id);
});
