// Checks against Tickflare's published test vectors, in the folder that TICKSHARD_VECTORS names.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PatchDecoder } from '../src/binary-patch.js';
import { Interpolator, Predictor } from '../src/index.js';
import { bytes, fakeRoom, outcome, welcome } from './fakes.js';

const folder = process.env.TICKSHARD_VECTORS;
assert.ok(folder, 'set TICKSHARD_VECTORS to the folder that holds binary-patches.json and prediction.json');
const load = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
const { prediction, interpolation } = load('prediction.json');

for (const { name, frames, keysOfAnEarlierTable = 0 } of load('binary-patches.json')) {
  test(`b1: ${name}`, () => {
    const decoder = new PatchDecoder();
    decoder.keys = Array.from({ length: keysOfAnEarlierTable }, (_, i) => `stale${i}`);
    for (const { hex, frame, keys } of frames) {
      assert.deepEqual(decoder.decode(bytes(hex)), frame);
      assert.deepEqual(decoder.keys, keys);
    }
  });
}

for (const { name, tickRate, you, ticks, events } of prediction) {
  test(`prediction: ${name}`, async (t) => {
    const { room, socket, clock } = await fakeRoom(t, null);
    const tick = ({ units }, id) => (units[id].x += Math.sign(units[id].target - units[id].x));
    const predictor = new Predictor(room, {
      apply: ({ units }, { to }, id) => (units[id].target = to),
      tick: ticks ? tick : undefined,
    });
    for (const { at, frame, send, ack, reject, read, tick } of events) {
      clock.tick(at - clock.now);
      if (frame)
        socket.say(room.status === 'open' ? { t: 'state', seq: 0, ...frame } : welcome({ you, tickRate, ...frame }));
      if (send) outcome(predictor.send(send));
      if (ack) socket.say({ t: 'ack', id: ack, seq: 0, tick });
      if (reject) socket.say({ t: 'reject', id: reject, reason: 'no' });
      if (read) assert.deepEqual({ state: predictor.state ?? null, lead: predictor.lead }, read, `at ${at} ms`);
    }
  });
}

for (const { name, durationMs, fields, events } of interpolation) {
  test(`interpolation: ${name}`, () => {
    const interpolator = new Interpolator(durationMs, fields);
    for (const { at, update, clear, read, values } of events) {
      if (update) interpolator.update(update, at);
      if (clear) interpolator.clear();
      if (read) assert.deepEqual(interpolator.at(read, at) ?? null, values, `at ${at} ms`);
    }
  });
}
