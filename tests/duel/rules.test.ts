// Duel's rules, with virtual time. `tickshard test` runs this file.
import { seededRandom } from 'tickshard/room';
import { assert, test, TestRoom } from 'tickshard/testing';
import {
  distance,
  HEALTH,
  HEIGHT,
  MEDKIT,
  RADIUS,
  SIGHT,
  WALLS,
  WIDTH,
} from '../../src/bin/tickshard/pages/duel/world.ts';
import type { Fighter, Point, View } from '../../src/bin/tickshard/pages/duel/world.ts';

const RELOAD_MS = 300;
const ONE_EACH = [['ann'], ['bob']];
const TWO_EACH = [
  ['ann', 'amy'],
  ['bob', 'ben'],
];

function match(teams: string[][], seed = 0) {
  const room = new TestRoom('duel', { seed });
  room.reserve({}, Object.fromEntries(teams.flatMap((players, team) => players.map((player) => [player, { team }]))));
  for (const player of teams.flat()) room.join(player);
  return room;
}

function fighter(room: TestRoom, player: string): Fighter {
  const { fighters, you } = room.view(player);
  return fighters[you];
}

function nextTick(room: TestRoom) {
  for (const { tick } = room; room.tick === tick;) room.advance(17);
}

function walk(room: TestRoom, player: string, ...stops: [number, number][]) {
  for (const [x, y] of stops) {
    for (let at; distance((at = fighter(room, player)), { x, y }) > 0.2; nextTick(room)) {
      room.hold(player, { x: (x - at.x) / 6.5, y: (y - at.y) / 6.5 });
    }
  }
  room.hold(player, {});
}

/** Ann and Bob on either side of the medkit, with nothing in between. Their allies stay at home. */
function faceToFace() {
  const room = match(TWO_EACH);
  walk(room, 'ann', [60, 300], [220, 300], [220, 240], [400, 240], [400, 300]);
  walk(room, 'bob', [900, 300], [740, 300], [740, 360], [600, 360], [600, 300]);
  return room;
}

/** Whether the shot hit. */
function shoot(room: TestRoom, player: string, { x, y }: Point) {
  const hits = () => room.state.match.seats[room.view(player).you].hits;
  const before = hits();
  room.send(player, { x, y });
  room.advance(RELOAD_MS);
  return hits() > before;
}

/** Not the game's own method: a line that passes through a wall crosses one of its diagonals. */
function isInSight(a: Point, b: Point) {
  const side = (p: Point, q: Point, r: Point) => Math.sign((q.x - p.x) * (r.y - p.y) - (q.y - p.y) * (r.x - p.x));
  const crosses = (c: Point, d: Point) => side(a, b, c) !== side(a, b, d) && side(c, d, a) !== side(c, d, b);
  const isBlocked = WALLS.some(
    ({ left, top, right, bottom }) =>
      crosses({ x: left, y: top }, { x: right, y: bottom }) || crosses({ x: left, y: bottom }, { x: right, y: top }),
  );
  return !isBlocked && distance(a, b) <= SIGHT;
}

test('each frame holds exactly the enemies whom its player can see, and nobody gets into a wall', () => {
  const [room, random] = [match(ONE_EACH, 1), seededRandom(1)];
  const counts = { shown: 0, hidden: 0 };
  for (let tick = 0; tick < 600; tick++) {
    nextTick(room);
    const { match, fighters }: View = room.state;
    for (const player of ['ann', 'bob']) {
      const view: View = room.view(player);
      const [you, own] = [view.you!, fighters[view.you!]];
      const enemies = Object.keys(fighters).filter((key) => match.seats[key].team !== match.seats[you].team);
      const hidden = enemies.filter((key) => !isInSight(own, fighters[key]));
      const rest = Object.entries(fighters).filter(([key]) => !hidden.includes(key));
      assert.equal(view, { match, fighters: Object.fromEntries(rest), you });
      counts.hidden += hidden.length;
      counts.shown += enemies.length - hidden.length;

      const goal = { x: random() * WIDTH, y: random() * HEIGHT };
      if (tick % 15 === 0) room.hold(player, { x: goal.x - own.x, y: goal.y - own.y, dash: random() < 0.5 });
    }
    for (const { x, y } of Object.values(fighters)) {
      const gaps = WALLS.map((wall) =>
        Math.hypot(Math.max(wall.left - x, 0, x - wall.right), Math.max(wall.top - y, 0, y - wall.bottom)),
      );
      assert(Math.min(...gaps, x, y, WIDTH - x, HEIGHT - y) > RADIUS - 0.1, `${x}, ${y} is in a wall`);
    }
  }
  assert(counts.shown > 200 && counts.hidden > 200, JSON.stringify(counts));
  const messages = room.messages('ann').map((message) => Object.keys(message).sort().join());
  assert.equal([...new Set(messages)], ['killer,victim']);
});

