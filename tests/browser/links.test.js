// Refusals, outages and pauses, as the client meets them in a browser.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openClientTab, openWindow } from '../support/browser.js';
import { emptyFolder } from '../support/commands.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { until } from '../support/until.js';

const SECRET = 'a secret for tests';

function sign(claims, secret = SECRET) {
  const signed = `v1.${Buffer.from(JSON.stringify({ p: 'ann', e: 2 ** 32, ...claims })).toString('base64url')}`;
  return `${signed}.${createHmac('sha256', secret).update(signed).digest('base64url')}`;
}

/** A page whose origin is the server's. The proxy is another origin. */
async function setUp(t, { config, proxy: proxyOptions, ...windowOptions } = {}) {
  const file = config && join(emptyFolder(t), 'tickshard.toml');
  if (file) writeFileSync(file, config);
  const options = { env: { TICKSHARD_TOKEN_SECRET: SECRET }, args: file ? ['--config', file] : [] };
  const server = await startServer(t, 'examples/probe', options);
  const proxy = await startProxy(t, server, proxyOptions);
  const page = await openClientTab(await openWindow(t, windowOptions), server.url);
  return { server, proxy, page };
}

/** Puts a RoomClient in `window.room`, and waits for its seat. `window.sockets` counts its attempts. */
const enter = (page, proxy, options) =>
  page.evaluate(
    async ([url, options]) => {
      Object.assign(window, { sockets: 0, causes: [] });
      class Counted extends WebSocket {
        constructor(address) {
          super(address);
          window.sockets++;
        }
      }
      window.room = new window.tickshard.RoomClient(url, { WebSocket: Counted, ...options });
      window.room.on('status', (_, cause) => cause && window.causes.push(cause.reason));
      await new Promise((resolve) => window.room.on('state', resolve));
    },
    [`${proxy.url}rooms/probe/a`, { token: sign(), ...options }],
  );

const reaches = (page, status) => until(() => page.evaluate((status) => window.room.status === status, status));

/** Makes a client, and gives the reason for which it closes. With the token `guest` it is one. */
const closesWith = (page, url, token) =>
  page.evaluate(
    ([url, token]) => {
      const { guest, RelayClient, RoomClient } = window.tickshard;
      const client = url.endsWith('/ws')
        ? new RelayClient(url, { game: 'g' })
        : new RoomClient(url, { token: token === 'guest' ? guest() : (token ?? undefined) });
      return new Promise((resolve) => client.on('status', (status, cause) => resolve(`${status} ${cause?.reason}`)));
    },
    [url, token],
  );

test('each failure that cannot mend closes the client with its reason, and is logged once', async (t) => {
  const { server, proxy, page } = await setUp(t, { config: 'guests = false', expected: /\(\w+\)$/ });
  const cases = [
    ['rooms/probe/a', sign({ e: 1 }), 'token_expired'],
    ['rooms/probe/a', sign({}, 'some other secret'), 'token_invalid'],
    ['rooms/probe/a', sign({ s: 'b' }), 'token_for_another_room'],
    ['rooms/probe/a', undefined, 'token_missing'],
    ['rooms/porbe/a', sign(), 'no_such_game'],
    ['room/probe/a', sign(), 'bad_address'],
    ['v3/ws', undefined, 'relay_off'],
    ['rooms/probe/a', 'guest', 'guests_off'],
  ];
  for (const [path, token, reason] of cases) {
    // Firefox delays sockets to a port where many have failed, so each case has its own.
    const { url } = await startProxy(t, server);
    const results = await Promise.all([url, url].map((base) => closesWith(page, base + path, token)));
    assert.deepEqual(results, [`closed ${reason}`, `closed ${reason}`]);
  }
  assert.equal(await closesWith(page, `${server.url}rooms/probe/a`, sign({ p: 'two words' })), 'closed token_invalid');
  assert.equal(await closesWith(page, `${proxy.url}rooms/probe/a`, sign()), 'open undefined');

  await until(() => server.log.includes('malformed player id'));
  const logged = [...server.log.matchAll(/was refused.*reason="(\w+)"/g)].map(([, reason]) => reason);
  assert.deepEqual(logged, [...cases.slice(0, -1).map(([, , reason]) => reason), 'token_invalid']);
  assert.doesNotMatch(server.log, /v1\./);
});

