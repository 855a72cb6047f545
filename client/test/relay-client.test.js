// What a correct server never does, and what is hard to time against a real one. The rest is in live/.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { encode } from '@msgpack/msgpack';
import { RelayClient } from '../src/index.js';
import { failed, message, player, seated, snapshot, types } from './fake-relay.js';
import { fakeWorld, outcome, record } from './fakes.js';

const data = (seq, epoch = 1) => message('GameData', { from_player: 'b', data: `${epoch}.${seq}`, seq, epoch });
const left = (final_seq) => message('PlayerLeft', { player_id: 'b', epoch: 1, final_seq });
const back = (epoch) => message('PlayerReconnected', { player_id: 'b', player: player('b', { epoch }) });

function report(dropped, ...ranges) {
  const none = { delivered: 0, unsupported_format: 0 };
  return message('DeliveryReport', {
    per_class: { reliable: none, latest: { ...none, superseded: 0, dropped_full: 0 }, volatile: { ...none, dropped } },
    gaps: ranges.map(([from_seq, to_seq]) => ({
      from_player: 'b',
      epoch: 1,
      from_seq,
      to_seq,
      reason: 'volatile_dropped',
    })),
  });
}

for (const [name, messages, applied, violations] of [
  [
    'a gap covered by several reports',
    [data(1), report(1, [3, 3]), report(3, [2, 2], [4, 4]), data(5)],
    ['1.1', '1.5'],
    0,
  ],
  ['a gap reported ahead of earlier data', [report(1, [2, 2]), data(1), data(3)], ['1.1', '1.3'], 0],
  ['an unexplained hole', [data(1), data(3), data(4)], ['1.1', '1.4'], 1],
  ['a hole covered in part', [report(1, [1, 1]), data(3)], [], 1],
  ['totals with no ranges', [report(1), data(2)], [], 2],
  ['a repeated message', [data(1), data(1)], ['1.1'], 1],
  ['a gap over delivered data', [data(1), report(1, [1, 1])], ['1.1'], 1],
  ['gaps that overlap', [report(4, [2, 3], [3, 4])], [], 1],
  ['an unannounced epoch', [data(1, 2)], [], 1],
  ['an epoch announced twice', [left(0), back(1)], [], 1],
  ['data overtaken by a leave', [left(2), data(1), data(2)], [], 0],
  ['data past the last', [left(1), data(2)], [], 1],
  ['data overtaken by a return', [left(2), back(2), data(1), report(1, [2, 2]), data(1, 2)], ['2.1'], 0],
  ['a tail that never came', [left(1), back(2), data(1, 2)], ['2.1'], 1],
  ['data of an epoch gone by', [left(0), back(2), data(1, 2), data(1, 1)], ['2.1'], 1],
]) {
  test(`accounting: ${name}`, async (t) => {
    const { socket, received, errors } = await seated(t);
    socket.say(...messages);
    assert.deepEqual(
      received.map(([value]) => value),
      applied,
    );
    assert.deepEqual(
      errors.map(([{ code }]) => code),
      Array(violations).fill('PROTOCOL_VIOLATION'),
    );
  });
}

test('data that a leave or a return overtook is handed over as late', async (t) => {
  const { relay, socket, received } = await seated(t);
  const late = record(relay, 'lateData');
  socket.say(data(1), left(3), data(2), back(2), data(3), data(4), data(1, 2));
  assert.deepEqual(
    [received, late].map((events) => events.map(([value, from]) => `${from} ${value}`)),
    [
      ['b 1.1', 'b 2.1'],
      ['b 1.2', 'b 1.3'],
    ],
  );
});

test('a player who learns of a kick on return stays out', async (t) => {
  const { relay, socket, reconnect, clock, errors } = await seated(t);
  socket.hangUp();
  const next = await reconnect();
  next.say(failed('ReconnectionFailed', 'KICKED'));
  clock.tick(5000);
  assert.deepEqual([types(next), relay.lobby, errors[0][0].code], [['Reconnect'], undefined, 'KICKED']);
});

