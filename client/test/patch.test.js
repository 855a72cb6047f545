import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PatchDecoder } from '../src/binary-patch.js';
import { applyPatch, produce } from '../src/index.js';
import { bytes, seededRandom } from './fakes.js';

test('each operation has its effect', () => {
  for (const [before, patch, after] of [
    [
      { a: 1, b: 2 },
      { a: [0], c: [null], b: 0 },
      { a: 0, c: null },
    ],
    [{ m: 5 }, { m: { x: [1] } }, { m: { x: 1 } }],
    [{ l: [5, 6] }, { l: [{ 2: [7] }, 3] }, { l: [5, 6, 7] }],
    [{ l: [5, 6, 7] }, { l: [{}, 1] }, { l: [5] }],
    [{ l: [5] }, { l: [[6, 7]] }, { l: [6, 7] }],
    [{ l: [{ h: 3 }, [1, 2]] }, { l: [{ 0: { h: [2] }, 1: [{ 1: [4] }, 2] }, 2] }, { l: [{ h: 2 }, [1, 4]] }],
    [{ l: 'x' }, { l: [{ 1: [1], 2: [2], '-1': [3], '00': [4], length: [5] }, 2] }, { l: [null, 1] }],
  ]) {
    const untouched = structuredClone(before);
    assert.deepEqual(applyPatch(before, patch), after);
    assert.deepEqual(before, untouched);
  }
  assert.throws(() => applyPatch({}, { l: [{}, 2 ** 32] }), /array length/);
});

test('unchanged parts are shared', () => {
  const before = { still: { x: 1 }, list: [{ a: 1 }, { a: 2 }] };
  const after = applyPatch(before, { list: [{ 1: { a: [3] } }, 2] });
  assert.equal(after.still, before.still);
  assert.equal(after.list[0], before.list[0]);
});

test('no key reaches a prototype', () => {
  const patch = JSON.parse(
    '{"__proto__":{"hit":[1]},"constructor":{"prototype":{"hit":[1]}},"a":{"__proto__":[{"hit":1}]}}',
  );
  const view = applyPatch(applyPatch({}, patch), patch);
  assert.equal(
    JSON.stringify(view),
    '{"__proto__":{"hit":1},"constructor":{"prototype":{"hit":1}},"a":{"__proto__":{"hit":1}}}',
  );
  assert.deepEqual([{}.hit, view.hit, view.a.hit], [undefined, undefined, undefined]);

  const { p } = new PatchDecoder().decode(bytes('b1 04 00 00 01 09 5f5f70726f746f5f5f 01 01 0c 01 01 0c 00'));
  assert.equal(JSON.stringify(p), '{"__proto__":[{"__proto__":{}}]}');

  const drafted = produce({ a: {} }, (draft) => {
    assert.equal(draft.a['__proto__'], undefined);
    draft['__proto__'] = { hit: 1 };
  });
  assert.equal(JSON.stringify(drafted), '{"a":{},"__proto__":{"hit":1}}');
  assert.equal(drafted.hit, undefined);
});

const FIRST =
  'b1 06 05 c801 03 05 0463617273 03726564 036c6170 0176 04626c7565 01 01 0e02 02 0e02 03 0302 04 062d 05 0d';

test('b1 frames share a key table', () => {
  const decoder = new PatchDecoder();
  assert.deepEqual(decoder.decode(bytes(FIRST)), {
    t: 'patch',
    seq: 5,
    tick: 200,
    c: 3,
    p: { cars: { red: { lap: [2], v: [-4.5] }, blue: 0 } },
  });
  assert.deepEqual(
    decoder.decode(bytes('b1 00 06 c901 01 0467726964 02 01 0e01 02 0e01 04 0719 06 0f 03 01 01 0a0178')).p,
    {
      cars: { red: { v: [0.25] } },
      grid: [{ 1: ['x'] }, 3],
    },
  );
});

