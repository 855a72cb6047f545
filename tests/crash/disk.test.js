// A real server on a disk that fails, hangs or fills up.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, rmSync, statfsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROBE, api, play, scrape, start, succeed } from '../admin/support.js';
import { add, range, set } from '../rooms/harness.mjs';
import { failingDisk, stallingDisk } from '../support/preload.js';
import { until } from '../support/until.js';

const isReady = async (server) => (await fetch(`${server.url}readyz`)).ok;
const noise = () => randomBytes(9000).toString('base64');
const saved = async (server, n) => (await api(server, `GET /api/rooms/probe/r${n}`)).state;

async function playIn(t, server, count) {
  const rooms = [];
  while (rooms.length < count)
    rooms.push(...(await Promise.all(range(10, rooms.length).map((n) => play(t, server, `probe/r${n}`, 'ann')))));
  return rooms;
}

test('one failed read while the store opens harms nothing', async (t) => {
  const disk = failingDisk(t);
  const server = await start(t, PROBE, undefined, disk.env);
  let rooms = await playIn(t, server, 60);
  for (const nth of [1, 2, 3]) {
    const doc = noise();
    await Promise.all(rooms.map((room) => room.send(set(doc))));
    await server.stop('SIGTERM');
    disk.fail('/db', nth);
    await server.start();
    assert.match(server.log, /failed one read/);
    disk.mend();
    rooms = await playIn(t, server, 60);
    assert.ok(rooms.every((room) => room.state.doc === doc));
  }
});

for (const [files, text] of [
  ['the journal', '/journal'],
  ['sled', '/db'],
]) {
  test(`a server waits out a second of errors from ${files}`, async (t) => {
    const disk = failingDisk(t);
    const server = await start(t, PROBE, undefined, disk.env);
    const rooms = await playIn(t, server, 10);
    let isPlaying = true;
    const play = rooms.map(async (room) => {
      while (isPlaying) await Promise.all([room.send(set(noise())), room.send(add(1)), sleep(50)]);
    });
    disk.fail(text);
    await until(async () => !(await isReady(server)));
    await sleep(1000);
    disk.mend();
    isPlaying = false;
    await Promise.all(play);
    await until(() => isReady(server));
    assert.match(server.log, /Input\/output error/);
    assert.doesNotMatch(server.log, /damaged/);

    await server.restart('SIGKILL');
    for (const [n, { state }] of rooms.entries()) {
      const { count, doc } = await saved(server, n);
      assert.ok(count === state.count && doc === state.doc, `room ${n}`);
    }
  });
}

test('a disk that hangs fails /readyz until it answers, and the metrics count its writes', async (t) => {
  const disk = stallingDisk(t);
  const server = await start(t, PROBE, undefined, disk.env);
  const [room] = await playIn(t, server, 1);
  disk.stall();
  const acked = room.send(set(noise()));
  await until(async () => !(await isReady(server)));
  disk.resume();
  await acked;
  await until(() => isReady(server));
  const metric = await scrape(server);
  assert.ok(metric('tickshard_store_written_bytes_total') > 12_000 && metric('tickshard_store_syncs_total') >= 2);
});

/** Moves the server's data to an empty disk of its own, and gives a function that measures the free MiB there. */
async function moveToSmallDisk(t, server, sizeMb) {
  await server.stop('SIGKILL');
  const [folder, data] = ['disk', 'data'].map((name) => join(server.directory, name));
  mkdirSync(folder);
  const mount = `mount -t tmpfs -o size=${sizeMb}m disk "$0" && echo mounted && exec cat`;
  const holder = spawn('unshare', ['--map-root-user', '--mount', 'sh', '-c', mount, folder]);
  t.after(() => holder.kill());
  assert.match(`${await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')])}`, /mounted/);
  rmSync(data, { recursive: true });
  symlinkSync(`/proc/${holder.pid}/root${folder}`, data);
  await server.start();
  return () => (statfsSync(data).bavail * statfsSync(data).bsize) / 2 ** 20;
}

