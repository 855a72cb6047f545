import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { playArena } from '../package/arena.js';
import { hasStatus, openTab, openWindow } from '../support/browser.js';
import { CHECKOUT, emptyFolder, OUTSIDE_TARGET, run, tsc } from '../support/commands.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';
import { Reader } from './reader.js';

const DEFAULT_ADDRESS = '127.0.0.1:3536';

/** The checkout as it is now, in a repository of its own. The same files give the same commit, and so no new build. */
async function snapshot() {
  const repository = join(OUTSIDE_TARGET, 'repository');
  await run('git', ['init', '--bare', '--initial-branch', 'main', repository]);
  const env = { GIT_DIR: repository, GIT_WORK_TREE: CHECKOUT };
  for (const role of ['GIT_AUTHOR', 'GIT_COMMITTER']) {
    Object.assign(env, { [`${role}_NAME`]: 'test', [`${role}_EMAIL`]: '', [`${role}_DATE`]: '2030-01-01T00:00Z' });
  }
  const git = async (...args) => (await run('git', args, { env })).trim();
  await git('add', '--all');
  const commit = await git('commit-tree', '--no-gpg-sign', '-m', 'snapshot', await git('write-tree'));
  await git('update-ref', 'HEAD', commit);
  return { url: pathToFileURL(repository).href, commit };
}

const scores = (page, selector) => page.$$eval(selector, (dots) => dots.map((dot) => Number(dot.textContent)));
const ownScore = async (page) => (await scores(page, '.you'))[0];

async function pointAt(page, selector) {
  const { x, y, width, height } = await page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
  await page.mouse.move(x + width / 2, y + height / 2);
}

test('docs/getting-started-rust.md, to the letter', async (t) => {
  let reader = undefined;
  t.after(() => reader?.stopServer('SIGKILL'));
  const home = emptyFolder(t);
  const cwd = join(home, 'work');
  mkdirSync(cwd);
  const { url, commit } = await snapshot();
  const env = {
    REPO: url,
    CARGO_INSTALL_ROOT: home,
    CARGO_TARGET_DIR: OUTSIDE_TARGET,
    PATH: join(home, 'bin') + delimiter + process.env.PATH,
  };
  // The default ports may be in use here, so they alone are changed.
  const address = `127.0.0.1:${await freePort()}`;
  const serve = `cargo run -- --listen ${address} --admin-listen 127.0.0.1:${await freePort()}`;
  const rewrite = (text) => text.replaceAll(DEFAULT_ADDRESS, address).replace(/^cargo run$/m, serve);
  reader = new Reader('docs/getting-started-rust.md', { cwd, env, rewrite });
  const read = (path) => readFileSync(join(reader.cwd, path), 'utf8');

  await reader.follow('Install');
  await t.test('the installed binary runs the arena', (t) => playArena(t, join(home, 'bin/tickshard')));

  await reader.follow('Make a game');
  assert.doesNotMatch(reader.output, /^warning/m);
  assert.ok(read('Cargo.toml').includes(`tickshard = { git = "${url}", rev = "${commit}", default-features = false, `));
  assert.match(await run(join(OUTSIDE_TARGET, 'debug/chase'), ['--version']), /^chase 0\.1\.0 \(tickshard [\d.]+\)\n$/);
  const shippedTypes = readFileSync(join(CHECKOUT, 'src/server/new/template/types/game.d.ts'), 'utf8');
  assert.equal(read('types/game.d.ts'), shippedTypes, "the template's types are those that its game generates");

  const window = await openWindow(t, { viewport: { width: 480, height: 600 }, reducedMotion: 'reduce' });
  const [ann, bob] = [await openTab(window, `http://${address}/`), await openTab(window, `http://${address}/`)];
  const bobSeesAnn = () => until(async () => (await scores(bob, '.dot:not(.you)'))[0] === (await ownScore(ann)));
  await until(async () => (await ownScore(ann)) > 0 || pointAt(ann, '#star'));
  await bobSeesAnn();
  const saved = await ownScore(ann);

  await reader.stopServer();
  await hasStatus(ann, 'connecting');
  await reader.follow('Change the rules');
  assert.doesNotMatch(reader.output, /^warning/m);
  await hasStatus(bob, 'open');
  await ann.reload();
  await until(async () => (await ownScore(ann)) >= saved);
  // A kicked star can land on her, so only enough kicks are sure to cost every point.
  await until(async () => (await ownScore(ann)) === 0 || ann.keyboard.press('k', { delay: 200 }));
  await bobSeesAnn();

  await tsc(['-p', 'jsconfig.json'], reader.cwd);
  appendFileSync(join(reader.cwd, 'page/main.js'), "send({ type: 'kik' });\nconsole.log(room.state?.stars);\n");
  await assert.rejects(tsc(['-p', 'jsconfig.json'], reader.cwd), /'"kik"' is not assignable[^]*'stars' does not exist/);

  const botShows = bob.waitForFunction("document.querySelectorAll('.dot').length === 3", null, { timeout: 0 });
  await Promise.all([reader.follow('Add a bot, with the npm package'), botShows]);
  assert.match(reader.output, /^caught \d+ stars/);
  const checkBot = () => tsc(['bot.mjs', '--checkJs', '--noEmit', '--strictNullChecks', '-m', 'nodenext'], reader.cwd);
  await checkBot();
  appendFileSync(join(reader.cwd, 'bot.mjs'), "room.send({ type: 'kik' });\n");
  await assert.rejects(checkBot(), /'"kik"' is not assignable/);

  assert.deepEqual(reader.unread, []);
});
