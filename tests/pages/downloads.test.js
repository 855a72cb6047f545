import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { renameSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { emptyFolder } from '../support/commands.js';
import { makeCertificate } from '../support/front.js';
import { until } from '../support/until.js';
import { serve, writeFiles } from './support.js';

/** More than the sockets' buffers hold, so a download that is not read stays under way. */
const LARGE = randomBytes(16 << 20);

for (const scheme of ['http', 'https']) {
  test(`a download over ${scheme} that a deploy overtakes is whole`, async (t) => {
    const certificate = scheme === 'https' ? makeCertificate(emptyFolder(t)) : undefined;
    const { open, get, folder } = await serve(t, { 'a.pck': LARGE }, { certificate });
    const paused = await open('/a.pck');
    writeFiles(folder, { next: 'new' });
    renameSync(join(folder, 'next'), join(folder, 'a.pck'));
    assert.equal((await get('/a.pck')).text, 'new');
    assert.ok(LARGE.equals(await buffer(paused)));
  });
}

test('a file that is cut short ends its download with an error', async (t) => {
  const { open, folder } = await serve(t, { 'a.pck': LARGE });
  const paused = await open('/a.pck');
  truncateSync(join(folder, 'a.pck'));
  await assert.rejects(buffer(paused), /aborted/);
});

test('downloads are limited, and keep out neither other requests nor a shutdown', async (t) => {
  const config = 'trusted_proxies = ["127.0.0.1"]\n[limits]\ndownloads = 3\ndownloads_per_address = 2';
  const { server, open, get } = await serve(t, { 'a.pck': LARGE, small: '' }, { config });
  const from = (host) => ({ 'x-forwarded-for': `192.0.2.${host}` });
  const paused = [];
  for (const host of [1, 1, 2]) paused.push((await open('/a.pck', from(host))).on('error', () => {}));
  assert.deepEqual(paused.map((response) => response.statusCode), [200, 200, 200]);
  const [own, other] = [await get('/small', from(1)), await get('/small', from(3))];
  assert.deepEqual([own.status, other.status, (await get('/health')).status], [429, 503, 200]);
  assert.match(own.text, /downloads_per_address/);
  paused[0].destroy();
  await until(async () => (await get('/small', from(1))).status === 200);
  assert.equal(await server.stop('SIGTERM'), 0);
  paused.forEach((response) => response.destroy());
});
