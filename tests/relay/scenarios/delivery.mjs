import { LIMIT, PACKED, TIME_MS, assert, entry, eq, freshCode, has, msgpack, range, suite } from '../harness.mjs';

const { scenarios, test, flood } = suite('delivery');
export default scenarios;

const pack = (value) => Buffer.from(msgpack.encode(value));
const reasons = (stream) => [...new Set(stream.omitted.values())];

test('payload-is-opaque', async (t) => {
  const [a, b, c] = await t.room([2, 2, 3]);
  const values = [null, false, 0, -1.5, '', 'é "q" \\ \n \u0000 🐟', [], {}, { type: 'Ping', data: { seq: 9, deep: [[[{ a: null }]]] } }];
  for (const value of values) a.play(value);
  for (const m of [b, c]) for (const data of values) await m.expect('GameData', { from_player: a.id, data });
  a.raw('{"data":{"data":[18446744073709551615,-9223372036854775808]},"type":"GameData"}');
  await b.expect('GameData');
  assert.match(b.lastText, /18446744073709551615,\s*-9223372036854775808/);
  await a.quiet();
});

test('per-sender-order-and-stamps', async (t) => {
  const all = await t.room([3, 3, 2, 3]);
  for (const n of range(200)) for (const c of all) c.play(n);
  for (const c of all) {
    const next = new Map(all.filter((m) => m !== c).map((m) => [m.id, 0]));
    for (let i = 0; i < 600; i++) {
      const got = await c.expect('GameData');
      const n = next.get(got.from_player);
      has(got, { data: n, ...(c.version === 3 && { seq: n + 1, epoch: 1, class: undefined }) });
      next.set(got.from_player, n + 1);
    }
  }
});

test('classes-are-echoed-to-v3-and-stripped-for-v2', async (t) => {
  const [a, b, old] = await t.room([3, 3, 2]);
  const kinds = [{}, { class: 'reliable' }, { class: 'volatile' }, { class: 'latest', key: 0 }, { class: 'latest', key: 4294967295 }];
  for (const [i, kind] of kinds.entries()) {
    a.play(i, kind);
    await b.expect('GameData', { data: i, seq: i + 1, class: kind.class, key: kind.key });
    await old.expect('GameData', { data: i });
  }
});

test('illegal-class-and-key', async (t) => {
  const [a, b, old] = await t.room([3, 3, 2]);
  for (const kind of [{ class: 'latest' }, { key: 1 }, { class: 'reliable', key: 1 }, { class: 'volatile', key: 1 }]) {
    await a.play('no', kind).error('INVALID_DELIVERY_CLASS');
  }
  const malformed = [{ class: null }, { key: null }, { class: 'bulk' }, ...[null, -1, 2 ** 32, 1.5, '1'].map((key) => ({ class: 'latest', key }))];
  for (const kind of malformed) await a.play('no', kind).error('INVALID_INPUT');
  for (const kind of [{ class: 'reliable' }, { class: 'latest', key: 1 }]) await old.play('no', kind).error('INVALID_DELIVERY_CLASS');
  a.play('yes');
  await b.expect('GameData', { data: 'yes', seq: 1 });
});

test('baselines-final-seq-and-epochs', async (t) => {
  const [a] = await t.room([3]);
  for (const n of range(3)) a.play(n);
  await a.sync();
  const b = await t.v3();
  has(entry(await b.join([a]), a), { epoch: 1, seq: 3 });
  a.play('fourth');
  await b.expect('GameData', { data: 'fourth', epoch: 1, seq: 4 });
  await a.send('LeaveRoom').expect('RoomLeft');
  await b.expect('PlayerLeft', { player_id: a.id, epoch: 1, final_seq: 4 });
  await b.expect('AuthorityChanged');
  await a.send('JoinRoom', a.joinFields(b)).expect('RoomJoined', { player_id: a.id });
  has((await b.expect('PlayerJoined')).player, { id: a.id, epoch: 2, seq: 0 });
  a.play('again');
  await b.expect('GameData', { epoch: 2, seq: 1 });
});

test('binary-envelopes-and-json-fallback', async (t) => {
  const [a, b, json3, json2] = await t.room([PACKED, PACKED, 3, 2]);
  const packed2 = await t.v2(PACKED);
  await packed2.join([a, b, json3, json2]);
  const value = { hp: 7, tags: ['x', null, true], at: -2.5 };
  a.play('text').raw(pack(value));
  for (const m of [b, json3, json2, packed2]) await m.expect('GameData', { data: 'text' });
  await b.expect('Binary', { from_player: a.id, encoding: 'message_pack', payload: pack(value), seq: 2, epoch: 1 });
  await packed2.expect('Binary', { from_player: a.id, encoding: 'message_pack', payload: pack(value) });
  await json3.expect('GameData', { from_player: a.id, data: value, seq: 2, class: undefined });
  await json2.expect('GameData', { from_player: a.id, data: value });
  await json3.raw(pack(1)).error('INVALID_INPUT');
  await (await t.v3(PACKED)).raw(pack(1)).error('NOT_IN_ROOM');
});

test('unconvertible-binary-is-reported', async (t) => {
  const [a, packed, json3, json2] = await t.room([PACKED, PACKED, 3, 2]);
  const truncated = Buffer.from([0x93, 0x01]);
  a.raw(truncated).play('next');
  await packed.expect('Binary', { payload: truncated, seq: 1 });
  for (const m of [json3, json2]) {
    has(await m.take('Error'), { error_code: 'UNSUPPORTED_GAME_DATA_FORMAT' });
    await m.expect('GameData', { data: 'next' });
  }
  eq([...(await json3.settled(a, 2)).omitted], [[1, 'unsupported_format']]);
  assert.ok(json3.history.indexOf('DeliveryReport') < json3.history.indexOf('Error'), 'the report must precede the advisory');
  await a.quiet();
});

