// Duel for two players and two bots, in a short round that the first team is sure to win.
import { Duel } from '../../../src/bin/tickshard/rooms/duel.ts';

export class Short extends Duel {
  protected override queues = { duel: { matchSize: 2, teams: 2, rating: 'rating' } };
  protected override roundSeconds = 6;
  protected override spectatorDelayMs = 200;

  protected override initialState() {
    const state = super.initialState();
    state.match.score = [6, 0];
    return state;
  }
}
