import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { renameSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { brotliCompressSync, gunzipSync } from 'node:zlib';
import { emptyFolder } from '../support/commands.js';
import { BINARIES } from '../support/server.js';
import { serve, writeFiles } from './support.js';

const TEXT = 'All work and no play. '.repeat(5000);
const ANY = { 'accept-encoding': 'gzip, deflate, br' };

test('a file of any name is served with its type', async (t) => {
  const types = {
    'index.html': 'text/html; charset=utf-8',
    'My Game 100%.wasm': 'application/wasm',
    'schön/日本 #1?+.js': 'text/javascript; charset=utf-8',
    'game.pck': 'application/octet-stream',
    'client/own.css': 'text/css; charset=utf-8',
  };
  const { get } = await serve(t, { ...Object.fromEntries(Object.keys(types).map((name) => [name, name])), empty: '' });
  for (const [name, type] of Object.entries(types)) {
    const { text, headers } = await get(`/${name.split('/').map(encodeURIComponent).join('/')}?v=1`);
    assert.deepEqual([text, headers['content-type'], headers['cross-origin-opener-policy']], [name, type, undefined]);
  }
  assert.equal((await get('/')).text, 'index.html');
  assert.equal((await get('/empty')).headers['content-length'], '0');
  assert.equal((await get('/client/index.js')).status, 200);
  const head = await get('/game.pck', {}, 'HEAD');
  assert.deepEqual([head.headers['content-length'], head.text], ['8', '']);
});

test('a folder has its index, behind a slash', async (t) => {
  const { get } = await serve(t, { 'a b/index.html': 'inner', 'bare/file': '' }, { config: '' });
  assert.equal((await get('/a%20b?room=1')).headers.location, './a%20b/?room=1');
  assert.equal((await get('/a%20b/')).text, 'inner');
  for (const path of ['/', '/bare', '/bare/', '/bare/file/']) assert.equal((await get(path)).status, 404, path);
});

test('nothing outside the folder is served, nor a dotfile', async (t) => {
  const { get, folder, outside } = await serve(t, { '.env': 'secret', '.git/config': 'secret', 'a/b.txt': 'public' });
  writeFiles(outside, { 'secret.txt': 'secret', 'web2/x': 'secret' });
  const links = { out: '../secret.txt', up: '..', twin: '../web2/x', env: '.env', inner: 'a/b.txt' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  const paths = ['/.env', '/%2eenv', '/.git/config', '/../secret.txt', '/a/%2e%2e%2f%2e%2e/secret.txt', `/${outside}/secret.txt`];
  paths.push('/out', '/up/secret.txt', '/twin', '/env', '/pipe', '/a%00', '/%ff', `/${'x'.repeat(5000)}`, '/a/b.txt.gz');
  for (const path of paths) assert.equal((await get(path, ANY)).status, 404, path);
  assert.equal((await get('/inner')).text, 'public');
});

test('an ETag holds until the file changes, even to one of the same size and date', async (t) => {
  const { get, folder } = await serve(t, { 'a.txt': 'one' }, { config: 'cross_origin_isolation = true' });
  utimesSync(join(folder, 'a.txt'), 1, 1);
  for (const path of ['/a.txt', '/client/index.js']) {
    const { status, headers } = await get(path, { 'if-none-match': (await get(path)).headers.etag });
    const isolation = [headers['cross-origin-opener-policy'], headers['cross-origin-embedder-policy']];
    assert.deepEqual([status, headers['cache-control'], ...isolation], [304, 'no-cache', 'same-origin', 'require-corp']);
  }
  const { etag } = (await get('/a.txt')).headers;
  writeFiles(folder, { next: 'two' });
  utimesSync(join(folder, 'next'), 1, 1);
  renameSync(join(folder, 'next'), join(folder, 'a.txt'));
  assert.equal((await get('/a.txt', { 'if-none-match': etag })).text, 'two');
});

test('a range is of the plain bytes, and only of the version that was asked for', async (t) => {
  const { get } = await serve(t, { 'a.txt': TEXT });
  const part = await get('/a.txt', { ...ANY, range: 'bytes=4-7' });
  assert.deepEqual([part.status, part.text, part.headers['content-range']], [206, 'work', `bytes 4-7/${TEXT.length}`]);
  assert.equal((await get('/a.txt', { range: 'bytes=-6', 'if-range': part.headers.etag })).text, 'play. ');
  assert.equal((await get('/a.txt', { range: 'bytes=-6', 'if-range': '"older"' })).text, TEXT);
  assert.equal((await get('/a.txt', { range: 'bytes=0-1,5-6' })).text, TEXT);
  assert.equal((await get('/a.txt', { range: 'bytes=999999-' })).status, 416);
  assert.equal((await get('/client/index.js', { range: 'bytes=0-1' })).body.length, 2);
});

test('what shrinks is compressed, and a current copy from the build is preferred', async (t) => {
  const [noise, brotli] = [randomBytes(5000), brotliCompressSync(TEXT)];
  const { get, folder } = await serve(t, { 'a.wasm': TEXT, 'noise.pck': noise, 'b.js': TEXT, 'b.js.br': brotli });
  const [plain, packed] = [await get('/a.wasm'), await get('/a.wasm', ANY)];
  assert.deepEqual([plain.text, `${gunzipSync(packed.body)}`, packed.headers.vary], [TEXT, TEXT, 'accept-encoding']);
  assert.notEqual(packed.headers.etag, plain.headers.etag);
  assert.equal(packed.headers['content-type'], 'application/wasm');
  assert.equal((await get('/a.wasm', { ...ANY, 'if-none-match': packed.headers.etag })).status, 304);
  assert.equal((await get('/a.wasm', { 'accept-encoding': 'gzip;q=0' })).text, TEXT);
  assert.deepEqual((await get('/noise.pck', ANY)).body, noise);
  assert.equal((await get('/client/index.js', ANY)).headers['content-encoding'], 'gzip');

  const built = await get('/b.js', ANY);
  assert.deepEqual([built.headers['content-encoding'], built.body], ['br', brotli]);
  utimesSync(join(folder, 'b.js.br'), 1, 1);
  writeFiles(folder, { 'b.js': `new ${TEXT}` });
  assert.equal(`${gunzipSync((await get('/b.js', ANY)).body)}`, `new ${TEXT}`);
});

test('TypeScript loses its types, and a fault is named', async (t) => {
  const { get, folder } = await serve(t, { 'rules.ts': '\ufeffexport const speed: number = 1;\r\n' });
  const speed = async (path) => (await import(`data:text/javascript,${encodeURIComponent((await get(path)).text)}`)).speed;
  assert.equal((await get('/rules.ts')).headers['content-type'], 'text/javascript; charset=utf-8');
  assert.deepEqual([await speed('/rules.ts'), await speed('/rules.js')], [1, 1]);
  writeFiles(folder, { 'rules.ts': '\nexport const speed = ;', 'wide.ts': Buffer.from('\ufefflet a;', 'utf16le') });
  const broken = await get('/rules.ts');
  assert.deepEqual([broken.status, broken.text], [500, '/rules.ts:2:22: Unexpected token']);
  assert.equal((await get('/wide.ts')).text, 'wide.ts is not UTF-8');
  writeFiles(folder, { 'rules.ts': 'enum Speed { Fast = 2 }\nexport const speed = Speed.Fast;' });
  assert.equal(await speed('/rules.ts'), 2);
});

test("a folder that holds the server's own files is refused", (t) => {
  const cwd = emptyFolder(t);
  writeFiles(cwd, { 'web/server.toml': '' });
  symlinkSync('web', join(cwd, 'link'));
  for (const [args, complaint] of [
    ['--pages .', /holds the data directory/],
    ['--pages web --data-dir new/../link/saves', /holds the data directory/],
    ['--pages link --config web/server.toml', /holds the config file/],
    ['--pages missing', /cannot open missing/],
    ['--pages web/server.toml', /is not a folder/],
  ]) {
    const { status, stderr } = spawnSync(join(BINARIES, 'tickshard'), args.split(' '), { cwd, timeout: 30_000 });
    assert.equal(status, 1);
    assert.match(`${stderr}`, complaint);
  }
});
