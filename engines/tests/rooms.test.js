// Each engine's client in the rooms of a real server.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECRET } from '../../tests/rooms/server.mjs';
import { emptyFolder } from '../../tests/support/commands.js';
import { makeCertificate } from '../../tests/support/front.js';
import { startServer } from '../../tests/support/server.js';
import { until } from '../../tests/support/until.js';
import { ENGINES, startPuppet } from './engines.js';
import { startGame, tokenOf } from './support.js';

const PROBE = 'examples/probe';
const add = (n) => ({ type: 'add', n });

for (const engine of Object.keys(ENGINES)) {
  test(`${engine} plays beside JavaScript, is refused, follows a handover and leaves`, async (t) => {
    const { puppet, join, bob: joinBob } = await startGame(t, engine, PROBE);
    const bob = await joinBob('probe/first');
    join('probe/first');
    const doc = { text: 'é漢😀\v\x01"\\', long: 'x'.repeat(15_000), whole: 2 ** 53 - 1, part: -0.25 };
    assert.equal(await puppet.send({ type: 'set', doc }), '');
    await until(() => bob.state.doc.text);
    assert.deepEqual(bob.state.doc, doc);
    assert.equal(await puppet.send({ type: 'say', text: 'x'.repeat(70_000) }), 'message_too_large');
    // An answer also shows that the client is connected again, and so will hear what Bob says.
    assert.equal(await puppet.send(add(-1)), 'negative');
    await bob.send({ type: 'say', text: 'hello' });
    assert.deepEqual(await puppet.next('message'), ['hello']);
    assert.ok(Math.abs((await puppet.get('time')) - Date.now()) < 5000);

    // The ack and the close arrive together.
    assert.equal(await puppet.send({ type: 'move', room: 'second' }), '');
    assert.deepEqual(await puppet.next('moved'), ['second']);
    await until(() => puppet.state.log.includes('arrive:ann'));
    const watcher = await joinBob('probe/second');
    assert.equal(await puppet.get('left', 'leave'), '');
    await until(() => watcher.state.log.includes('leave:ann'));
  });

  test(`${engine} counts every command once through cuts, kill -9 and a deploy`, async (t) => {
    const { server, proxy, puppet, join } = await startGame(t, engine, PROBE, { roundTripMs: 30 });
    join('probe/counted', { token: tokenOf('ann'), keepCommandsMs: 60_000 });
    let sent = 0;
    const playFor = async (commands) => {
      for (const end = sent + commands; sent < end; sent++, await sleep(15)) puppet.do('send', add(1));
    };
    const allAnswered = () => until(() => puppet.all('outcome').length === sent);
    const openings = () => puppet.all('status').filter(([status]) => status === 'open').length;
    await playFor(5).then(allAnswered);
    for (const fault of [proxy.cut, () => server.restart('SIGKILL'), () => server.restart('SIGTERM')]) {
      await playFor(10);
      const before = openings();
      await Promise.all([fault(), playFor(20)]);
      await until(() => openings() > before);
      await allAnswered();
    }
    assert.deepEqual(puppet.all('outcome').flat(), Array(sent).fill(''));
    assert.equal(puppet.state.count, sent);
    assert.ok(openings() >= 4);
  });

  test(`${engine} keeps its guest across launches, and mends a damaged one`, async (t) => {
    const { url } = await startServer(t);
    const guest = `${emptyFolder(t)}/guest.json`;
    const launch = async () => {
      const puppet = await startPuppet(t, engine);
      puppet.do('join', `${url.replace('127.0.0.1', 'localhost')}rooms/arena/guests`, { guest });
      await puppet.next('state');
      return (await puppet.get('look')).you;
    };
    const edit = (pattern, text) => writeFileSync(guest, readFileSync(guest, 'utf8').replace(pattern, text));
    const first = await launch();
    edit(/"renewAt":\d+/, '"renewAt":0');
    assert.equal(await launch(), first);
    assert.doesNotMatch(readFileSync(guest, 'utf8'), /"renewAt":0/);
    edit(/v1\./, 'v1.x');
    assert.notEqual(await launch(), first);
  });

  test(`${engine} asks a token function again, and stops for a fixed token that is refused`, async (t) => {
    const { puppet, join } = await startGame(t, engine, PROBE);
    const expired = tokenOf('ann', { e: 1 });
    join('probe/tokens', { token: expired });
    assert.deepEqual(await puppet.next('status'), ['closed', 1006, 'token_expired']);
    await puppet.running.says(/tickshard: .*\(token_expired\)/);
    assert.ok(!puppet.running.log.includes(expired));

    join('probe/tokens', { tokens: ['', expired, tokenOf('ann')] });
    await puppet.next('state');
    assert.deepEqual(puppet.all('status').slice(1), [['connecting', 1006, 'token_failed'], ['connecting', 1006, 'token_expired'], ['open']]);
    assert.deepEqual(puppet.all('token').flat(), ['tokens', 'tokens', 'tokens']);
  });

  test(`${engine} predicts its inputs, and ends where the room says`, async (t) => {
    const { puppet, join, bob: joinBob } = await startGame(t, engine, 'examples/range', { roundTripMs: 100 });
    const bob = await joinBob('range/inputs');
    join('range/inputs');
    puppet.do('predict', {});
    // Slowly, since the prediction is ahead only until the room's player reaches the wall.
    puppet.do('controls', { x: 0.1 });
    await until(async () => (await puppet.get('draw')).own > puppet.state?.places.ann && puppet.state.places.ann > 10);
    puppet.do('controls', { x: 0 });
    await until(async () => Math.abs((await puppet.get('draw')).own - bob.state.places.ann) < 1e-6);
    assert.equal(await puppet.send({ type: 'shoot', x: 0 }), '');
  });

  test(`${engine} connects over TLS, and only to a server that it trusts`, async (t) => {
    const certificate = makeCertificate(emptyFolder(t));
    const { url } = await startServer(t, PROBE, { certificate, env: { TICKSHARD_TOKEN_SECRET: SECRET } });
    const join = (puppet) => puppet.do('join', `${url}rooms/probe/tls`, { token: tokenOf('ann') });
    const wary = await startPuppet(t, engine, { expectedErrors: /^ERROR: .*TLS handshake.*/gm });
    join(wary);
    assert.deepEqual(await wary.next('status'), ['connecting', 1006, '']);

    const puppet = await startPuppet(t, engine, { env: { SSL_CERT_FILE: certificate.file } });
    if (engine === 'godot') puppet.do('trust', certificate.file);
    join(puppet);
    for (const letter of 'abc') assert.equal(await puppet.send({ type: 'set', doc: letter.repeat(16_000) }), '');
    assert.equal(puppet.state.doc, 'c'.repeat(16_000));
    assert.equal(await puppet.send({ type: 'move', room: 'next' }), '');
    await until(() => puppet.state.log.includes('arrive:ann'));
  });
}

test("Godot's socket for web exports plays and connects again, when it is run natively", async (t) => {
  const { proxy, puppet, join } = await startGame(t, 'godot', PROBE);
  puppet.do('useBrowserSocket');
  join('probe/web');
  assert.equal(await puppet.send(add(1)), '');
  proxy.cut();
  assert.equal(await puppet.send(add(2)), '');
  assert.equal(puppet.state.count, 3);
});

test('a Godot node joins its url by itself, and plays while the game is paused', async (t) => {
  const { proxy, puppet } = await startGame(t, 'godot', PROBE);
  puppet.do('pause');
  puppet.do('joinByProperty', `${proxy.url}rooms/probe/paused`, tokenOf('ann'));
  await puppet.next('state');
  assert.equal(await puppet.send(add(1)), '');
});

test('two Godot nodes that join at once at the first launch are one guest', async (t) => {
  const { proxy, puppet } = await startGame(t, 'godot', 'tickshard');
  puppet.do('joinTwice', `${proxy.url}rooms/arena/`);
  assert.deepEqual(await puppet.next('you'), await puppet.next('you'));
});