test('b2 gives numbers as exact differences', () => {
  const decoder = new PatchDecoder();
  let view = { dots: { ann: { x: 200, y: 200 }, bob: { x: 10.5, y: 7 } }, round: 1 };
  const after = (hex) => (view = applyPatch(view, decoder.decode(bytes(hex), view).p));
  assert.deepEqual(
    after(`b2 04 01 01 06 0004646f7473 0505726f756e64 0103616e6e 0403626f62 020178 030179
           0e01 00 0e02 02 15 02 02 03 54 53 09 01 0a`),
    { dots: { ann: { x: 204.2, y: 195.8 }, bob: { x: 10.4, y: 7.5 } }, round: 1 },
  );
  assert.deepEqual(after('b2 02 02 02 07 0e02 00 0e02 0c 18 026379 0c02 020178 0300 030179 0719 08 0d 0a 10 02'), {
    dots: { ann: { x: 204.2, y: 195.8 }, cy: { x: 0, y: 0.25 } },
    round: 2,
  });
  assert.equal(after('b2 00 03 03 14 01 05 8080808080 01').round, 2 + 2 ** 34);
  assert.throws(() => after('b2 00 04 04 0e01 0b 02'), /no steps/);
  assert.throws(() => after('b2 00 04 04 0e01 00 10 02'), /not a number/);
  assert.throws(() => after('b2 00 04 04 00'), /tag/);
});

test('text keeps a leading byte order mark', () => {
  assert.deepEqual(new PatchDecoder().decode(bytes('b1 04 00 00 00 01 00 0161 0a 04 efbbbf78')).p, { a: ['\ufeffx'] });
});

test('a damaged b1 frame is refused', () => {
  const whole = bytes(FIRST);
  for (let length = 0; length < whole.byteLength; length++) {
    assert.throws(() => new PatchDecoder().decode(whole.slice(0, length)));
  }
  for (const [hex, cause] of [
    [`${FIRST} 00`, /surplus/],
    ['b1 04 00 00 00 01 01 00', /key number/],
    ['b1 04 00 00 00 01 00 0161 7f', /tag/],
    ['b1 04 00 00 01 01ff 00', /utf-8/],
    ['b1 04 ffffffffffffff7f 00 00 00', /too large/],
    ['b1 04 00 00 00 01 00 0161 0b ffffffffffff0f', /too soon/],
  ]) {
    assert.throws(() => new PatchDecoder().decode(bytes(hex)), cause);
  }
});

test('produce copies only what changed', () => {
  const base = { a: { x: 1 }, b: { y: [1, 2] }, c: NaN };
  assert.equal(
    produce(base, (draft) => (draft.a.x = draft.b.y[0])),
    base,
  );
  const next = produce(base, (draft) => {
    draft.b.y.push(3);
    draft.moved = { inside: [draft.a] };
  });
  assert.deepEqual(next, { a: { x: 1 }, b: { y: [1, 2, 3] }, c: NaN, moved: { inside: [{ x: 1 }] } });
  assert.equal(next.a, base.a);
  assert.equal(next.moved.inside[0], base.a);
  assert.deepEqual(base, { a: { x: 1 }, b: { y: [1, 2] }, c: NaN });
});

test('produce leaves alone what was put into the draft', () => {
  const card = { rank: 1 };
  const next = produce({}, (draft) => {
    draft.top = card;
    draft.top.rank++;
  });
  assert.deepEqual([next, card], [{ top: { rank: 2 } }, { rank: 1 }]);
});

test('produce agrees with changing a deep copy', () => {
  const changes = [
    (s, n) => (s.map[`k${n}`] = { v: n }),
    (s, n) => delete s.map[`k${n}`],
    (s, n) => s.list.push({ v: n }),
    (s, n) => s.list.splice(n, 1),
    (s) => s.list.reverse(),
    (s) => s.list.sort((a, b) => a.v - b.v),
    (s, n) => (s.list = s.list.filter(({ v }) => v !== n)),
    (s, n) => s.list[n] && s.list[n].v++,
    (s) => Object.values(s.map).forEach((item) => item.v--),
    (s, n) => s.list.length > 0 && (s.map[`k${n}`] = s.list.shift()),
  ];
  const random = seededRandom(1);
  let state = { map: {}, list: [] };
  for (let round = 0; round < 2000; round++) {
    const steps = Array.from({ length: random(5) }, () => [changes[random(changes.length)], random(6)]);
    const change = (draft) => steps.forEach(([step, n]) => step(draft, n));
    const [before, expected] = [structuredClone(state), structuredClone(state)];
    change(expected);
    const next = produce(state, change);
    assert.deepEqual(state, before);
    assert.deepEqual(structuredClone(next), expected); // A draft left inside could not be cloned.
    state = next;
  }
});
