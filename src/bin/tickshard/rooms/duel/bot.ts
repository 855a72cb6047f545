// A bot holds the same controls as a player. It knows where enemies are, but shoots only at one that it can see.
import { along, angleTo, canAct, canSee, clamp, distance, reach } from '../../pages/duel/world.ts';
import { HEIGHT, MEDKIT, RADIUS, WIDTH } from '../../pages/duel/world.ts';
import type { Fighter, Point } from '../../pages/duel/world.ts';

/** `rethink` and `trigger` count down the ticks to the next change of course, and to the next shot. */
export type Bot = { heading: number; aimError: number; rethink: number; trigger: number };

// These three make a bot beatable.
const REACTION = 14;
const TURN_PER_TICK = 0.2;
const AIM_ERROR = 0.17;

const PACE = 0.8;
const FIGHTING_DISTANCE = 200;
const LOOK_AHEAD = 70;

export const newBot = (): Bot => ({ heading: 0, aimError: 0, rethink: 0, trigger: REACTION });

const between = (least: number, most: number) => least + Math.random() * (most - least);
const wrap = (angle: number) => Math.atan2(Math.sin(angle), Math.cos(angle));

export function think(bot: Bot, self: Fighter, enemies: Fighter[], hasMedkit: boolean) {
  enemies.sort((a, b) => distance(self, a) - distance(self, b));
  const target = enemies.find((enemy) => canSee(self, enemy));
  const flees = hasMedkit && self.health === 1;

  if (--bot.rethink <= 0) {
    let wish = angleTo(self, flees ? MEDKIT : (target ?? enemies[0] ?? MEDKIT));
    // In a fight it circles its target, and closes in or backs off on the way.
    if (target && !flees)
      wish += (Math.random() < 0.5 ? 1 : -1) * (distance(self, target) > FIGHTING_DISTANCE ? 1.1 : 1.9);
    bot.heading = steer(self, wish, bot.heading);
    bot.aimError = between(-AIM_ERROR, AIM_ERROR);
    bot.rethink = Math.round(between(7, 14));
  }

  bot.trigger = target && canAct(self) ? bot.trigger - 1 : REACTION;
  const fires = bot.trigger === 0;
  if (fires) bot.trigger = REACTION;
  const turn = wrap((target ? angleTo(self, target) + bot.aimError : bot.heading) - self.aim);
  const aim = Math.round(wrap(self.aim + clamp(turn, -TURN_PER_TICK, TURN_PER_TICK)) * 100) / 100;
  return { controls: { ...along({ x: 0, y: 0 }, bot.heading, PACE), aim, dash: flees }, fires };
}

/** The free direction that is nearest to `wish`. A liking for the present heading takes a bot round a wall. */
function steer(self: Point, wish: number, heading: number) {
  let best = { angle: wish, worth: -Infinity };
  for (let turn = 0; turn < 12; turn++) {
    const angle = wrap(wish + (turn * Math.PI) / 6);
    const worth = Math.cos(angle - wish) + 0.6 * Math.cos(angle - heading) + between(0, 0.3);
    if (worth <= best.worth) continue;
    const { x, y } = along(self, angle, LOOK_AHEAD);
    const isOnMap = x > RADIUS && x < WIDTH - RADIUS && y > RADIUS && y < HEIGHT - RADIUS;
    if (isOnMap && reach(self, angle, LOOK_AHEAD) === LOOK_AHEAD) best = { angle, worth };
  }
  return best.angle;
}
