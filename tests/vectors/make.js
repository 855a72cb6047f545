// Makes the scripts that are named, or all of them. With --logs it keeps the steps, and needs no server.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { scope } from '../support/scope.js';
import { play } from './play.js';
import { RECORDED } from './recorded.js';
import { startRecorder } from './recorder.js';
import { readScripts, writeScript } from './scripts.js';
import { WRITTEN } from './written.js';

async function record(program, game) {
  const t = scope();
  try {
    const recorder = await startRecorder(t, program);
    await game(recorder);
    recorder.do('look');
    return structuredClone({ steps: recorder.steps, live: recorder.log });
  } finally {
    await t.end();
  }
}

const untimed = (log) => log.filter(([kind]) => ['status', 'state', 'settled', 'moved', 'rollback'].includes(kind));
const { values, positionals } = parseArgs({ options: { logs: { type: 'boolean' } }, allowPositionals: true });

for (const name of positionals.length > 0 ? positionals : Object.keys({ ...RECORDED, ...WRITTEN })) {
  const [about, source, game] = RECORDED[name] ?? WRITTEN[name];
  const kept = () => readScripts().find((script) => script.name === name);
  const { steps, live } = !game ? { steps: source } : values.logs ? kept() : await record(source, game);
  const log = await play(steps);
  if (live) assert.deepEqual(untimed(log.map(([, ...entry]) => entry)), untimed(live), `${name} plays differently in virtual time`);
  writeScript({ name, about, steps, log });
  console.log(`${name}: ${steps.length} steps`);
}
