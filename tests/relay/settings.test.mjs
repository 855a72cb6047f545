// What the scenarios cannot reach, because it needs other settings.
import { test } from 'node:test';
import { APP, GAME, TOKEN_PUBLIC_KEY, assert, connectToken, eq, has, range } from './harness.mjs';
import { OPEN, startRelay } from './server.mjs';

const start = async (t, json) => (await startRelay(t, json)).clients();
const LISTED = { allowed_apps: [{ app_id: APP, app_name: 'Listed' }] };

test('allowlist mode admits listed apps, and only after Authenticate', async (t) => {
  const clients = await start(t, { security: LISTED });
  has((await clients.v3()).app, { app_name: 'Listed' });
  const [stranger, hasty, old] = [await clients.open(3), await clients.open(2), await clients.open(2)];
  await stranger.send('Authenticate', { app_id: 'other' }).expect('AuthenticationError', { error_code: 'INVALID_APP_ID' });
  await hasty.raw('junk').error('INVALID_INPUT');
  await hasty.send('Ping').error('MISSING_APP_ID');
  for (const client of [stranger, hasty]) await client.closed(1000, 'unregistered');
  old.send('Authenticate', { app_id: APP, protocol_version: 1 });
  await old.expect('AuthenticationError', { error_code: 'UNSUPPORTED_PROTOCOL_VERSION' });
  await old.authenticate();
});

test('a required connect token also makes Authenticate required', async (t) => {
  const clients = await start(t, { security: { ...OPEN, connect_token: { public_key: TOKEN_PUBLIC_KEY, required: true } } });
  await (await clients.open(3)).send('Ping').error('MISSING_APP_ID');
  const client = await clients.open(3);
  await client.send('Authenticate', { app_id: APP }).expect('AuthenticationError', { error_code: 'CONNECT_TOKEN_REQUIRED' });
  await client.authenticate({ connect_token: connectToken() });
});

test('a handshake that never comes closes 4001', async (t) => {
  const silent = await (await start(t, { security: LISTED, websocket: { auth_timeout_secs: 1 } })).open(3);
  await silent.error('AUTHENTICATION_TIMEOUT');
  await silent.closed(4001, 'auth_timeout');
});

test('an inactive room closes 4005', async (t) => {
  const [player] = await (await start(t, { security: OPEN, server: { inactive_room_timeout: 1 } })).room([3]);
  await player.error('ROOM_NOT_FOUND');
  await player.closed(4005, 'room_inactive');
});

test('a message over the outbound limit closes its recipient with 1009', async (t) => {
  const [a, b] = await (await start(t, { security: { ...OPEN, max_outbound_message_size: 2000 } })).room([3, 3]);
  a.play('fits').play('x'.repeat(2000));
  await b.closed(1009, 'outbound_message_too_large');
  eq(b.inbox.map((message) => message.data.data), ['fits']);
  await a.expect('PlayerLeft', { player_id: b.id });
});

test('a message that waits too long closes 4002 though no queue is full', async (t) => {
  const [a, slow] = await (await start(t, { security: OPEN, websocket: { max_sojourn_ms: 2000 } })).room([3, 3]);
  slow.stall();
  a.plug();
  has(await a.take('PlayerLeft', 20_000), { player_id: slow.id });
  slow.resume();
  await slow.closed(4002, 'slow_consumer');
});

test('connections, rooms and bytes have caps', async (t) => {
  const clients = await start(t, {
    security: { ...OPEN, max_connections: 3 },
    server: { max_rooms: 1 },
    rate_limit: { max_relay_bytes: 100 },
  });
  const [a, b] = await clients.room([3, 3]);
  await (await clients.v3()).joinFails('MAX_ROOMS_PER_GAME_EXCEEDED', { game_name: GAME.mesh });
  const extra = await clients.open(3).catch(() => clients.clients.at(-1));
  await extra.error('TOO_MANY_CONNECTIONS');
  await extra.closed(1005, '');
  await a.play('x'.repeat(60)).play('y'.repeat(60)).error('RATE_LIMIT_EXCEEDED');
  eq((await b.drain()).length, 1);
});

test('RelayStats reach v3 clients alone', async (t) => {
  const [a, b] = await (await start(t, { security: OPEN, websocket: { delivery_stats_interval_secs: 1 } })).room([2, 3]);
  for (const n of range(3)) a.play(n);
  await b.until('RelayStats', () => b.lastText.includes('"sent_to_you":3'));
  has(JSON.parse(b.lastText).data, { interval_ms: 1000, dropped_for_you: 0, backpressure_events: 0 });
  assert.ok(!a.history.includes('RelayStats'));
});

test('rkyv and protobuf pass between equals, and are reported to others', async (t) => {
  const clients = await start(t, { security: OPEN, protocol: { enable_rkyv_game_data: true, enable_protobuf_game_data: true } });
  const [rkyv, protobuf] = ['rkyv', 'protobuf'].map((game_data_format) => ({ game_data_format }));
  const [a, b, other] = await clients.room([rkyv, rkyv, protobuf]);
  eq(a.info.game_data_formats, ['json', 'message_pack', 'rkyv', 'protobuf']);
  const payload = Buffer.from([1]);
  a.raw(payload);
  await b.expect('Binary', { encoding: 'rkyv', payload, seq: 1 });
  await other.error('UNSUPPORTED_GAME_DATA_FORMAT');
  eq([...(await other.settled(a, 1)).omitted], [[1, 'unsupported_format']]);
});

test('messages in one segment keep their order as the connection moves between cores', async (t) => {
  const clients = await start(t, { security: OPEN });
  const hosts = [];
  for (let i = 0; i < 12; i++) hosts.push(...(await clients.room([3])));
  const rover = await clients.open(3);
  rover.ws._socket.cork();
  rover.send('Authenticate', { app_id: APP });
  for (const [n, host] of hosts.entries()) rover.send('JoinRoom', rover.joinFields(host)).play(n).send('LeaveRoom');
  rover.ws._socket.uncork();
  await rover.sync(20_000);
  eq(rover.history, ['Authenticated', 'ProtocolInfo', ...hosts.flatMap(() => ['RoomJoined', 'RoomLeft']), 'Pong']);
  for (const [n, host] of hosts.entries()) has(await host.take('GameData'), { data: n, epoch: n + 1, seq: 1 });
});
