// Test client, per-scenario context and runner.
import assert from 'node:assert/strict';
import { randomInt, randomUUID, sign } from 'node:crypto';
import { get as httpGet } from 'node:http';
import { get as httpsGet } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import * as msgpack from '@msgpack/msgpack';
import WebSocket from 'ws';
import { Ledger } from './ledger.mjs';
import { GAME, TOKEN_KEY } from './settings.mjs';
import { checkEnvelope, checkMessage } from './shapes.mjs';

export * from './settings.mjs';
export { UUID } from './shapes.mjs';
export { assert, msgpack, randomUUID, sleep };

const WAIT_MS = 5000;
const SCENARIO_MS = 25000;
const RUN_MS = 38000;

export const APP = 'conformance-app';
export const ALL_P2P = { supported_transports: ['relay', 'direct', 'webrtc'], supported_topologies: ['relay', 'host', 'mesh'] };
export const DIRECT_ONLY = { supported_transports: ['relay', 'direct'], supported_topologies: ['relay', 'host'] };
export const OPS = { requested_capabilities: ['room_operation_ids'] };
export const PACKED = { game_data_format: 'message_pack' };

export const eq = assert.deepEqual;
export const range = (n, from = 0) => Array.from({ length: n }, (_, i) => from + i);
export const ids = (list) => list.map((x) => x.id ?? x.player_id ?? x).sort();
export const sameIds = (actual, expected) => eq(ids(actual), ids(expected));
export const freshCode = () => range(6).map(() => 'ABCDEFGHJKLMNPQRSTUVWXYZ'[randomInt(24)]).join('');
export const entry = (snapshot, who) => snapshot.current_players.find((p) => p.id === who.id);
export const direct = (host, port) => ({ connection_info: { type: 'direct', host, port } });
const brief = (x) => JSON.stringify(x)?.slice(0, 200);

/** Asserts that `actual` has these fields; `undefined` demands absence. */
export function has(actual, fields) {
  for (const [name, value] of Object.entries(fields)) {
    eq(actual[name], value, `${name}: expected ${brief(value)}, got ${brief(actual[name])}`);
  }
  return actual;
}

export function connectToken({ app_id = APP, ttl = 120, nonce = randomUUID(), key = TOKEN_KEY } = {}) {
  const claims = JSON.stringify({ app_id, exp: Math.floor(Date.now() / 1000) + ttl, nonce });
  const signed = `sfct_v1.${Buffer.from(claims).toString('base64url')}`;
  return `${signed}.${sign(null, Buffer.from(signed), key).toString('base64url')}`;
}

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

/** What a scenario receives: factories for clients and rooms, all closed when it ends. */
export class Context {
  clients = [];

  constructor(...bases) {
    this.bases = bases;
  }

  /** Where the next connection goes: the nodes of a cluster take turns. */
  get base() {
    return this.bases[this.clients.length % this.bases.length];
  }

  /** Opens /v2/ws or /v3/ws without sending anything. */
  async open(version, options) {
    const client = new Client(`${this.base}/v${version}/ws`, version, options);
    client.name = `P${this.clients.push(client)}`;
    await client.until('the WebSocket upgrade', () => client.ws.readyState === WebSocket.OPEN);
    return client;
  }

  async v2(auth, options) {
    return (await this.open(2, options)).authenticate(auth);
  }

  async v3(auth, options) {
    return (await this.open(3, options)).authenticate({ protocol_version: 3, ...auth });
  }

  /** Seats one client per item (2 for v2, 3 for plain v3, or v3 Authenticate fields) in a new room. */
  async room(kinds, fields) {
    const members = [];
    for (const kind of kinds) {
      const client = await (kind === 2 ? this.v2() : this.v3(kind === 3 ? {} : kind));
      await (members.length ? client.join(members) : client.create(fields));
      members.push(client);
    }
    return members;
  }

  /** `who` toggles readiness; returns the LobbyStateChanged that every listener must agree on. */
  async toggle(who, listeners) {
    who.send('PlayerReady');
    const seen = await Promise.all(listeners.map((c) => c.expect('LobbyStateChanged', { lobby_state: 'lobby' })));
    for (const state of seen) sameIds(has(state, { all_ready: seen[0].all_ready }).ready_players, seen[0].ready_players);
    return seen[0];
  }

  /** Readies everyone, starts as `members[0]` and returns each member's plan (null for v2). */
  async start(members) {
    for (const member of members) await this.toggle(member, members);
    members[0].send('StartGame');
    for (const member of members) {
      member.starting = await member.expect('GameStarting');
      sameIds(member.starting.peer_connections, members);
    }
    return this.plans(members);
  }