test("a relay that does not allow the page's origin says so, also to its own pages", async (t) => {
  const config = '[relay]\nopen = true\nallowed_origins = ["https://game.example"]';
  const { server, proxy, page } = await setUp(t, { config, expected: /allowed_origins/ });
  for (const { url } of [server, proxy])
    assert.equal(await closesWith(page, `${url}v3/ws`), 'closed origin_not_allowed');
});

test('after an outage with many failed attempts, the first socket gets the seat back', async (t) => {
  const { proxy, page } = await setUp(t);
  await enter(page, proxy);
  proxy.down = true;
  proxy.cut();
  await until(() => page.evaluate(() => window.causes.length >= 6));
  const [failed, firefox] = await page.evaluate(() => [window.sockets - 1, navigator.userAgent.includes('Firefox')]);
  assert.ok(firefox ? failed === 2 : failed >= 5, `${failed} sockets failed`);
  proxy.down = false;
  await reaches(page, 'open');
  await page.evaluate(() => window.room.send({ type: 'add', n: 1 }));
});

test('a player who leaves during an outage stays away', async (t) => {
  const { server, proxy, page } = await setUp(t);
  const witness = await openClientTab(page.context(), server.url);
  await enter(witness, server, { token: sign({ p: 'bob' }) });
  await enter(page, proxy);
  proxy.down = true;
  proxy.cut();
  await reaches(page, 'connecting');
  assert.equal(await page.evaluate(() => window.room.leave().then(() => window.room.status)), 'closed');
  proxy.down = false;
  const log = () => witness.evaluate(() => window.room.state.log.join(' '));
  await until(async () => (await log()).includes('leave:ann'));
  assert.equal(await log(), 'join:bob join:ann disconnect:ann leave:ann');
});

test('a command to a silent server ends the link long before the next regular ping', async (t) => {
  const { server, proxy, page } = await setUp(t);
  await enter(page, proxy, { timeoutMs: 5000, pingIntervalMs: 600_000 });
  await page.evaluate(() => window.room.ping());
  process.kill(server.pid, 'SIGSTOP');
  const sent = page.evaluate(() => window.room.send({ type: 'add', n: 1 }).then(() => window.room.state.count));
  await reaches(page, 'connecting');
  process.kill(server.pid, 'SIGCONT');
  assert.deepEqual([await sent, await page.evaluate(() => window.causes[0])], [1, 'timeout']);
});

test('a page that stood still for longer than timeoutMs keeps its link and its clock', async (t) => {
  const { proxy, page } = await setUp(t);
  await enter(page, proxy, { timeoutMs: 5000 });
  const { ahead, causes } = await page.evaluate(async () => {
    const { room, causes } = window;
    const others = new window.tickshard.BufferedInterpolator(room, ['ticks']);
    room.on('state', (view) => others.update({ view }));
    await room.send({ type: 'run', running: true, whileEmpty: true });
    const pong = room.ping();
    for (const end = Date.now() + 7000; Date.now() < end;);
    await pong;
    // The smallest of many distances, since a loaded machine makes any one view late.
    const ahead = { server: Infinity, drawn: Infinity };
    for (let frame = 0; frame < 100; frame++) {
      await new Promise((resolve) => setTimeout(resolve, 30));
      if (frame < 50) continue;
      ahead.server = Math.min(ahead.server, room.serverTick() - room.tick);
      ahead.drawn = Math.min(ahead.drawn, others.drawnTick() - room.tick);
    }
    return { ahead, causes };
  });
  assert.deepEqual(causes, []);
  assert.ok(Math.abs(ahead.server) < 8 && ahead.drawn < 0, JSON.stringify(ahead));
});

test('serverNow() is right on a device whose clock is slow, for a spectator, and after a busy start', async (t) => {
  const { proxy, page } = await setUp(t);
  await page.evaluate(() => {
    const realNow = Date.now;
    Date.now = () => realNow() - 120_000;
    // The page is busy for three seconds just as its greeting comes.
    window.WebSocket = class extends WebSocket {
      constructor(url) {
        super(url);
        this.addEventListener('open', () => {
          for (const end = realNow() + 3000; realNow() < end;);
        });
      }
    };
    window.errorMs = () => Math.abs(window.room.serverNow() - realNow());
  });
  for (const spectate of [false, true]) {
    await enter(page, proxy, { spectate });
    await until(async () => (await page.evaluate(() => window.errorMs())) < 1000);
  }
});