flood('latest-keeps-newest-per-key', async (t) => {
  const [a, slow] = await t.room([3, 3]);
  slow.stall();
  const base = a.plug();
  for (const n of range(600)) a.play(n, { class: 'latest', key: n % 3 });
  await a.sync();
  slow.resume();
  const stream = await slow.settled(a, base + 600);
  eq(stream.delivered, [...range(base, 1), ...range(3, base + 598)]);
  eq(reasons(stream), ['latest_superseded']);
  eq(slow.inbox.slice(-3).map((m) => [m.data.key, m.data.data]), [[0, 597], [1, 598], [2, 599]]);
  has(slow.ledger.counters.latest, { superseded: 597, dropped_full: 0 });
});

flood('volatile-drops-oldest-and-never-blocks', async (t) => {
  const [a, slow] = await t.room([3, 3]);
  slow.stall();
  const base = a.plug();
  const count = 2 * LIMIT.dataQueue;
  for (const n of range(count)) a.play(n, { class: 'volatile' });
  await a.sync();
  slow.resume();
  const stream = await slow.settled(a, base + count);
  eq(reasons(stream), ['volatile_dropped']);
  assert.ok(stream.omitted.size >= count - LIMIT.dataQueue);
  eq([...stream.omitted.keys()].sort((x, y) => x - y), range(stream.omitted.size, base + 1), 'the oldest volatile messages go first');
  eq(stream.last, base + count);
  await a.quiet();
});

flood('report-rolls-over-past-256-ranges', async (t) => {
  const [a, slow] = await t.room([3, 3]);
  slow.stall();
  const base = a.plug();
  for (const n of range(400)) a.play(n, { class: 'latest', key: 1 }).play(n);
  await a.sync();
  slow.resume();
  const stream = await slow.settled(a, base + 800);
  eq([...stream.omitted.keys()].sort((x, y) => x - y), range(399).map((n) => base + 1 + 2 * n));
  assert.ok(slow.ledger.reports.length >= 2);
});

flood('latest-into-a-full-queue', async (t) => {
  const [a, slow] = await t.room([3, 3]);
  slow.stall();
  const base = a.plug();
  const count = LIMIT.dataQueue + 200;
  for (const n of range(50)) a.play(n, { class: 'volatile' });
  for (const key of range(count)) a.play(key, { class: 'latest', key });
  await a.sync();
  slow.resume();
  const stream = await slow.settled(a, base + 50 + count);
  for (const seq of range(50, base + 1)) eq(stream.omitted.get(seq), 'volatile_dropped', 'volatile yields to latest');
  eq(stream.omitted.get(base + 51), undefined, 'a queued latest is not evicted by another key');
  eq(stream.omitted.get(base + 50 + count), 'latest_dropped_full');
});

flood('control-overtakes-data-and-the-tail-still-arrives', async (t) => {
  const [slow, a] = await t.room([3, 3]);
  slow.stall();
  const sent = a.plug();
  await t.leave(a, []);
  await a.quiet();
  slow.resume();
  await slow.until('PlayerLeft', () => slow.history.includes('PlayerLeft'));
  eq((await slow.settled(a, sent)).delivered, range(sent, 1));
  assert.ok(slow.history.indexOf('PlayerLeft') < slow.history.lastIndexOf('GameData'), 'control has priority on v3');
  has(await slow.take('PlayerLeft'), { player_id: a.id, final_seq: sent });
});

flood('v2-recipient-gets-everything-in-fifo-order', async (t) => {
  const [slow, a] = await t.room([2, 3]);
  slow.stall();
  const base = a.plug();
  for (const n of range(200)) a.play(n, n % 2 ? { class: 'volatile' } : { class: 'latest', key: 1 });
  await t.leave(a, []);
  slow.resume();
  for (let i = 0; i < base; i++) await slow.expect('GameData');
  for (const data of range(200)) await slow.expect('GameData', { data });
  await slow.expect('PlayerLeft', { player_id: a.id });
});

flood('a-stalled-client-is-in-its-next-room-at-once', async (t) => {
  const [a, slow] = await t.room([3, 3]);
  const [next] = await t.room([3], { room_code: freshCode() });
  await t.changeRoomStalled(slow, a, next);
});

for (const version of [2, 3]) {
  flood(`slow-consumer-v${version}-closes-4002`, async (t) => {
    const [a, slow, healthy] = await t.room([3, version, 3]);
    slow.stall();
    const base = a.plug();
    slow.play('upstream still works');
    const count = LIMIT.dataQueue + 100;
    for (const n of range(count)) a.play(n);
    has(await a.take('PlayerLeft', TIME_MS.slowConsumer + 6000), { player_id: slow.id });
    slow.resume();
    await slow.closed(4002, 'slow_consumer');
    const got = slow.inbox.filter((m) => m.type === 'GameData').slice(base).map((m) => m.data.data);
    eq(got, range(got.length), 'what did arrive is a gap-free prefix');
    has(await a.take('GameData'), { data: 'upstream still works' });
    eq((await healthy.settled(a, base + count)).omitted.size, 0);
    await a.quiet();
  });
}