test('a message over the limit is refused before it is sent', async (t) => {
  const { relay, socket } = await seated(t, { binary: true });
  const fits = 'x'.repeat(65_536 - JSON.stringify(message('GameData', { data: '' })).length);
  for (const tooLarge of [`${fits}x`, '€'.repeat(22_000), new Uint8Array(65_537)]) {
    assert.throws(() => relay.send(tooLarge), { code: 'MESSAGE_TOO_LARGE' });
  }
  assert.equal(relay.send(fits), true);
  relay.leave();
  await assert.rejects(relay.join({ name: fits }), { code: 'MESSAGE_TOO_LARGE' });
  assert.deepEqual(types(socket), ['GameData', 'LeaveRoom']);
});

test('the limit follows a server that allows more', async (t) => {
  const { relay } = await seated(t, { maxMessageBytes: 200_000 });
  assert.equal(relay.send('x'.repeat(150_000)), true);
});

test('counters outlive a room, and start over on a new connection', async (t) => {
  const { relay, socket, reconnect, received, errors } = await seated(t);
  socket.say(report(1, [1, 1]));
  relay.leave();
  relay.join({ name: 'me' });
  socket.say(data(2), message('RoomLeft'), message('RoomJoined', snapshot()), report(2, [1, 1]), data(2));
  socket.hangUp();
  const watermarks = [{ player_id: 'b', epoch: 1, seq: 40 }];
  (await reconnect()).say(
    message('Reconnected', snapshot({ sender_watermarks: watermarks })),
    report(1, [41, 41]),
    data(42),
  );
  assert.deepEqual([received.map(([value]) => value), errors], [['1.2', '1.42'], []]);
});

test('it waits for its old connection to go, and joins by code when the token is no good', async (t) => {
  const { relay, socket, reconnect, clock } = await seated(t);
  socket.hangUp();
  const next = await reconnect();
  const claim = message('Reconnect', { player_id: 'me', room_id: 'r', auth_token: 'first' });
  assert.deepEqual(next.take(), [claim]);
  next.say(failed('ReconnectionFailed', 'PLAYER_ALREADY_CONNECTED'));
  assert.deepEqual([next.take(), relay.status, relay.send(1)], [[], 'connecting', false]);
  clock.tick(250);
  assert.deepEqual(next.take(), [claim]);
  next.say(failed('ReconnectionFailed', 'RECONNECTION_EXPIRED'));
  clock.tick(0);
  assert.deepEqual(next.take(), [
    message('JoinRoom', {
      game_name: 'g',
      player_name: 'me',
      room_code: 'ABC234',
      password: 'pw',
      max_players: 3,
      supports_authority: true,
    }),
  ]);
  next.say(failed('RoomJoinFailed', 'ROOM_FULL'));
  assert.deepEqual([relay.lobby, relay.status], [undefined, 'open']);
});

test('quick changes of mind end in the readiness last asked for', async (t) => {
  const { relay, socket } = await seated(t);
  const ready = (...ids) => message('LobbyStateChanged', { ready_players: ids, all_ready: false });
  for (const wish of [true, true, false]) relay.setReady(wish);
  socket.say(ready('b'));
  assert.deepEqual(types(socket), ['PlayerReady']);
  socket.say(ready('b', 'me'));
  assert.deepEqual(types(socket), ['PlayerReady']);
  socket.say(ready('b'));
  assert.deepEqual(types(socket), []);
});

test('leaving during a join cannot confuse the next one', async (t) => {
  const { relay, socket, reconnect } = await seated(t);
  relay.leave();
  const first = outcome(relay.join({ name: 'me' }));
  relay.leave();
  const second = relay.join({ name: 'me' });
  socket.say(message('RoomJoined', snapshot({ room_code: 'FIRST2' })));
  (await reconnect()).say(message('RoomJoined', snapshot({ room_code: 'SECOND' })));
  assert.deepEqual([await first, (await second).code], ['CANCELLED', 'SECOND']);
});

test('a refused handshake is final', async (t) => {
  const { WebSocket, nextSocket, clock } = fakeWorld(t);
  const relay = new RelayClient('ws://game.test/v3/ws', {
    game: 'g',
    WebSocket,
    webrtc: true,
    connectToken: () => 't',
  });
  const joined = outcome(relay.join({ name: 'me' }));
  const socket = await nextSocket();
  socket.accept();
  // There is no WebRTC here, so none is advertised.
  assert.deepEqual(socket.take()[0].data, {
    app_id: 'default',
    protocol_version: 3,
    connect_token: 't',
    game_data_format: 'json',
    requested_capabilities: ['room_operation_ids'],
  });
  socket.say(failed('AuthenticationError', 'CONNECT_TOKEN_INVALID'));
  assert.deepEqual([await joined, relay.status, clock.countTimers()], ['CONNECT_TOKEN_INVALID', 'closed', 0]);
});

