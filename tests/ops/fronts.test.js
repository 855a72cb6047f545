import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { connect } from 'node:tls';
import { fileURLToPath } from 'node:url';
import WebSocket from 'ws';
import { makeCertificate, startNginx } from '../support/front.js';
import { BINARIES, startServer } from '../support/server.js';
import { PROBE, Site, range } from './site.js';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const ROOM_FLOWS = ['event/', 'seats/', 'handover/', 'spectators/', 'bad-tokens'];
const RELAY_FLOWS = ['rooms/', 'reconnect/', 'plans/', 'spectators/'];

for (const front of ['tls', 'nginx']) {
  test(`the room scenarios pass through ${front}`, (t) => {
    const binaries = ['--server', join(BINARIES, 'tickshard'), '--probe', join(BINARIES, PROBE)];
    return new Site(t).passes([beside('../rooms/run.mjs'), ...binaries, '--front', front, ...ROOM_FLOWS]);
  });

  test(`the relay scenarios pass through ${front}`, async (t) => {
    const site = new Site(t);
    const { file, env } = makeCertificate(site.directory);
    const theirs = beside('../relay/reference.json');
    const { output: config } = site.exec(['sh', '-c', '"$@" 2>/dev/null', '-', site.binary, 'import-config', theirs]);
    await site.start({ config, env: { TICKSHARD_LOG__LEVEL: 'info', ...(front === 'tls' && env) } });
    const nginx = front === 'nginx' && (await startNginx(site.port));
    if (nginx) site.defer(nginx.stop);
    const base = nginx.base ?? `wss://127.0.0.1:${site.port}`;
    await site.passes([beside('../relay/run.mjs'), base, ...RELAY_FLOWS], { NODE_EXTRA_CA_CERTS: file });
  });
}

test('SIGHUP takes a new certificate, keeps the old if the new is bad, and drops nobody', async (t) => {
  const site = new Site(t, PROBE);
  const [first, second] = ['first', 'second'].map((name) => makeCertificate(site.directory, name));
  const ca = [first.pem, second.pem];
  const server = await site.start({ env: first.env });
  const player = new WebSocket(`wss://127.0.0.1:${site.port}${site.path('probe/a', 'ann')}`, { ca });
  site.defer(() => player.on('error', () => {}).terminate());
  await once(player, 'message');

  async function reload(logged) {
    server.log = '';
    server.child.kill('SIGHUP');
    await server.says(logged);
    const socket = connect({ host: '127.0.0.1', port: site.port, ca });
    await once(socket, 'secureConnect');
    const { subject } = socket.getPeerCertificate();
    socket.destroy();
    return subject.CN;
  }
  writeFileSync(first.file, second.pem.subarray(0, 200));
  assert.equal(await reload(/old certificate stays.*not a whole PEM/), 'first');
  copyFileSync(second.file, first.file);
  assert.equal(await reload(/old certificate stays.*is not the key/), 'first');
  copyFileSync(second.keyFile, first.keyFile);
  assert.equal(await reload(/reloaded/), 'second');
  player.ping();
  await once(player, 'pong');
});

test("behind nginx, limits follow the client's address and not its claim", async (t) => {
  const site = new Site(t, PROBE);
  await site.start({ config: 'guests = true\ntrusted_proxies = ["127.0.0.1"]\nlimits.guests_per_address_per_hour = 1' });
  const nginx = await startNginx(site.port);
  site.defer(nginx.stop);
  const guest = (localAddress, claim) => {
    const options = { method: 'POST', port: new URL(nginx.base).port, headers: { 'X-Forwarded-For': claim } };
    return site.status('/play/api/accounts/guest', { ...options, localAddress });
  };
  assert.equal(await guest('127.0.0.2', '192.0.2.1'), 200);
  assert.equal(await guest('127.0.0.2', '192.0.2.2'), 429);
  assert.equal(await guest('127.0.0.3', '127.0.0.2'), 200);
});

test("one nginx worker holds more players than Debian's default allows", async (t) => {
  const site = new Site(t);
  await site.start({ config: 'demos = true' });
  const nginx = await startNginx(site.port);
  site.defer(nginx.stop);
  const sockets = [];
  for (const batch of range(12)) {
    const open = (n) => new WebSocket(`${nginx.base}${site.path(`arena/r${batch}`, `p${n}`)}`, { perMessageDeflate: false });
    const opened = range(50).map(open);
    site.defer(() => opened.forEach((socket) => socket.on('error', () => {}).terminate()));
    await Promise.all(opened.map((socket) => once(socket, 'message')));
    sockets.push(...opened);
  }
  assert.equal(sockets.filter((socket) => socket.readyState === WebSocket.OPEN).length, 600);
});

test("HAProxy's default health check passes", async (t) => {
  const { port } = await startServer(t);
  for (const path of ['/', '/health', '/readyz']) {
    const socket = createConnection(port, '127.0.0.1');
    socket.write(`OPTIONS ${path} HTTP/1.0\r\n\r\n`);
    assert.match(await text(socket), /^HTTP\/1\.1 200 /, path);
  }
});

test('a client that has P-384 too gets the cheaper X25519, even with a P-384 certificate', async (t) => {
  const site = new Site(t, PROBE);
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-384', '-nodes', '-keyout', 'key.pem'];
  site.exec(['openssl', 'req', '-x509', ...key, '-subj', '/CN=localhost', '-out', 'cert.pem']);
  await site.start({ env: { TICKSHARD_TLS__CERTIFICATE_FILE: 'cert.pem', TICKSHARD_TLS__KEY_FILE: 'key.pem' } });
  const ca = readFileSync(join(site.directory, 'cert.pem'));
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    const socket = connect({ host: '127.0.0.1', port: site.port, servername: 'localhost', ca, maxVersion, ecdhCurve: 'X25519:P-384' });
    await once(socket, 'secureConnect');
    assert.equal(socket.getEphemeralKeyInfo().name, 'X25519');
    socket.destroy();
  }
});
