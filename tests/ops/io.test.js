// Which driver the server takes, and what it says of that.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { withoutIoUring } from '../support/drivers.js';
import { until } from '../support/until.js';
import { PROBE, Site, assertFails } from './site.js';

const HIDE_CPUS = 'mount -t tmpfs none /sys/devices/system/cpu && exec "$@"';

/** A command that takes io_uring away, and what the server must then say. */
const OBSTACLES = {
  "Docker's seccomp profile": [withoutIoUring('1'), /io_uring is not permitted.*seccomp/],
  'a kernel without io_uring': [withoutIoUring('38'), /io_uring is not permitted/],
  'a kernel before 6.1': [withoutIoUring('22'), /lacks a feature.*Linux 6\.1/],
  'a kernel that refuses buffer rings': [withoutIoUring('22:register'), /lacks a feature/],
  'a filter on io_uring_enter alone': [withoutIoUring('1:enter'), /io_uring is not permitted/],
  'an error that nobody foresaw': [withoutIoUring('5'), /io_uring cannot be set up \(Input\/output error/],
  'too little locked memory': [['prlimit', '--memlock=65536'], /ulimit -l.*LimitMEMLOCK/],
  'no CPUs in /sys': [['unshare', '--map-root-user', '--mount', 'sh', '-c', HIDE_CPUS, '-'], /cannot read \/sys/],
};

async function assertServes(site) {
  const ann = await site.play('probe/a', 'ann');
  await ann.send({ type: 'add', n: 1 });
}

for (const [obstacle, [wrap, why]] of Object.entries(OBSTACLES)) {
  test(`with ${obstacle}, it takes epoll and says why, unless told not to`, async (t) => {
    const site = new Site(t, PROBE);
    const fallback = new RegExp(`sockets use epoll, because .*${why.source}`);
    const server = await site.start({ wrap });
    assert.match(server.log, fallback);
    await assertServes(site);
    assert.equal(await server.stop(), 0);
    assertFails(site.attempt({ wrap, args: ['--io', 'io_uring'] }), why);

    const check = (text) => site.exec([...wrap, site.binary, 'check-config', site.write('a.toml', text)]);
    const auto = check('');
    assert.match(auto.output, fallback);
    assert.equal(auto.status, 0);
    assertFails(check('io = "io_uring"'), why);
  });
}

test('it takes io_uring by default, and with epoll never touches it', async (t) => {
  for (const [options, driver] of [
    [{}, 'io_uring'],
    [{ config: 'io = "epoll"' }, 'epoll'],
    [{ config: 'io = "io_uring"', args: ['--io', 'epoll'] }, 'epoll'],
  ]) {
    const site = new Site(t, PROBE);
    const wrap = ['strace', '-f', '--seccomp-bpf', '-o', 'calls', '-e', 'trace=io_uring_setup'];
    const server = await site.start({ ...options, wrap });
    await assertServes(site);
    assert.deepEqual(server.log.match(/sockets use \w+/g), [`sockets use ${driver}`]);
    assert.equal(readFileSync(join(site.directory, 'calls'), 'utf8').includes('io_uring_setup'), driver === 'io_uring');
  }
});

test('a core that loses its CPU while it starts still comes up', async (t) => {
  const site = new Site(t, PROBE);
  const pause = 'inject=io_uring_enter:delay_exit=150ms:when=1..8';
  const wrap = ['strace', '-f', '-o', '/dev/null', '-e', 'trace=io_uring_enter', '-e', pause];
  await site.start({ wrap, cores: 1, args: ['--io', 'io_uring'] });
  let visit;
  site.visit('probe/a', 'ann').then((result) => (visit = result));
  assert.equal((await until(() => visit)).outcome, 'welcome');
});
