import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { makeCertificate } from '../support/front.js';
import { until } from '../support/until.js';
import { PROBE, Site, assertFails, range } from './site.js';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const GUEST = ['/api/accounts/guest', { method: 'POST' }];

/** The statuses of a demo page, a demo room, a new guest and the relay. */
function exposure(site, headers) {
  const upgrade = { upgrade: true, headers };
  return Promise.all([
    site.status('/', { headers }),
    site.status(site.path('arena/a', 'ann'), upgrade),
    site.status(GUEST[0], { ...GUEST[1], headers }),
    site.status('/v3/ws', upgrade),
  ]);
}
const [ALL, NONE] = [[200, 101, 200, 101], Array(4).fill(404)];

test('--version names the program, and tickshard too if that is another', (t) => {
  const version = (site) => site.exec([site.binary, '--version']).output;
  assert.match(version(new Site(t)), /^tickshard [\d.]+\n$/);
  assert.match(version(new Site(t, PROBE)), /^probe \(tickshard [\d.]+\)\n$/);
});

test('with too few files, it names the limit', (t) => {
  assertFails(new Site(t).attempt({ wrap: ['prlimit', '--nofile=100'] }), /100 open files.*LimitNOFILE/);
});

test('a port that is taken is named', async (t) => {
  const first = new Site(t);
  await first.start();
  const args = ['--listen', `127.0.0.1:${first.port}`];
  assertFails(new Site(t).attempt({ args }), new RegExp(`:${first.port} is already in use`));
});

test('with no config, on loopback, all is open but not through a proxy', async (t) => {
  const site = new Site(t);
  const server = await site.start();
  assert.deepEqual(await exposure(site), ALL);
  for (const name of ['Forwarded', 'X-Forwarded-For', 'X-Real-IP', 'Via']) {
    assert.deepEqual(await exposure(site, { [name]: '192.0.2.1' }), NONE, name);
  }
  assert.match(server.log, /guests are on for this machine only/);
});

test('with a config file, only what it names is open', async (t) => {
  const site = new Site(t);
  const server = await site.start({ config: '' });
  assert.deepEqual(await exposure(site), NONE);
  assert.equal(await site.status('/client/index.js'), 200);
  await server.stop();
  const open = await site.start({ config: 'demos = true\nguests = true\nrelay.open = true' });
  assert.deepEqual(await exposure(site, { Via: 'a proxy' }), ALL);
  assert.match(open.log, /guests are on for anyone/);
});

test('on a public address it tells how to turn the demos on', async (t) => {
  // In a network of its own, where nobody else can reach it.
  const [site, wrap, args] = [new Site(t), ['unshare', '--map-root-user', '--net'], ['--listen', '0.0.0.0:3536']];
  const closed = await site.start({ wrap: [...wrap, 'sh', '-c', 'ip link set lo up && exec "$@"', '-'], args });
  for (const line of [/demo games and pages are off/, /guests are off/, /relay is off/, /add --demos/]) {
    assert.match(closed.log, line);
  }
  await closed.stop();
  await site.start({ args: ['--demos'] });
  assert.deepEqual(await exposure(site, { Via: 'a proxy', Origin: 'http://192.0.2.1:3536' }), ALL);
});

test("an author's games need no asking for", async (t) => {
  const site = new Site(t, PROBE);
  await site.start({ config: '' });
  assert.equal((await site.visit('probe/a', 'ann', { headers: { Via: 'a proxy' } })).outcome, 'welcome');
  assert.equal(await site.status(...GUEST), 404);
});

test('check-config fails where start-up would', (t) => {
  const site = new Site(t);
  const check = (text, env) => site.exec([site.binary, 'check-config', site.write('a.toml', text)], env);
  const [one, other] = ['one', 'other'].map((name) => makeCertificate(site.directory, name));
  const tls = (certificate, key) => `[tls]\ncertificate_file = '${certificate}'\nkey_file = '${key}'`;
  for (const [text, pattern] of [
    ['\nold_token_secrets = ["hunter2"]', /line 2: old_token_secrets: .*16 characters/],
    ['[webhook]\nsecret = "hunter2"\nurl = "hunter2"', /line 3: webhook.url: /],
    [tls(one.file, other.keyFile), /line 3: tls.key_file: .* is not the key of/],
    [tls(one.keyFile, one.keyFile), /line 2: tls.certificate_file: .* is not a whole PEM/],
    [tls(one.file, site.write('bad.key', '-----BEGIN hunter2')), /line 3: tls.key_file: /],
    ['[relay]\nopen = true\ngames.a.starts = "arena"', /line 3: .*demos are off/],
    ['data_dir = "a.toml/data"', /data_dir: .* is not a directory/],
    ['data_dir = "~/data"', /line 1: data_dir: only a shell knows what ~ means/],
    ['listen = "0.0.0.0:3537"', /admin_listen needs a port of its own, and listen has 3537 too/],
    ['listen = "[::]:4000"\nadmin_listen = "127.0.0.1:4000"', /line 2: admin_listen needs a port of its own/],
    ['[cluster]\nlisten = "127.0.0.1:3536"', /line 2: cluster.listen needs a port of its own/],
    ['[limits]\nipv6_prefix_bits = 200', /line 2: limits.ipv6_prefix_bits/],
  ]) {
    const result = check(text);
    assertFails(result, pattern);
    assert.doesNotMatch(result.output, /hunter2/);
  }
  assertFails(check('', { TICKSHARD_TOKEN_SECRET: '' }), /TICKSHARD_TOKEN_SECRET: .*16 characters/);
  assert.equal(check(tls(one.file, one.keyFile)).status, 0);
});

