import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { SECRET } from '../rooms/server.mjs';
import { until } from '../support/until.js';
import { BACKEND_TOKEN, SKIRMISH, TOKEN, adminUrl, play, start, succeed } from './support.js';

/** Runs the page's shell example that has `marker` in it, against `server`. */
async function runExample(server, page, marker) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  const example = [...text.matchAll(/```sh\n(.*?)```/gs)].find(([, code]) => code.includes(marker))[1];
  const script = example.replaceAll(/http:\/\/[\w.]+:3537\//g, await adminUrl(server));
  const env = { PATH: `${dirname(server.binary)}:${process.env.PATH}`, TOKEN };
  return (await promisify(execFile)('sh', ['-ec', script], { cwd: server.directory, env })).stdout;
}

test('the examples of the API and of backups work', async (t) => {
  const server = await start(t, 'tickshard');
  const ann = await play(t, server, 'arena/lobby', 'ann');
  assert.match(await runExample(server, 'backups.md', 'restored'), /holds 1 room.*\nrestored/);
  assert.ok(existsSync(join(server.directory, 'restored/last-commit')));
  const answers = await runExample(server, 'admin.md', 'curl');
  assert.match(answers, /"total":1.*"dots":\{"ann".*\{"kicked":"ann"\}\{"deleted":"arena\/lobby"\}$/);
  assert.equal(await until(() => ann.ending), '4003 kicked');
});

test('the example of a backup from elsewhere works', async (t) => {
  const server = await start(t, 'tickshard', `admin_token = "${TOKEN}"`);
  await runExample(server, 'backups.md', 'curl');
  await succeed(server, 'restore', 'saved.backup', '--data-dir', 'restored');
});

test("the backend's guide runs, and prints what it says", async (t) => {
  const env = { TICKSHARD_TOKEN_SECRET: SECRET, TICKSHARD_BACKEND_TOKEN: BACKEND_TOKEN, TICKSHARD_ADMIN_TOKEN: TOKEN };
  const server = await start(t, SKIRMISH, undefined, env);
  const text = readFileSync(new URL('../../docs/backend.md', import.meta.url), 'utf8');
  const program = [...text.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code).join('');
  const args = ['--input-type=module', '--eval', program.replace('http://127.0.0.1:3537/', await adminUrl(server))];
  const [token, ...lines] = (await promisify(execFile)(process.execPath, args, { env })).stdout.trim().split('\n');
  assert.deepEqual(lines, [...program.matchAll(/console\.log.* \/\/ (.*)/g)].map(([, printed]) => printed));
  const ann = await play(t, server, 'skirmish/final-7', 'ann', { token });
  assert.deepEqual(ann.state, { map: 'canyon', fighters: { ann: { team: 0, skin: 'gold' } }, winner: 'ann' });
});
