import { Room, type Player } from 'tickshard/room';

/** The same game as in `contest.rs`. */
export class Contest extends Room<{ earned: Record<string, number> }> {
  protected override maxPlayers = 4;
  protected override seatTimeoutMs = 2_000;
  protected override findable = true;
  protected override leaderboards = ['points'];
  protected override queues = {
    contest: { matchSize: 4, teams: 2, rating: 'rating', ratingGap: 0, ratingGapPerSecond: 100, minPlayers: 3, maxWaitMs: 4_000 },
  };

  protected initialState() {
    return { earned: {} };
  }

  protected override onCreate({ seats }: { seats?: number }) {
    if (seats) this.setMaxPlayers(seats);
  }

  protected parseCommand() {}

  protected onCommand({ id }: Player) {
    this.state.earned[id] = (this.state.earned[id] ?? 0) + 1;
    this.award(id, { add: { points: 1 } });
  }

  protected override onLeave({ id }: Player) {
    this.onNoShow(id);
  }

  protected override onNoShow(id: string) {
    this.backfill(this.team(id) ?? 0);
  }

  protected override onEmpty() {
    this.deleteRoom();
  }
}