test('a number that is too large is told its real range', (t) => {
  const site = new Site(t);
  const check = (text) => site.exec([site.binary, 'check-config', site.write('a.toml', text)]);
  const limits = [...check('limits.no_such_key = 1').output.matchAll(/`(\w+)`/g)].map(([, key]) => `limits.${key}`);
  const numbers = ['cores', ...limits.filter((key) => key !== 'limits.exempt_addresses')];
  assert.ok(numbers.length > 10);
  for (const key of numbers) {
    const { output } = check(`${key} = 99999999999999999999999`);
    const [least, most] = (/a whole number from (\d+) to (\d+)$/m.exec(output) ?? assert.fail(output)).slice(1).map(BigInt);
    const statuses = [least - 1n, least, most, most + 1n].map((value) => check(`${key} = ${value}`).status);
    assert.deepEqual(statuses, [1, 0, 0, 1], output);
  }
});

test('a crash dumps no core, whatever the limit on its size', async (t) => {
  // bash says "core dumped" for a dump to a file and for one that is piped to a handler.
  const script = `ulimit -c hard; sh -c 'echo "pid $$"; exec "$@"' - "$@"; echo "exit $?"`;
  const shell = await new Site(t).start({ wrap: ['bash', '-c', script, '-'] });
  process.kill(Number((await shell.says(/^pid (\d+)/m))[1]), 'SIGABRT');
  await shell.exited;
  assert.match(shell.log, /Aborted.*exit 134/s);
  assert.doesNotMatch(shell.log, /core dumped/);
});

test('a key may be a credential, and one in place of a path is not printed', (t) => {
  const site = new Site(t);
  const { file, keyFile } = makeCertificate(site.directory);
  const pem = readFileSync(keyFile, 'utf8');
  const line = pem.split('\n')[1];
  site.write('tls-key', pem);
  site.env.CREDENTIALS_DIRECTORY = site.directory;
  const check = (key, env) => {
    const config = site.write('a.toml', `[tls]\ncertificate_file = '${file}'\nkey_file = ${key}`);
    return site.exec([site.binary, 'check-config', config], env);
  };
  for (const key of ['{ credential = "tls-key" }', '{ file = "tls-key" }']) assert.equal(check(key).status, 0);
  const variables = ['TLS__KEY_FILE', 'TLS__CERTIFICATE_FILE', 'DATA_DIR', 'TOKEN_SECRET__FILE'];
  for (const result of [
    ...[`'''${pem}'''`, `'${line}'`, `{ file = '${line}' }`].map((key) => check(key)),
    ...variables.map((name) => check('"tls-key"', { [`TICKSHARD_${name}`]: pem })),
  ]) {
    assertFails(result, /expected a path|cannot read the file/);
    assert.ok(!result.output.includes(line));
  }
});

test('token makes no secret beside a store, and backup and restore read none', async (t) => {
  const site = new Site(t);
  await (await site.start()).stop();
  site.env = { CREDENTIALS_DIRECTORY: site.directory };
  const run = (...args) => site.exec([site.binary, ...args]);
  assertFails(run('token', 'ann'), /no token secret.*--config/);
  assert.ok(!existsSync(join(site.directory, 'data/token-secret')));

  const missing = 'token_secret.credential = "secret"\ntls = { certificate_file = "none", key_file = "none" }';
  const config = ['--config', site.write('a.toml', missing)];
  assert.equal(run('backup', 'a.backup', ...config).status, 0);
  assert.equal(run('restore', 'a.backup', '--data-dir', 'other', ...config).status, 0);
  assertFails(run('restore', 'a.backup', '--config', site.write('b.toml', 'data_dri = "x"')), /no such key/);
  site.write('secret', 'a-secret-that-is-long-enough');
  assert.equal(run('token', 'ann', ...config).status, 0);
});

