// A relay client for tests, which checks every message that it receives.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as msgpack from '@msgpack/msgpack';
import WebSocket from 'ws';
import { brief, eq, has } from './checks.mjs';
import { Ledger } from './ledger.mjs';
import { GAME } from './settings.mjs';
import { checkEnvelope, checkMessage } from './shapes.mjs';

export const WAIT_MS = 5000;
export const APP = 'conformance-app';

export class Client {
  /** Messages not yet consumed. DeliveryReport and RelayStats go to the ledger instead. */
  inbox = [];
  /** The type of every message received, in order. */
  history = [];
  ledger = new Ledger();
  closeInfo = null;
  violation = null;
  #wakers = new Set();
  #keepAlive = null;
  #dropped = false;

  constructor(url, version, options) {
    this.version = version;
    this.ws = new WebSocket(url, { perMessageDeflate: false, handshakeTimeout: WAIT_MS, ...options });
    this.ws.on('upgrade', (response) => (this.headers = response.headers));
    this.ws.on('open', () => this.#wake());
    this.ws.on('error', (error) => (this.socketError = error));
    this.ws.on('message', (bytes, binary) => this.#receive(bytes, binary));
    this.ws.on('close', (code, reason) => {
      this.closeInfo = { code, reason: reason.toString() };
      clearInterval(this.#keepAlive);
      this.#wake();
    });
  }

  #wake() {
    for (const wake of [...this.#wakers]) wake();
  }

  #receive(bytes, binary) {
    if (this.#dropped) return;
    try {
      let message;
      if (binary) {
        const data = msgpack.decode(bytes);
        checkEnvelope(data, this.version);
        data.from_player = Buffer.from(data.from_player).toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
        data.payload = Buffer.from(data.payload);
        message = { type: 'Binary', data };
      } else {
        this.lastText = bytes.toString();
        message = JSON.parse(this.lastText);
        checkMessage(message, this.version);
      }
      if (this.version >= 3) this.ledger.observe(message);
      this.history.push(message.type);
      if (message.type !== 'DeliveryReport' && message.type !== 'RelayStats') this.inbox.push(message);
    } catch (error) {
      this.violation ??= new Error(`${this.name ?? 'client'}: contract violation: ${error.message}`);
    }
    this.#wake();
  }

  /** Resolves with the first truthy result of `probe`; a timeout or a close is a failure. */
  until(what, probe, ms = WAIT_MS) {
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const finish = (settle, value) => {
        clearTimeout(timer);
        this.#wakers.delete(check);
        settle(value);
      };
      const fail = (why) => {
        failure.message = `${this.name ?? 'client'}: ${why} while waiting for ${what}`;
        finish(reject, failure);
      };
      const check = () => {
        try {
          if (this.violation) throw this.violation;
          const value = probe();
          if (value) finish(resolve, value);
          else if (this.closeInfo) fail(this.socketError?.message ?? `closed with ${this.closeInfo.code}`);
        } catch (error) {
          finish(reject, error);
        }
      };
      const timer = setTimeout(() => fail('timed out'), ms);
      this.#wakers.add(check);
      check();
    });
  }

  send(type, data) {
    this.ws.send(JSON.stringify({ type, data }));
    return this;
  }

  raw(frame) {
    this.ws.send(frame);
    return this;
  }

  play(data, delivery) {
    return this.send('GameData', { data, ...delivery });
  }

  next(what = 'a message') {
    return this.until(what, () => this.inbox.shift());
  }

  /** The very next message must have this type and these fields. Returns its data. */
  async expect(type, fields = {}) {
    const message = await this.next(type);
    assert.equal(message.type, type, `${this.name ?? 'client'}: expected ${type}, got ${brief(message)}`);
    return has(message.data ?? {}, fields);
  }

  /** Takes the first message of this type, wherever it is, and leaves the others. */
  async take(type, ms) {
    const message = await this.until(type, () => {
      const at = this.inbox.findIndex((m) => m.type === type);
      return at >= 0 && this.inbox.splice(at, 1)[0];
    }, ms);
    return message.data ?? {};
  }

  error(error_code) {
    return this.expect('Error', { error_code });
  }

  /** Returns once the server has handled everything this client sent so far. */
  sync(ms) {
    return this.send('Ping').take('Pong', ms);
  }

  /** Removes and returns whatever has arrived after a round trip. */
  async drain() {
    await sleep(50);
    await this.sync();
    return this.inbox.splice(0);
  }

  /** The connection is alive and nothing is waiting. */
  async quiet() {
    const extra = await this.drain();
    assert.equal(extra.length, 0, `${this.name ?? 'client'}: unexpected ${brief(extra[0])}`);
  }

  async closed(code, reason, ms) {
    const info = await this.until('the close frame', () => this.closeInfo, ms);
    if (code !== undefined) has(info, { code, reason });
    return info;
  }

  /** Cuts the TCP connection without a close handshake. */
  drop() {
    this.#dropped = true;
    clearInterval(this.#keepAlive);
    this.ws.terminate();
  }

  /** Stops reading, but keeps proving that the client-to-server direction works. */
  stall() {
    this.ws.pause();
    this.ws.ping();
    this.#keepAlive = setInterval(() => this.ws.ping(), 500);
  }

  resume() {
    clearInterval(this.#keepAlive);
    this.ws.resume();
  }

  /** Sends 5 MB of reliable data, enough to fill the socket buffers of a stalled peer. Returns the message count. */
  plug() {
    const frame = JSON.stringify({ type: 'GameData', data: { data: 'x'.repeat(50000) } });
    for (let i = 0; i < 100; i++) this.raw(frame);
    return 100;
  }

  /** Waits until every seq of `sender` up to `upTo` is delivered or reported; returns that ledger stream. */
  async settled(sender, upTo, epoch = sender.epoch) {
    await this.until(`seq ${upTo} to be accounted for`, () => this.ledger.settled(sender.id, epoch, upTo), 2 * WAIT_MS);
    const stream = this.ledger.stream(sender.id, epoch);
    eq(stream.delivered.length + stream.omitted.size, upTo - stream.base, 'delivered plus reported must equal sent');
    return stream;
  }

  async authenticate(fields = {}) {
    this.version = Math.min(fields.protocol_version ?? this.version, 3);
    this.send('Authenticate', { app_id: APP, ...fields });
    this.app = await this.expect('Authenticated');
    this.info = await this.expect('ProtocolInfo');
    return this;
  }

  /** Records a RoomJoined or Reconnected snapshot as this client's seat. */
  seat(room) {
    Object.assign(this, { room, id: room.player_id, token: room.reconnection_token });
    const self = room.current_players.filter((p) => p.id === this.id);
    eq(self.length, 1, 'the snapshot must list the local player once');
    eq(self[0].is_authority, room.is_authority, 'is_authority must agree with the roster');
    this.epoch = self[0].epoch;
    return room;
  }

  /** The JoinRoom fields that lead to `host`'s room. */
  joinFields(host, fields) {
    return { game_name: host.room.game_name, room_code: host.room.room_code, player_name: this.name, ...fields };
  }

  async create(fields = {}) {
    this.send('JoinRoom', { game_name: GAME.relay, player_name: this.name, ...fields });
    const room = this.seat(await this.expect('RoomJoined'));
    await this.expect('LobbyStateChanged', { lobby_state: 'lobby', ready_players: [], all_ready: false });
    return room;
  }

  /** Joins the room of `members[0]` and consumes PlayerJoined on each of `members`. */
  async join(members, fields) {
    const room = this.seat(await this.send('JoinRoom', this.joinFields(members[0], fields)).expect('RoomJoined'));
    for (const member of members) has((await member.expect('PlayerJoined')).player, { id: this.id });
    return room;
  }

  joinFails(error_code, fields) {
    return this.send('JoinRoom', { game_name: GAME.relay, player_name: this.name, ...fields }).expect('RoomJoinFailed', { error_code });
  }

  spectateFields(host, fields) {
    return { game_name: host.room.game_name, room_code: host.room.room_code, spectator_name: this.name, ...fields };
  }

  /** Spectates the room of `members[0]` and consumes NewSpectatorJoined on each of `members`. */
  async spectate(members, fields) {
    const view = await this.send('JoinAsSpectator', this.spectateFields(members[0], fields)).expect('SpectatorJoined');
    this.id = view.spectator_id;
    for (const member of members) has((await member.expect('NewSpectatorJoined')).spectator, { id: this.id });
    return view;
  }

  /** Sends a RoomOperation and checks its correlated result. */
  async op(type, data, resultType, fields = {}) {
    const operation_id = randomUUID();
    this.send('RoomOperation', { operation_id, operation: { type, data } });
    const { result } = has(await this.take('RoomOperationResult'), { operation_id });
    assert.equal(result.type, resultType, `${type}: expected ${resultType}, got ${brief(result)}`);
    return has(result.data ?? {}, fields);
  }

  opFails(type, data, error_code) {
    return this.op(type, data, 'OperationFailed', { error_code });
  }

  get claim() {
    return { player_id: this.id, room_id: this.room.room_id, auth_token: this.token };
  }

  /** Sends Reconnect, retrying while the old connection is still being torn down. Returns the answer. */
  async tryReconnect(claim) {
    for (let attempt = 0; ; attempt++) {
      const answer = await this.send('Reconnect', claim).next('the answer to Reconnect');
      if (answer.data?.error_code !== 'PLAYER_ALREADY_CONNECTED' || attempt === 40) return answer;
      await sleep(50);
    }
  }

  async reconnect(old) {
    this.name = old.name;
    const answer = await this.tryReconnect(old.claim);
    assert.equal(answer.type, 'Reconnected', `expected Reconnected, got ${brief(answer)}`);
    return this.seat(has(answer.data, { player_id: old.id, room_id: old.room.room_id }));
  }

  async reconnectFails(claim, ...codes) {
    const answer = await this.tryReconnect(claim);
    assert.ok(
      answer.type === 'ReconnectionFailed' && codes.includes(answer.data.error_code),
      `expected ReconnectionFailed ${codes.join('|')}, got ${brief(answer)}`,
    );
  }
}
