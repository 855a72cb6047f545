// The JavaScript client plays the scripts that the Godot and C# clients play too.
import { test } from 'node:test';
import { play } from './vectors/play.js';
import { assertLog, readScripts } from './vectors/scripts.js';

for (const { name, about, steps, log } of readScripts()) {
  test(`${name}: ${about}`, async () => assertLog(await play(steps), log));
}
