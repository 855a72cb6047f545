// The relay's side of a connection, for tests that play it.
import assert from 'node:assert/strict';
import { RelayClient } from '../src/index.js';
import { fakeWorld, record } from './fakes.js';

export const message = (type, data) => ({ type, data });
export const info = (version) =>
  message('ProtocolInfo', {
    protocol_version: version,
    game_data_formats: ['json', 'message_pack'],
    capabilities: ['room_operation_ids'],
  });
export const player = (id, fields) => ({
  id,
  name: id,
  is_authority: false,
  is_ready: false,
  epoch: 1,
  seq: 0,
  ...fields,
});
export const snapshot = (fields) => ({
  room_id: 'r',
  room_code: 'ABC234',
  player_id: 'me',
  max_players: 3,
  supports_authority: true,
  lobby_state: 'lobby',
  current_players: [player('me'), player('b')],
  current_spectators: [],
  reconnection_token: 'first',
  ...fields,
});
export const failed = (type, error_code) => message(type, { reason: 'no', error_code });
export const types = (socket) => socket.take().map(({ type }) => type);

/** A RelayClient that is in the lobby `room`. */
export async function seated(t, options, room = snapshot()) {
  const world = fakeWorld(t);
  const relay = new RelayClient('ws://game.test/v3/ws', { game: 'g', WebSocket: world.WebSocket, ...options });
  const reconnect = async () => {
    const socket = await world.nextSocket();
    socket.accept();
    assert.deepEqual(types(socket), ['Authenticate']);
    socket.say(info(3));
    return socket;
  };
  const joined = relay.join({ name: 'me', code: 'abc234', password: 'pw' });
  const socket = await reconnect();
  socket.take();
  socket.say(message('RoomJoined', room));
  await joined;
  return { ...world, relay, socket, reconnect, received: record(relay, 'data'), errors: record(relay, 'error') };
}
