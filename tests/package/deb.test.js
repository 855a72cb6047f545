import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CHECKOUT, emptyFolder, run } from '../support/commands.js';
import { playArena } from './arena.js';

const CONFIG = '/etc/tickshard/tickshard.toml';

test('the .deb', async (t) => {
  const cwd = emptyFolder(t);
  const deb = (await run('scripts/package', ['--debug'])).trim();
  await run('dpkg-deb', ['--raw-extract', deb, cwd]);
  const binary = join(cwd, 'usr/bin/tickshard');

  await t.test('holds the binaries, the units and a private conffile, all owned by root', async () => {
    const listing = await run('dpkg-deb', ['--contents', deb]);
    for (const [mode, path] of [
      ['rwxr-xr-x', '/usr/bin/tickshard'],
      ['rwxr-xr-x', '/usr/bin/tickshard-loadtest'],
      ['rw-r--r--', '/usr/lib/systemd/system/tickshard.service'],
      ['rw-r--r--', '/usr/lib/systemd/system/tickshard.socket'],
      ['rw-r--r--', '/usr/lib/sysusers.d/tickshard.conf'],
      ['rw-r-----', CONFIG],
    ]) {
      assert.match(listing, new RegExp(`^-${mode} root/root .* \\.${path}$`, 'm'));
    }
    assert.doesNotMatch(listing, /^d(?!rwxr-xr-x)/m);
    assert.equal(readFileSync(join(cwd, 'DEBIAN/conffiles'), 'utf8'), `${CONFIG}\n`);
    assert.match(await run('dpkg-deb', ['--field', deb, 'Depends']), /libc6 \(>= /);
    await run(binary, ['check-config', join(cwd, CONFIG)], { cwd });
    await run(`${binary}-loadtest`, ['--help'], { cwd });
  });

  await t.test('runs the arena', (t) => playArena(t, binary));

  await t.test('does not send a new game to the checkout that it was built in', async () => {
    await assert.rejects(run(binary, ['new', 'pong'], { cwd }), /add --from with its git URL/);
    assert.ok(!existsSync(join(cwd, 'pong')));
    assert.ok((await run(binary, ['new', 'pong', '--from', CHECKOUT], { cwd })).includes(CHECKOUT));
  });

  await t.test('starts nothing when installed, and keeps the socket open through an upgrade', async () => {
    const calls = recordCalls(cwd);
    const reload = 'systemctl --system daemon-reload';
    const units = 'tickshard.socket tickshard.service';
    assert.deepEqual(await calls('postinst', 'configure', ''), [
      `systemd-sysusers --root=${cwd} tickshard.conf`,
      `dpkg-statoverride --list ${CONFIG}`,
      `dpkg-statoverride --update --add root tickshard 0640 ${CONFIG}`,
      reload,
    ]);
    assert.deepEqual([await calls('prerm', 'upgrade', '0.2.0'), await calls('postrm', 'upgrade', '0.2.0')], [[], []]);
    assert.deepEqual((await calls('postinst', 'configure', '0.1.0')).slice(-2), [
      reload,
      'deb-systemd-invoke try-restart tickshard.service',
    ]);
    assert.deepEqual(await calls('prerm', 'remove'), [
      `deb-systemd-invoke stop ${units}`,
      `systemctl --root=${cwd} --quiet disable ${units}`,
    ]);
    assert.deepEqual(await calls('postrm', 'remove'), [reload]);
    assert.deepEqual(await calls('postrm', 'purge'), [`dpkg-statoverride --quiet --remove ${CONFIG}`]);
  });
});

/** Gives a function that runs a maintainer script as if systemd ran in `root`, with fakes of all that it may call. */
function recordCalls(root) {
  const [fakes, log] = [join(root, 'fakes'), join(root, 'calls')];
  [fakes, join(root, 'run/systemd/system')].forEach((folder) => mkdirSync(folder, { recursive: true }));
  for (const name of ['deb-systemd-invoke', 'dpkg-statoverride', 'systemctl', 'systemd-sysusers']) {
    writeFileSync(join(fakes, name), `#!/bin/sh\necho ${name} "$@" >>"${log}"\n[ "$1" != --list ]`, { mode: 0o755 });
  }
  return async (script, ...args) => {
    writeFileSync(log, '');
    await run(join(root, 'DEBIAN', script), args, { env: { PATH: fakes, DPKG_ROOT: root } });
    return readFileSync(log, 'utf8').split('\n').filter(Boolean);
  };
}
