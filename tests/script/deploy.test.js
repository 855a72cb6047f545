// `--rooms` on a real server: new rules at SIGHUP, and what reaches the log, the dashboard and the network.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import WebSocket from 'ws';
import { RoomClient } from '../../client/src/index.js';
import { SECRET, signToken } from '../rooms/server.mjs';
import { statusOf } from '../support/http.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';
import { gameFolder, tickshard, write } from './support.js';

const counter = (members = '') => `import { Room } from 'tickshard/room';
  class Base extends Room {
    maxCommandsPerSecond = 10_000;
    initialState() { return { count: 0 }; }
    parseCommand(raw) { return raw; }
    onCommand(_, [method, argument]) { this[method](argument); }
    add() { this.state.count += 1; }
  }
  export class Counter extends Base { ${members} }`;

async function start(t, members, options) {
  const folder = gameFolder(t, { 'rooms/counter.ts': counter(members) });
  const args = ['--rooms', join(folder, 'rooms')];
  const server = await startServer(t, 'tickshard', { args, env: { TICKSHARD_TOKEN_SECRET: SECRET }, ...options });

  /** Resolves to the log's line on the outcome. */
  async function deploy(files) {
    write(folder, files);
    server.log = '';
    process.kill(server.pid, 'SIGHUP');
    return (await until(() => /the rooms (have|keep).*\n/.exec(server.log)))[0];
  }

  async function play(room) {
    const url = `ws://127.0.0.1:${server.port}/rooms/${room}`;
    const client = new RoomClient(url, { token: signToken({ p: 'ann' }), WebSocket, reconnect: false });
    t.after(() => client.close());
    return client.opened();
  }
  return { server, folder, deploy, play };
}

test('rules change on every core while commands flow, and none is lost', async (t) => {
  const rules = (number) => `tickRate = ${20 + (number % 2) * 10}; view() { return { ...this.state, rules: ${number} }; }`;
  const { deploy, play } = await start(t, rules(0), { cores: 4 });
  const rooms = await Promise.all(Array.from({ length: 16 }, (_, index) => play(`counter/r${index}`)));
  const sent = rooms.map(() => []);
  const sending = setInterval(() => rooms.forEach((room, index) => sent[index].push(room.send(['add']))), 20);
  t.after(() => clearInterval(sending));
  for (let number = 1; number <= 5; number++) {
    assert.match(await deploy({ 'rooms/counter.ts': counter(rules(number)) }), /new rules: counter$/m);
    await until(() => rooms.every((room) => room.state.rules === number));
  }
  clearInterval(sending);
  await Promise.all(sent.flat());
  assert.deepEqual(rooms.map((room) => [room.status, room.state.count, room.tickRate]), sent.map(({ length }) => ['open', length, 30]));
  assert.match(await deploy({}), /have not changed/);
});

test('rules that do not load or migrate leave the old ones running, and the log says why', async (t) => {
  const { server, folder, deploy, play } = await start(t);
  const asleep = await play('counter/asleep');
  await asleep.send(['add']);
  asleep.close();
  await server.restart('SIGTERM');
  const awake = await play('counter/awake');
  const migrating = (body) => counter(`version = 2; add() { this.state.count += 10; } migrate(_, { count }) { ${body} }`);
  const picky = migrating("if (count === 1) throw new Error('odd'); return { count };");

  assert.match(await deploy({ 'rooms/counter.ts': `${counter()}\nlet = ;`, 'rooms/other.ts': counter() }), /keep.*rooms\/counter.ts:10:/);
  assert.match(await deploy({ 'rooms/counter.ts': picky }), /keep.*counter\/asleep.*odd at rooms\/counter.ts:9/);
  const checkSaves = tickshard(['check-saves', '--rooms', 'rooms', '--data-dir', join(server.directory, 'data')], folder);
  await assert.rejects(checkSaves, /counter\/asleep: .*odd/);
  await assert.rejects(play('other/a'), { reason: 'no_such_game' });
  await awake.send(['add']);
  await awake.send(['add']);

  const outdated = new Promise((resolve) => awake.on('outdated', resolve));
  assert.match(await deploy({ 'rooms/counter.ts': migrating('return { count: -count };') }), /new rules: counter, other/);
  assert.equal(await outdated, 2);
  await awake.send(['add']);
  assert.deepEqual([awake.state, (await play('counter/asleep')).state, (await play('other/a')).state], [{ count: 8 }, { count: -1 }, { count: 0 }]);
});

