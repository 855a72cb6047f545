// The room runs this to move every dot, and the page runs it to move your own without waiting for the room.

export interface Point {
  x: number;
  y: number;
}

/** Where the pointer is, if it is on the field. */
export interface Controls extends Point {
  steering: boolean;
}

/** The field is a square. */
export const SIZE = 100;
export const TICK_RATE = 20;
const SPEED = 45;

export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);
const onField = (value: number) => Math.min(Math.max(value, 0), SIZE);

/** One tick of one dot. */
export function step(dot: Point, controls: Controls) {
  if (!controls.steering) return;
  const target = { x: onField(controls.x), y: onField(controls.y) };
  const share = Math.min(1, SPEED / TICK_RATE / distance(dot, target));
  dot.x += (target.x - dot.x) * share;
  dot.y += (target.y - dot.y) * share;
}
