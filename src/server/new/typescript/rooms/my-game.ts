// Everyone chases one star. Whoever touches it scores, and it jumps somewhere else.
import { type Player, reject, Room } from 'tickshard/room';
import { type Controls, distance, type Point, SIZE, step, TICK_RATE } from '../page/rules.ts';

export interface Dot extends Point {
  hue: number;
  score: number;
}

/** It is saved, so a field that you add later is missing from the rooms that exist. */
export interface State {
  dots: Record<string, Dot>;
  star: Point;
}

const COMMANDS = ['recolour'] as const;
export type Command = (typeof COMMANDS)[number];

const REACH = 6;

const anywhere = () => Math.round(REACH + Math.random() * (SIZE - 2 * REACH));
const randomPoint = () => ({ x: anywhere(), y: anywhere() });

export class Chase extends Room<State, Command, Controls> {
  protected override tickRate = TICK_RATE;
  protected override inputs = { x: 0, y: 0, steering: false };
  protected override maxPlayers = 32;
  protected override seatTimeoutMs = 15_000;
  protected override emptyLifetimeMs = 60_000;

  protected initialState(): State {
    return { dots: {}, star: randomPoint() };
  }

  protected override onJoin({ id }: Player) {
    this.state.dots[id] = { ...randomPoint(), hue: this.dice.below(360), score: 0 };
  }

  protected override onLeave({ id }: Player) {
    delete this.state.dots[id];
  }

  /** A player can send anything. */
  protected parseCommand(raw: unknown): Command {
    return COMMANDS.find((command) => command === raw) ?? reject('invalid_command');
  }

  protected onCommand({ id }: Player, command: Command) {
    const dot = this.state.dots[id];
    if (command === 'recolour') dot.hue = this.dice.below(360);
  }

  protected override onTick() {
    for (const [id, dot] of Object.entries(this.state.dots)) {
      step(dot, this.input(id));
      if (distance(dot, this.state.star) < REACH) {
        dot.score += 1;
        this.state.star = randomPoint();
      }
    }
  }
}
