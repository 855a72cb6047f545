// The TCP and TLS connection under Godot's native socket.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createServer } from 'node:tls';
import { emptyFolder } from '../../tests/support/commands.js';
import { makeCertificate } from '../../tests/support/front.js';
import { until } from '../../tests/support/until.js';
import { assertNoErrors, ENGINES, start } from './engines.js';

test('Godot loses nothing that it writes while TLS is stalled', async (t) => {
  const certificate = makeCertificate(emptyFolder(t));
  const listener = createServer({ cert: certificate.pem, key: readFileSync(certificate.keyFile) }).listen(0, '127.0.0.1');
  t.after(() => listener.close());
  await once(listener, 'listening');
  const godot = start(t, [...ENGINES.godot('stall'), String(listener.address().port), certificate.file]);
  let socket;
  listener.on('secureConnection', (accepted) => (socket = accepted).on('error', () => {}).write('go'));

  await godot.says(/wrote \d+ lines/);
  let received = '';
  socket.setEncoding('latin1').on('data', (text) => (received += text));
  await until(() => received.endsWith('end\n'));
  const numbers = received.split('\n').slice(0, -2).map(Number);
  assert.equal(numbers.length, Number(godot.log.match(/wrote (\d+) lines/)[1]));
  assert.ok(numbers.every((number, i) => number === i));
  assertNoErrors(godot.log);
});

test('Godot looks a host up again after giving up on connecting to it', async (t) => {
  const godot = start(t, ENGINES.godot('lookup'));
  assert.equal(await godot.exited, 0, godot.log);
  assert.match(godot.log, /^forgotten by itself: false\nforgotten after giving up: true$/m);
  assertNoErrors(godot.log);
});
