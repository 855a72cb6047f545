// The stock `arena-near` in TypeScript.
import type { Player } from 'tickshard/room';
import { Arena } from './arena.ts';

export class NearArena extends Arena {
  protected override view({ id }: Player) {
    const { dots } = this.state;
    return { dots: this.near(dots, dots[id], 300) };
  }
}