test('on a disk that rooms have filled, an operator can back up, restart and delete', async (t) => {
  const server = await start(t, PROBE, '[limits]\nfree_disk_mb = 0');
  const freeMb = await moveToSmallDisk(t, server, 20);
  const rooms = await playIn(t, server, 300);
  for (let n = 0; !rooms.some((room) => room.ending); n += 10) {
    assert.ok(n < rooms.length, 'the disk never filled');
    await Promise.allSettled(rooms.slice(n, n + 10).map((room) => room.send(set(noise()))));
  }
  assert.equal(rooms.find((room) => room.ending).ending, '1013 overloaded');
  const [fullMb, metric] = [freeMb(), await scrape(server)];
  assert.ok(metric('tickshard_limit_refusals_total', 'free_disk_mb') > 0);
  assert.equal(metric('tickshard_limit_refusals_total', '"stored_mb"'), 0);

  assert.match(await succeed(server, 'backup', 'running'), /holds 300 rooms/);
  await api(server, 'DELETE /api/rooms/probe/r0');
  // Something else now takes the space that the store has left free.
  const filler = join(server.directory, 'data/other-file');
  assert.throws(() => writeFileSync(filler, Buffer.alloc(20 << 20)), { code: 'ENOSPC' });
  await server.stop('SIGTERM');
  assert.match(await succeed(server, 'backup', 'stopped'), /holds 299 rooms/);
  // It may not be ready before it has space.
  server.log = '';
  const started = server.start();
  await until(() => server.log.includes('dashboard and metrics'));
  for (let first = 1; first < 300; first += 13)
    await Promise.all(range(13, first).map((n) => api(server, `DELETE /api/rooms/probe/r${n}`)));
  rmSync(filler);
  await started;
  await until(async () => freeMb() > fullMb + 4 && (await isReady(server)));
  await (await play(t, server, 'probe/new', 'ann')).send(add(1));
});

test('with no space at all, deletions overtake the saves that wait, and then those go on', async (t) => {
  const server = await start(t, PROBE, '[limits]\nfree_disk_mb = 0');
  const freeMb = await moveToSmallDisk(t, server, 64);
  const fill = (rooms) => Promise.all(rooms.map((room) => room.send(set(noise()))));
  await fill(await playIn(t, server, 200));
  await server.restart('SIGTERM');
  const [idle, ...rooms] = await playIn(t, server, 200);
  assert.throws(() => writeFileSync(join(server.directory, 'data/other-file'), Buffer.alloc(64 << 20)), { code: 'ENOSPC' });
  assert.equal(freeMb(), 0);

  // The journal has some space of its own, which it cannot use again while it holds the idle room.
  await fill([idle]);
  const isStuck = () => server.log.includes('cannot save');
  const [kept, docs] = [rooms.slice(0, 10), new Map()];
  const playing = rooms.map(async (room) => {
    while (!isStuck()) await room.send(set(docs.set(room, noise()).get(room)));
  });
  playing.slice(kept.length).forEach((play) => play.catch(() => {}));
  await until(isStuck);
  assert.equal(await isReady(server), false);
  const last = kept.map((room) => room.send(set(docs.set(room, noise()).get(room))));

  assert.match(await succeed(server, 'backup', 'stuck'), /holds 200 rooms/);
  for (const n of range(189, 11)) await api(server, `DELETE /api/rooms/probe/r${n}`);
  await Promise.all(last);

  await server.stop('SIGKILL');
  rmSync(join(server.directory, 'data/other-file'));
  await server.start();
  assert.match(await succeed(server, 'backup', 'after'), /holds 11 rooms/);
  for (const [n, room] of kept.entries()) assert.ok((await saved(server, n + 1)).doc === docs.get(room), `room ${n + 1}`);
});