test('sending is refused while a megabyte waits', async (t) => {
  const { relay, socket } = await seated(t);
  socket.bufferedAmount = 2 ** 20 + 1;
  assert.deepEqual([relay.send(1), socket.take()], [false, []]);
});

test('envelopes of every size open', async (t) => {
  const id = '00010203-0405-0607-0809-0a0b0c0d0e0f';
  const room = snapshot({ current_players: [player('me'), player(id, { seq: 2 ** 32 - 3, epoch: 300 })] });
  const { socket, received } = await seated(t, { binary: true }, room);
  const payloads = [0, 255, 256, 70_000].map((length) => new Uint8Array(length).fill(7));
  payloads.forEach((payload, i) => {
    const from_player = Uint8Array.from(Array(16).keys());
    socket.say(
      encode({ from_player, encoding: 'message_pack', payload, seq: 2 ** 32 - 2 + i, epoch: 300 }).slice().buffer,
    );
  });
  assert.deepEqual(
    received,
    payloads.map((payload) => [payload, id, 'relay']),
  );
});

test('the latest plan wins, and only the side told to makes an offer', async (t) => {
  const made = [];
  class RTCPeerConnection {
    constructor({ iceServers }) {
      made.push(Object.assign(this, { iceServers }));
    }
    createDataChannel() {
      return {};
    }
    async setLocalDescription() {
      this.localDescription = { sdp: 'ours' };
    }
    async setRemoteDescription({ sdp }) {
      this.remote = sdp;
    }
    close() {
      this.closed = true;
    }
  }
  const { socket, clock } = await seated(t, { webrtc: true, RTCPeerConnection });
  const plan = (generation, initiate) =>
    message('SessionPlan', {
      generation,
      transport: 'webrtc',
      peers: [{ player_id: 'b', initiate }],
      ice_servers: [generation],
    });
  const offer = (generation) => message('Signal', { from: 'b', generation, signal: { Offer: generation } });
  const sentAfter = async (ms, ...messages) => {
    socket.say(...messages);
    await clock.tickAsync(ms);
    return socket.take().map(({ data }) => data);
  };

  assert.deepEqual(await sentAfter(0, plan('g1', true), offer('g1')), [
    { to: 'b', generation: 'g1', signal: { Offer: 'ours' } },
  ]);
  assert.deepEqual(await sentAfter(0, plan('g2', false), offer('g1')), []);
  assert.deepEqual(await sentAfter(0, offer('g2')), [{ to: 'b', generation: 'g2', signal: { Answer: 'ours' } }]);
  assert.deepEqual(
    made.map(({ iceServers, remote, closed }) => [iceServers, remote, closed]),
    [
      [['g1'], undefined, true],
      [['g2'], 'g2', undefined],
    ],
  );
  assert.deepEqual(await sentAfter(10_000), [{ transport: 'webrtc', connected: false }]);
  await sentAfter(0, message('SessionPlan', { generation: 'g3', transport: 'relay', peers: [] }));
  assert.equal(made[1].closed, true);
});

for (const [ending, kept] of [
  ['close', true],
  ['leave', false],
]) {
  test(`the manual's listener ${kept ? 'keeps' : 'erases'} the saved seat at ${ending}()`, async (t) => {
    const manual = readFileSync(new URL('../../docs/client-relay.md', import.meta.url), 'utf8');
    const [, listener] = manual.match(/const saved = history\.state;\n(.*?)\nawait /s);
    const { relay, socket } = await seated(t);
    const history = { replaceState: (state) => (history.state = state) };
    new Function('relay', 'history', listener)(relay, history);
    socket.say(message('PlayerJoined', { player: player('c') }));
    const { seat } = relay;
    assert.ok(seat);
    relay[ending]();
    socket.say(message('RoomLeft'));
    assert.deepEqual(history.state, kept ? seat : null);
  });
}
