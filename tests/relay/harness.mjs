// What scenarios import: their context and helpers, and the runner.
import assert from 'node:assert/strict';
import { randomInt, randomUUID, sign } from 'node:crypto';
import { get as httpGet } from 'node:http';
import { get as httpsGet } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import * as msgpack from '@msgpack/msgpack';
import WebSocket from 'ws';
import { eq, has } from './checks.mjs';
import { APP, Client, WAIT_MS } from './client.mjs';
import { TOKEN_KEY } from './settings.mjs';

export * from './settings.mjs';
export { UUID } from './shapes.mjs';
export { APP, Client, assert, eq, has, msgpack, randomUUID, sleep };

const SCENARIO_MS = 25000;
const RUN_MS = 38000;

export const ALL_P2P = { supported_transports: ['relay', 'direct', 'webrtc'], supported_topologies: ['relay', 'host', 'mesh'] };
export const DIRECT_ONLY = { supported_transports: ['relay', 'direct'], supported_topologies: ['relay', 'host'] };
export const OPS = { requested_capabilities: ['room_operation_ids'] };
export const PACKED = { game_data_format: 'message_pack' };

export const range = (n, from = 0) => Array.from({ length: n }, (_, i) => from + i);
export const ids = (list) => list.map((x) => x.id ?? x.player_id ?? x).sort();
export const sameIds = (actual, expected) => eq(ids(actual), ids(expected));
export const freshCode = () => range(6).map(() => 'ABCDEFGHJKLMNPQRSTUVWXYZ'[randomInt(24)]).join('');
export const entry = (snapshot, who) => snapshot.current_players.find((p) => p.id === who.id);
export const direct = (host, port) => ({ connection_info: { type: 'direct', host, port } });

export function connectToken({ app_id = APP, ttl = 120, nonce = randomUUID(), key = TOKEN_KEY } = {}) {
  const claims = JSON.stringify({ app_id, exp: Math.floor(Date.now() / 1000) + ttl, nonce });
  const signed = `sfct_v1.${Buffer.from(claims).toString('base64url')}`;
  return `${signed}.${sign(null, Buffer.from(signed), key).toString('base64url')}`;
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
      const where = error.stack?.match(/[\w-]+\.mjs:\d+/g)?.find((at) => !/^(harness|client|checks|shapes|ledger)\./.test(at));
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