test('a spectator sees everyone, but 15 seconds late', () => {
  const room = match(TWO_EACH);
  room.watch('eve');
  room.advance(4_000);
  room.hold('bob', { y: 1 });
  room.advance(14_900);
  assert.equal(Object.keys(room.view('eve').fighters).length, 4);
  assert.equal(room.view('eve').fighters.b1.y, 425);
  room.advance(200);
  assert(room.view('eve').fighters.b1.y > 425);
});

test('no input is faster than a full push, and a dash needs time to come back', () => {
  const room = match(TWO_EACH);
  room.advance(3_000);
  room.hold('ann', { y: 1 });
  room.hold('amy', { y: -1e9 });
  room.hold('ben', { y: 1, dash: true });
  for (let tick = 0; tick < 40; tick++) nextTick(room);
  assert.equal(
    ['ann', 'amy', 'ben'].map((player) => fighter(room, player).y),
    [175 + 260, 425 - 260, 175 + 260 + 65],
  );
});

test('a shot is judged by what its player saw, but no further back than 500 ms', () => {
  const room = faceToFace();
  for (const [lagMs, aimedMsAgo, hits] of [
    [300, 300, true],
    [300, 0, false],
    [700, 700, false],
    [700, 500, true],
  ] as const) {
    walk(room, 'bob', [600, 220]);
    room.lag('ann', lagMs);
    room.hold('bob', { y: 1 });
    room.advance(700 - aimedMsAgo);
    const target = fighter(room, 'bob');
    room.advance(aimedMsAgo);
    assert.equal(shoot(room, 'ann', target), hits);
  }
});

test('walls stop shots, allies do not, and the gun keeps its pace', () => {
  const room = match(TWO_EACH);
  assert.refused(() => room.send('ann', { x: 0, y: 0 }), 'cannot_shoot');
  assert.refused(() => room.send('ann', { x: '0' }), 'invalid_command');
  walk(room, 'bob', [900, 300], [740, 300], [740, 360], [600, 360], [600, 240], [220, 240], [220, 175]);
  assert(!shoot(room, 'ann', fighter(room, 'bob')));
  walk(room, 'bob', [220, 60], [60, 60]);
  assert(shoot(room, 'amy', fighter(room, 'bob')));
  assert.equal([fighter(room, 'ann').health, fighter(room, 'bob').health], [HEALTH, HEALTH - 1]);

  for (const end = room.tick + 90; room.tick < end; nextTick(room)) {
    try {
      room.send('ann', { x: 0, y: 175 });
    } catch (error: any) {
      assert.equal(error.reason, 'reloading');
    }
  }
  assert.equal(fighter(room, 'ann').shots, 1 + 11);
});

test('the medkit heals, four hits kill, a crash undoes none of them, and the victim comes back with a shield', () => {
  const room = faceToFace();
  assert(shoot(room, 'ann', fighter(room, 'bob')));
  walk(room, 'bob', [MEDKIT.x, MEDKIT.y]);
  assert.equal([fighter(room, 'bob').health, room.state.match.hasMedkit], [HEALTH, false]);
  for (let health = HEALTH - 1; health >= 0; health--) {
    room.advance(RELOAD_MS);
    room.send('ann', MEDKIT);
    room.crash();
    assert.equal(fighter(room, 'bob').health, health);
  }
  assert.equal(room.state.match.score, [1, 0]);
  assert.refused(() => room.send('bob', MEDKIT), 'cannot_shoot');
  room.advance(2_100);
  const { x, health, shield } = fighter(room, 'bob');
  assert.equal([x, health, shield > 0], [900, HEALTH, true]);
  room.advance(10_000);
  assert(room.state.match.hasMedkit);
});

test('the leader wins when the time is up, and is rated once, as is a loser who has left', () => {
  const room = faceToFace();
  for (let hit = 0; hit < HEALTH; hit++) shoot(room, 'ann', fighter(room, 'bob'));
  while (room.state.match.seconds > 1) room.advance(1_000);
  room.leave('bob');
  assert(room.state.match.seats.b1.isBot);
  room.advance(1_000);
  room.crash();
  room.advance(1_000);
  const { result } = room.view('ann').match;
  assert.equal([result.winner, result.isRated, room.results.length], [0, true, 1]);
  assert.equal(
    TWO_EACH.flat().map((player) => Math.round(room.profile(player).stats.rating!)),
    [1079, 1079, 921, 921],
  );
  assert.equal(room.replay()!.at(-1)![1].match.result, result);
  assert.refused(() => room.join('bob'), 'match_over');
});

test('a lone player gets bots after five seconds, who play the match out, and it is not rated', () => {
  const room = new TestRoom('duel');
  room.queue('ann', 'duel');
  room.advance(4_900);
  assert.equal(room.matches, []);
  room.advance(1_100);
  room.join('ann');
  while (!room.state.match.result) room.advance(5_000);
  const { score, seconds, result } = room.state.match;
  assert.equal([score[1], seconds > 0, result.winner, result.isRated], [10, true, 1, false]);
  assert.equal(room.profile('ann').stats.rating, undefined);
});
