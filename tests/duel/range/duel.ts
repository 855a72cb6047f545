// Duel for measuring: two players face each other at once, the bots stand still, and nobody dies.
import { HEALTH } from '../../../src/bin/tickshard/pages/duel/world.ts';
import { Duel } from '../../../src/bin/tickshard/rooms/duel.ts';

export class Range extends Duel {
  protected override queues = { duel: { matchSize: 2, teams: 2 } };
  protected override roundSeconds = 3_600;

  protected override initialState() {
    const state = super.initialState();
    Object.assign(state.fighters.a1, { x: 350, y: 300 });
    Object.assign(state.fighters.b1, { x: 610, y: 300 });
    return state;
  }

  protected override onTick() {
    for (const [key, fighter] of Object.entries(this.state.fighters)) {
      Object.assign(fighter, { health: HEALTH, wait: this.state.match.seats[key].isBot ? 2 : 0 });
    }
    super.onTick();
  }
}
