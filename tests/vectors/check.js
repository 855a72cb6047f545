// Checks a client of your own: node tests/vectors/check.js <program> [arguments]
// The program is given the scripts' paths too, and prints each one's log as a line of JSON.
import { execFileSync } from 'node:child_process';
import { assertLog, FOLDER, readScripts } from './scripts.js';

const [program, ...args] = process.argv.slice(2);
const scripts = readScripts();
const files = scripts.map(({ name }) => `${FOLDER}/${name}.json`);
const lines = execFileSync(program, [...args, ...files], { encoding: 'utf8', maxBuffer: 64 << 20 }).split('\n');

for (const [i, { name, log }] of scripts.entries()) {
  try {
    assertLog(JSON.parse(lines[i]), log);
    console.log(`ok ${name}`);
  } catch ({ message }) {
    console.log(`FAILED ${name}: ${message}`);
    process.exitCode = 1;
  }
}
