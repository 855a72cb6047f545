// What the room and the page both know: the map, how a fighter moves, and where a shot ends. Times are in ticks.

export type Point = { x: number; y: number };
export type Controls = { x: number; y: number; aim: number; dash: boolean };
/** A shot at a point of the map. */
export type Shot = Point;
/** Each is a key of `Match.seats`. */
export type Kill = { killer: string; victim: string };

/** What only those who can see a fighter may know. `wait`, `dash`, `reload` and `shield` count down to 0. */
export interface Fighter extends Point {
  aim: number;
  health: number;
  /** Until the fighter may move: before the round, and after a death. */
  wait: number;
  dash: number;
  reload: number;
  shield: number;
  shots: number;
}

export interface Seat {
  team: number;
  name: string;
  /** Who has taken the seat, if anyone has. They are rated even if they leave. */
  player: string | null;
  isBot: boolean;
  hits: number;
  kills: number;
  deaths: number;
}

/** What everyone may know. */
export interface Match {
  seats: Record<string, Seat>;
  score: number[];
  seconds: number;
  hasMedkit: boolean;
  result: { winner: number | null; isRated: boolean; replay: string | null } | null;
}

/** `fighters` has the keys of `match.seats`, and `you` is one of them. */
export type View = { match: Match; fighters: Record<string, Fighter>; you?: string };

export const TICK_RATE = 30;
export const [WIDTH, HEIGHT] = [960, 600];
export const RADIUS = 16;
export const SIGHT = 460;
export const HEALTH = 4;
export const RELOAD = 9;
export const DASH = 50;
export const MEDKIT = { x: WIDTH / 2, y: HEIGHT / 2 };
export const IDLE: Controls = { x: 0, y: 0, aim: 0, dash: false };
const SPEED = 6.5;
const DASH_LENGTH = 5;

const LEFT_WALLS = [
  [140, 110, 30, 130],
  [140, 360, 30, 130],
  [270, 270, 60, 60],
  [260, 100, 130, 28],
  [270, 440, 90, 60],
  [420, 190, 120, 26],
  [455, 60, 50, 50],
];
/** The right half is the left one turned round, so neither team has the better side. */
export const WALLS = LEFT_WALLS.flatMap(([x, y, width, height]) => [
  { left: x, top: y, right: x + width, bottom: y + height },
  { left: WIDTH - x - width, top: HEIGHT - y - height, right: WIDTH - x, bottom: HEIGHT - y },
]);

export const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(value, most));
export const distance = (a: Point, b: Point) => Math.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2);
export const angleTo = (from: Point, to: Point) => Math.atan2(to.y - from.y, to.x - from.x);
export const canAct = (fighter: Fighter) => fighter.health > 0 && fighter.wait === 0;
export const isDashing = (fighter: Fighter) => fighter.dash > DASH - DASH_LENGTH;

export function along(from: Point, angle: number, length: number): Point {
  return { x: from.x + Math.cos(angle) * length, y: from.y + Math.sin(angle) * length };
}

/** One tick of one fighter. The room runs it for everyone, and the page runs it ahead for its own player. */
export function move(fighter: Fighter, { x, y, aim, dash }: Controls) {
  if (fighter.wait > 0) fighter.wait--;
  if (fighter.dash > 0) fighter.dash--;
  if (fighter.health > 0) fighter.aim = clamp(aim, -Math.PI, Math.PI);
  if (!canAct(fighter) || (x === 0 && y === 0)) return;
  if (dash && fighter.dash === 0) fighter.dash = DASH;

  // A client can send any number, and a larger one must not be faster.
  const speed = SPEED / Math.max(1, Math.sqrt(x * x + y * y));
  // A dash is several steps, since one long step could end inside a wall.
  for (let steps = isDashing(fighter) ? 3 : 1; steps > 0; steps--) step(fighter, x * speed, y * speed);
}

function step(fighter: Point, dx: number, dy: number) {
  let x = clamp(fighter.x + dx, RADIUS, WIDTH - RADIUS);
  let y = clamp(fighter.y + dy, RADIUS, HEIGHT - RADIUS);
  for (const { left, top, right, bottom } of WALLS) {
    if (x <= left - RADIUS || x >= right + RADIUS || y <= top - RADIUS || y >= bottom + RADIUS) continue;
    const nearest = { x: clamp(x, left, right), y: clamp(y, top, bottom) };
    const push = Math.max(1, RADIUS / distance(nearest, { x, y }));
    [x, y] = [nearest.x + (x - nearest.x) * push, nearest.y + (y - nearest.y) * push];
  }
  // Short numbers make small patches.
  fighter.x = Math.round(x * 10) / 10;
  fighter.y = Math.round(y * 10) / 10;
}

/** How far a ray gets, up to `limit`, before it meets a wall. */
export function reach({ x, y }: Point, angle: number, limit: number) {
  const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
  for (const { left, top, right, bottom } of WALLS) {
    const enters = Math.max(((dx < 0 ? right : left) - x) / dx, ((dy < 0 ? bottom : top) - y) / dy);
    if (enters < 0 || enters > limit) continue;
    if (enters <= Math.min(((dx < 0 ? left : right) - x) / dx, ((dy < 0 ? top : bottom) - y) / dy)) limit = enters;
  }
  return limit;
}

export function canSee(from: Point, to: Point) {
  const length = distance(from, to);
  return length <= SIGHT && reach(from, angleTo(from, to), length) === length;
}

/** Follows a shot to the first of `targets` in its way, or else to a wall. */
export function trace(from: Point, angle: number, targets: [string, Point][]) {
  let length = reach(from, angle, SIGHT);
  let victim: string | undefined;
  for (const [key, target] of targets) {
    const ahead = (target.x - from.x) * Math.cos(angle) + (target.y - from.y) * Math.sin(angle);
    const isHit = ahead >= 0 && ahead < length && distance(along(from, angle, ahead), target) <= RADIUS;
    if (isHit) [length, victim] = [ahead, key];
  }
  return { end: along(from, angle, length), victim };
}
