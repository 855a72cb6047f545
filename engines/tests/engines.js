// How to run each engine's client. scripts/test-engines builds them, and puts `godot` and `dotnet` on the PATH.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { emptyFolder } from '../../tests/support/commands.js';
import { startProcess } from '../../tests/support/process.js';
import { until } from '../../tests/support/until.js';

export const inEngines = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const GODOT = ['godot', '--headless', '--no-header', '--max-fps', '120'];
export const CSHARP = ['dotnet', inEngines('csharp/Tests~/bin/Debug/net8.0/Tests.dll')];

/** Each gives the command for a mode, such as `play` or `live`. */
export const ENGINES = {
  godot: (mode) => [...GODOT, '--path', inEngines('godot'), '--script', `tests/${mode}.gd`, '--'],
  csharp: (mode) => [...CSHARP, mode],
};

/** The code in one language on a page of the manual. */
export const blocksOf = (page, language) =>
  [...readFileSync(inEngines(`../docs/${page}.md`), 'utf8').matchAll(RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);

/** Starts a program whose saved games and logs go to a folder that ends with the test. */
export function start(t, command, env) {
  const running = startProcess(command, { env: { ...process.env, XDG_DATA_HOME: emptyFolder(t), ...env } });
  t.after(() => running.stop('SIGKILL'));
  return running;
}

/** Neither engine ends for an error in the client, so what they print must be looked at. */
export const assertNoErrors = (output) =>
  assert.deepEqual([...new Set(output.match(/^.*(SCRIPT ERROR|Exception|leaked|^ERROR: (?!tickshard)).*\n.*/gm))], []);

/** Plays scripts, and resolves to their logs. */
export async function playIn(t, engine, files) {
  const running = start(t, [...ENGINES[engine]('play'), ...files]);
  let printed = '';
  running.child.stdout.on('data', (text) => (printed += text));
  const code = await running.exited;
  const complaints = running.log.replace(/^\[\[.*$/gm, '');
  assert.equal(code, 0, complaints);
  assertNoErrors(complaints);
  return printed.trim().split('\n').map((line) => JSON.parse(line));
}

/** Starts an engine's client on the real network, to take the steps that the test gives it. */
export async function startPuppet(t, engine, { env, expectedErrors = '' } = {}) {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const running = start(t, [...ENGINES[engine]('live'), String(listener.address().port)], env);
  const ended = running.exited.then(() => Promise.reject(new Error(`${engine} ended: ${running.log}`)));
  const [socket] = await Promise.race([once(listener, 'connection'), ended]).finally(() => listener.close());
  t.after(() => assertNoErrors(running.log.replace(expectedErrors, '')));
  const log = [];
  const taken = {};
  socket.setNoDelay();
  createInterface(socket).on('line', (line) => log.push(JSON.parse(line))).on('error', () => {});

  const puppet = {
    running,
    /** The log's entries of this kind, without the kind. */
    all: (kind) => log.filter(([name]) => name === kind).map(([, ...rest]) => rest),
    get state() {
      return log.findLast(([kind]) => kind === 'state')?.[3];
    },
    do: (...step) => void socket.write(`${JSON.stringify(step)}\n`),
    /** Resolves to the first entry of this kind that no earlier call has given. */
    next(kind) {
      const index = (taken[kind] = (taken[kind] ?? -1) + 1);
      const missing = () => Promise.reject(new Error(`no ${kind} after ${JSON.stringify(log.slice(-5)).slice(0, 2000)}\n${running.log}`));
      return until(() => puppet.all(kind)[index]).catch(missing);
    },
    /** Takes a step, and resolves to the first value of the entry of this kind that answers it. */
    async get(kind, ...step) {
      puppet.do(...(step.length > 0 ? step : [kind]));
      return (await puppet.next(kind))[0];
    },
    send: (command) => puppet.get('outcome', 'send', command),
  };
  return puppet;
}
