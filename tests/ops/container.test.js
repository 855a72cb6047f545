// The Dockerfile's command, run much as Docker would: as process 1, in a network of its own, and without io_uring.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { withoutIoUring } from '../support/drivers.js';
import { BINARIES } from '../support/server.js';
import { until } from '../support/until.js';
import { Site } from './site.js';

const DOCKERFILE = readFileSync(new URL('../../Dockerfile', import.meta.url), 'utf8');
const instruction = (name) => new RegExp(`^${name} (.*)`, 'm').exec(DOCKERFILE)[1];
/** Not loopback, as a container's own address is not. */
const ADDRESS = '192.0.2.1';

async function runImage(t, args = JSON.parse(instruction('CMD'))) {
  const site = new Site(t);
  const env = Object.fromEntries(instruction('ENV').split(' ').map((pair) => pair.split('=')));
  site.env = { ...env, PATH: `${BINARIES}:${site.env.PATH}`, TICKSHARD_DATA_DIR: `.${env.TICKSHARD_DATA_DIR}` };
  const network = ['sh', '-c', `ip link set lo up && ip address add ${ADDRESS} dev lo && exec "$@"`, '-'];
  const namespaces = ['unshare', '--map-root-user', '--net', '--pid', '--fork'];
  const container = site.spawn([...namespaces, ...network, ...withoutIoUring(), ...JSON.parse(instruction('ENTRYPOINT')), ...args]);
  await container.says(/open http:\/\/127\.0\.0\.1:3536\//);
  const enter = ['nsenter', `--target=${container.pid}`, '--user', '--net', '--preserve-credentials'];
  const curl = ['curl', '--silent', '--noproxy', '*', '--output', '/dev/null', '--write-out', '%{http_code}'];
  const status = (method, path) => site.exec([...enter, ...curl, '-X', method, `http://${ADDRESS}:${instruction('EXPOSE')}${path}`]).output;
  // The address is logged a moment before every core runs.
  await until(() => status('GET', '/readyz') === '200');
  return { container, statuses: [status('GET', '/'), status('POST', '/api/accounts/guest')] };
}

test('with no arguments, the image serves the demos on epoll, and SIGTERM ends it well', async (t) => {
  const { container, statuses } = await runImage(t);
  assert.deepEqual(statuses, ['200', '200']);
  assert.match(container.log, /sockets use epoll/);
  process.kill(Number(readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, 'utf8')), 'SIGTERM');
  assert.equal(await container.exited, 0);
});

test('with arguments, it opens nothing that they do not ask for', async (t) => {
  assert.deepEqual((await runImage(t, ['serve'])).statuses, ['404', '404']);
});