  /** The next message of each v3 member is a SessionPlan, and all describe one session. */
  async plans(members, fields) {
    const plans = await Promise.all(members.map((c) => (c.version >= 3 ? c.expect('SessionPlan', fields) : null)));
    const first = plans.find(Boolean);
    plans.forEach((plan, i) => {
      if (!plan) return;
      has(plan, { generation: first.generation, topology: first.topology, transport: first.transport, host: first.host });
      const expected = plan.topology === 'relay' ? []
        : plan.topology === 'mesh' || plan.host === members[i].id ? members.filter((c, j) => j !== i && plans[j])
        : [plan.host];
      sameIds(plan.peers, expected);
      for (const peer of plan.peers) {
        const back = plans[members.findIndex((c) => c.id === peer.player_id)].peers.find((p) => p.player_id === members[i].id);
        eq(back?.initiate, !peer.initiate, 'exactly one side of a pair initiates');
      }
      eq(plan.host !== undefined, plan.topology === 'host', 'host is named exactly in host plans');
      eq(plan.direct_endpoint !== undefined, plan.transport === 'direct', 'direct_endpoint is set exactly in direct plans');
      if (plan.transport !== 'webrtc') eq(plan.ice_servers ?? [], [], 'only WebRTC plans carry ICE servers');
    });
    return plans;
  }

  /** Cuts `who`'s connection and consumes PlayerLeft on each of `others`. */
  async lose(who, others) {
    who.drop();
    for (const other of others) await other.expect('PlayerLeft', { player_id: who.id });
  }

  /** `who` leaves; consumes RoomLeft, and PlayerLeft on each of `others`. */
  async leave(who, others) {
    await who.send('LeaveRoom').expect('RoomLeft');
    for (const other of others) await other.expect('PlayerLeft', { player_id: who.id });
  }

  /** `who` stops reading and goes from the room of `from` to that of `to`, which hears of it at once. Nothing is lost. */
  async changeRoomStalled(who, from, to) {
    who.stall();
    const sent = from.plug();
    await from.sync();
    who.send('LeaveRoom').send('JoinRoom', who.joinFields(to));
    has((await to.expect('PlayerJoined')).player, { id: who.id });
    await from.expect('PlayerLeft', { player_id: who.id });
    to.play('welcome');
    who.resume();
    for (let i = 0; i < sent; i++) await who.expect('GameData', { from_player: from.id });
    await who.expect('RoomLeft');
    who.seat(await who.expect('RoomJoined', { room_id: to.room.room_id }));
    await who.expect('GameData', { data: 'welcome' });
  }

  http(path, headers = {}) {
    return new Promise((resolve, reject) => {
      const url = this.base.replace(/^ws/, 'http') + path;
      const request = (url.startsWith('https') ? httpsGet : httpGet)(url, { headers, timeout: WAIT_MS }, (response) => {
        let body = '';
        response.on('data', (chunk) => (body += chunk));
        response.on('end', () => resolve({ status: response.statusCode, headers: response.headers, body }));
      });
      request.on('upgrade', (response, socket) => {
        socket.destroy();
        resolve({ status: response.statusCode, headers: response.headers, body: '' });
      });
      request.on('timeout', () => request.destroy(new Error(`GET ${path} timed out`)));
      request.on('error', reject);
    });
  }
}

/**
 * Collects scenarios. The lane decides scheduling: `quick` ones share a small pool,
 * `waits` ones mostly sleep and all start at once, `flood` ones run two at a time.
 */
export function suite(group) {
  const scenarios = [];
  const add = (lane) => (name, body) => scenarios.push({ name: `${group}/${name}`, lane, body });
  return { scenarios, test: add('quick'), waits: add('waits'), flood: add('flood') };
}

export async function main(scenarios) {
  const [list = '', ...named] = process.argv.slice(2);
  const addresses = list.split(',');
  const filters = named.length ? named : [''];
  if (!addresses.every((address) => /^wss?:\/\/[^/]/.test(address))) {
    console.error('usage: node run.mjs ws[s]://127.0.0.1:PORT[/PREFIX][,...] [name-filter...]');
    process.exit(2);
  }
  const chosen = scenarios.filter((s) => filters.some((filter) => s.name.includes(filter)));
  const deadline = Date.now() + RUN_MS;
  let passed = 0;
  let failed = 0;

  async function run({ name, body }) {
    const context = new Context(...addresses.map((address) => address.replace(/\/$/, '')));
    const started = Date.now();
    try {
      const budget = Math.min(SCENARIO_MS, deadline - started);
      assert.ok(budget > 0, 'the run used up its time before this scenario began');
      await Promise.race([body(context), sleep(budget, null, { ref: false }).then(() => assert.fail('scenario timed out'))]);
      for (const client of context.clients) if (client.violation) throw client.violation;
      passed++;
      console.log(`ok    ${name} (${Date.now() - started} ms)`);
    } catch (error) {
      failed++;
      const where = error.stack?.match(/[\w-]+\.mjs:\d+/g)?.find((at) => !/^(harness|shapes|ledger)\./.test(at));
      console.log(`FAIL  ${name}: ${String(error.message).replace(/\s+/g, ' ').slice(0, 400)}${where ? ` [${where}]` : ''}`);
    } finally {
      for (const client of context.clients) client.drop();
    }
  }

  function pool(lane, width) {
    const queue = chosen.filter((s) => s.lane === lane);
    return Promise.all(range(width ?? queue.length).map(async () => {
      while (queue.length) await run(queue.shift());
    }));
  }

  await Promise.all([pool('waits'), pool('quick', 12), pool('flood', 2)]);
  for (const filter of filters.filter((filter) => !chosen.some(({ name }) => name.includes(filter)))) {
    failed++;
    console.log(`FAIL  no scenario name contains "${filter}"`);
  }
  process.stdout.write(`${passed} passed, ${failed} failed\n`, () => process.exit(failed ? 1 : 0));
}