test('a task fetches from a real server, and outlives a change of the rules', async (t) => {
  const shop = createServer().listen(0, '127.0.0.1');
  t.after(() => shop.close().closeAllConnections());
  await once(shop, 'listening');
  const buy = `buy(url) { this.defer(async () => {
    const response = await fetch(url, { method: 'post', headers: { 'x-room': this.roomId }, body: 'é' });
    const { price } = await response.json();
    this.act(() => { this.state.count += price; this.state.got = [response.status, response.headers.get('X-Shop')]; });
  }); }`;
  const { deploy, play } = await start(t, buy);
  const room = await play('counter/a');
  const requested = once(shop, 'request');
  await room.send(['buy', `http://127.0.0.1:${shop.address().port}/`]);
  const [request, response] = await requested;
  assert.deepEqual([request.method, request.headers['x-room'], `${await request.toArray()}`], ['POST', 'a', 'é']);

  await deploy({ 'rooms/counter.ts': counter('view() { return { ...this.state, isNew: true }; }') });
  await until(() => room.state.isNew);
  await room.send(['add']);
  response.writeHead(402, { 'x-shop': 'open' }).end('{ "price": 7 }');
  await until(() => room.state.got);
  assert.deepEqual(room.state, { count: 8, got: [402, 'open'], isNew: true });
});

test('errors reach the log and the dashboard with their line, and the console is bounded', async (t) => {
  const members = "\nspin() { for (;;); }\nshout(text) { for (let n = 0; n < 500; n++) console.warn(text, { n }); }";
  const { server, play } = await start(t, members);
  const room = await play('counter/a');
  await room.send(['shout', 'a\nb']);
  await assert.rejects(room.send(['spin']), { reason: 'internal_error' });
  const fault = /it ran for more than 100 ms at rooms\/counter.ts:10/;
  await until(() => fault.test(server.log));
  assert.match(await (await fetch(`http://${server.admin}/api/status`)).text(), fault);
  assert.match(server.log, /WARN console: a b \{"n":0\}.*room="a"/);
  assert.ok(server.log.split('console:').length < 200 && server.log.includes('prints more than the log shows'));
});

test('a game of the folder is no demo, and a folder that does not load stops the start', async (t) => {
  const { server, folder, play } = await start(t, '', { config: '' });
  await play('counter/a');
  assert.equal(await statusOf(`${server.url}rooms/arena/a?token=${signToken({ p: 'ann' })}`, { upgrade: true }), 404);

  write(folder, { 'b.toml': 'rooms = "rooms"' });
  await assert.rejects(tickshard(['serve', '--rooms', 'rooms', '--pages', 'rooms'], folder), /the rooms/);
  write(folder, { 'rooms/counter.ts': counter('onHttp() {}') });
  await assert.rejects(tickshard(['check-config', 'b.toml'], folder), /rooms\/counter.ts: tickshard's rooms have no onHttp/);
});

test('a bad command among many in a large room is refused in the end, and the others count once', async (t) => {
  const members = "tickRate = 5; onJoin() { this.state.large = 'a'.repeat(50_000); } spoil() { this.state.bad = new Map(); }";
  const { server } = await start(t, members);
  const room = new RoomClient(`ws://127.0.0.1:${server.port}/rooms/counter/a`, { token: signToken({ p: 'ann' }), WebSocket });
  t.after(() => room.close());
  await room.opened();
  const add = () => Array.from({ length: 10 }, () => room.send(['add']));
  await Promise.all([...add(), assert.rejects(room.send(['spoil']), { reason: 'internal_error' }), ...add()]);
  assert.deepEqual([room.state.count, room.state.bad], [20, undefined]);
  assert.match(server.log, /state\.bad is an instance of Map/);
});