test('the sample config is valid, also with every example in it turned on', (t) => {
  const site = new Site(t);
  const { env } = makeCertificate(site.directory);
  const sample = readFileSync(beside('../../config/tickshard.toml'), 'utf8');
  const rooms = beside('../script/rooms');
  const full = sample.replace(/^#(?=\S)/gm, '').replace('/srv/my-game/rooms', rooms);
  for (const [, name] of full.matchAll(/credential = "(.+?)"/g)) site.write(name, `a-long-secret-for-${name}`);
  const check = (text, more) =>
    site.exec([site.binary, 'check-config', site.write('a.toml', text)], { TICKSHARD_DATA_DIR: 'data', ...more });
  for (const { output } of [check(sample), check(full, { ...env, CREDENTIALS_DIRECTORY: site.directory })]) {
    assert.match(output, /^\S+ is valid\n$/);
  }
});

test('the manual has valid examples, and names every key', (t) => {
  const site = new Site(t);
  const read = (page) => readFileSync(beside(`../../docs/${page}.md`), 'utf8');
  const manual = ['deployment', 'configuration', 'limits'].map(read).join('');
  const { file, keyFile } = makeCertificate(site.directory);
  const check = (text) =>
    site.exec([site.binary, 'check-config', site.write('a.toml', text)], { CREDENTIALS_DIRECTORY: site.directory }).output;
  for (const [, name] of manual.matchAll(/(?:credential|file) = "([^/]+?)"/g)) site.write(name, 'a-secret-that-is-long-enough');
  const examples = [...manual.matchAll(/```toml\n(.*?)```/gs)].map(([, text]) => text);
  assert.ok(examples.length > 2);
  for (const text of examples) {
    assert.match(check(text.replace(/\/etc\S+fullchain.pem/, file).replace(/\/etc\S+privkey.pem/, keyFile)), /is valid/);
  }
  for (const table of ['', 'limits.', 'log.', 'tls.']) {
    const keys = [...check(`${table}no_such_key = 1`).matchAll(/`(\w+)`/g)].map(([, key]) => key);
    assert.ok(keys.length > 1);
    assert.deepEqual(keys.filter((key) => !new RegExp(`\`\\[?(${table})?${key}[\`.\\]]`).test(manual)), []);
  }
});

test('a secret is rotated without voiding tokens, and none reaches the log', async (t) => {
  const site = new Site(t, PROBE);
  site.env = { RUST_LOG: 'trace,sled=info,glommio=info', CREDENTIALS_DIRECTORY: site.directory };
  const first = await site.start({ config: '' });
  const file = join(site.directory, 'data/token-secret');
  assert.equal(statSync(file).mode & 0o077, 0);
  const secrets = [readFileSync(file, 'utf8').trim(), 'the second secret of this server'];
  const paths = secrets.map((secret) => site.path('probe/a', 'ann', secret));
  const statuses = () => Promise.all(paths.map((path) => site.status(path, { upgrade: true })));
  assert.deepEqual(await statuses(), [101, 401]);
  await first.stop();

  site.write('new', `${secrets[1]}\n`);
  const config = 'token_secret = { credential = "new" }\n';
  const second = await site.start({ config: `${config}old_token_secrets = [{ file = "data/token-secret" }]` });
  assert.deepEqual(await statuses(), [101, 101]);
  await second.stop();
  const third = await site.start({ config });
  assert.deepEqual(await statuses(), [401, 101]);
  await third.stop();
  for (const text of [...secrets, ...paths.map((path) => path.split('.').at(-1))]) {
    assert.ok(!(first.log + second.log + third.log).includes(text));
  }
});

test('the log suits the journal, or is JSON, and is whole at exit', async (t) => {
  const site = new Site(t);
  const wrap = ['sh', '-c', 'JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2) exec "$@"', '-'];
  const journal = await site.start({ wrap, env: { TICKSHARD_TYPO: '1' } });
  await journal.stop();
  assert.match(journal.log, /^<4>TICKSHARD_TYPO names no setting.*\n(<6>.*\n)*<6>saving every room/);

  const json = await site.start({ config: 'log.format = "json"' });
  await json.stop();
  const lines = json.log.trim().split('\n').map(JSON.parse);
  assert.equal(lines.find(({ message }) => message.startsWith('open ')).cores, 2);
});

test('a log that nobody reads holds up no player, and says what it lost', async (t) => {
  const site = new Site(t, PROBE);
  // At this level the libraries write several lines for each look into the store.
  const server = await site.start({ env: { RUST_LOG: 'trace' } });
  const ann = await site.play('probe/a', 'ann');
  server.child.stderr.pause();
  const [, admin] = /dashboard and metrics: (\S+)/.exec(server.log);
  const look = async (room) => (await fetch(`${admin}api/rooms/probe/r${room}`)).text();
  for (let i = 0; i < 300; i++) await Promise.all([ann.send({ type: 'add', n: 1 }), ...range(8).map(look)]);
  server.child.stderr.resume();
  await until(() => /read too slowly, and lost lines lines=\d+/.test(server.log));
  assert.equal(await server.stop(), 0);
  assert.match(server.log, /saving every room/);
});
