// How tabs share out their guests when storage, locks or time are short. The usual cases run in real browsers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { GuestStore } from '../src/guest-store.js';
import { holdName } from '../src/tab-lock.js';
import { fakeWorld } from './fakes.js';

const NAME = 'tickshard guest server';
const pass = (id, receivedAt) => ({ id, token: `${id} ${receivedAt}`, renewAt: 0, receivedAt });

function storage(entries = {}) {
  const items = new Map(Object.entries(entries).map(([key, value]) => [key, JSON.stringify(value)]));
  return { items, getItem: (key) => items.get(key), setItem: (key, value) => items.set(key, value) };
}

/** The globals of a page, which the test may replace. Clearing `held` closes every tab. */
function fakePage(t) {
  const { clock } = fakeWorld(t);
  const [held, channels] = [new Set(), []];
  const request = async (name, _options, hold) => hold(held.has(name) ? null : held.add(name));
  const page = {
    document: {},
    navigator: { locks: { request } },
    localStorage: storage(),
    sessionStorage: storage(),
    BroadcastChannel: class {
      constructor() {
        channels.push(this);
      }
      postMessage(data) {
        this.sent = data;
      }
      close() {}
    },
  };
  for (const name of Object.keys(page)) {
    const real = Object.getOwnPropertyDescriptor(globalThis, name);
    Object.defineProperty(globalThis, name, { get: () => page[name], configurable: true });
    t.after(() => (real ? Object.defineProperty(globalThis, name, real) : delete globalThis[name]));
  }
  return { page, clock, held, channels };
}

for (const [name, inTab, inSlot] of [
  ['a new guest', {}, {}],
  ['a guest of version 0.1', { [NAME]: pass('ann') }, {}],
  ['a renewed token', { [NAME]: { id: 'ann' } }, { [`${NAME} 0`]: pass('ann', 1) }],
]) {
  test(`with a full localStorage, ${name} survives a reload`, async (t) => {
    const { page, held } = fakePage(t);
    page.sessionStorage = storage(inTab);
    page.localStorage = { ...storage(inSlot), setItem: () => assert.fail('full') };
    const store = new GuestStore('server');
    await store.take('room');
    await store.save(pass('ann', 2));
    held.clear();
    assert.deepEqual(await new GuestStore('server').take('room'), pass('ann', 2));
  });
}

test('two tabs of version 0.1 that are restored together get a slot each', async (t) => {
  const { page } = fakePage(t);
  const tabs = [];
  for (const id of ['ann', 'bob']) {
    page.sessionStorage = storage({ [NAME]: pass(id) });
    const store = new GuestStore('server');
    tabs.push([store, await store.take('room')]);
  }
  for (const [store, taken] of tabs) await store.save(taken);
  const ids = [...page.localStorage.items.values()].map((text) => JSON.parse(text).id);
  assert.deepEqual(ids, ['ann', 'bob']);
});

for (const busyMs of [750, 900, 5000]) {
  test(`a page that is busy for ${busyMs} ms still hears an objection`, async (t) => {
    const { page, clock, channels } = fakePage(t);
    page.navigator = {};
    const holding = holdName('ann');
    clock.jump(busyMs);
    channels[0].onmessage({ data: { refused: channels[0].sent.claim } });
    assert.equal(await holding, false);
  });
}

for (const [error, broadcasts, expected] of [
  ['AbortError', true, false],
  ['SecurityError', true, true],
  ['SecurityError', false, true],
]) {
  test(`a lock's ${error}, ${broadcasts ? 'with' : 'without'} broadcasts, gives ${expected}`, async (t) => {
    const { page, clock, channels } = fakePage(t);
    page.navigator.locks.request = () => Promise.reject(new DOMException('no', error));
    if (!broadcasts) page.BroadcastChannel = undefined;
    const holding = holdName('ann');
    await clock.tickAsync(750);
    assert.deepEqual([await holding, channels.length], [expected, Number(expected && broadcasts)]);
  });
}
