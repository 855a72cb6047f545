// Uses each member that reaches beyond the room.
import { type Player, reject, Room, type Ticket } from 'tickshard/room';

export interface State {
  stake: number;
  log: unknown[];
}

export class Table extends Room<State, string> {
  protected override findable = true;
  protected override leaderboards = ['wins'];
  protected override queues = {
    pairs: { matchSize: 4, teams: 2, rating: 'skill', ratingGap: 100, ratingGapPerSecond: 100, minPlayers: 2, maxWaitMs: 9_000 },
    duel: {},
  };

  protected initialState(): State {
    return { stake: 0, log: [] };
  }

  protected parseCommand(raw: unknown) {
    return String(raw);
  }

  protected override canMatch(a: Ticket, b: Ticket) {
    return a.claims?.avoids !== b.player;
  }

  protected override onCreate({ stake = 1 }: any) {
    if (stake > 10) reject('too_high');
    this.state.stake = stake;
    this.setInfo({ stake });
    if (!this.queue) this.setMaxPlayers(2);
  }

  protected onCommand({ id }: Player, command: string) {
    if (command === 'close') this.setOpen(false);
    if (command === 'wave') this.signal({ game: 'probe', id: 'hall' }, { id });
    if (command === 'go') this.movePlayer(id, { game: 'probe', id: 'hall', options: {} }, { stake: this.state.stake });
    if (command === 'tell') this.send(id, [this.claims(id), this.seatData(id), this.options, this.heldSeats, this.teams]);
    if (command === 'win') {
      this.award(id, { add: { wins: 1 }, max: { stake: this.state.stake }, data: { last: this.queue } });
      this.rate('skill', this.teams!.map((players, team) => ({ players, place: team === this.team(id) ? 0 : 1 })));
    }
    if (command === 'pay') {
      this.defer(async () => {
        const response = await fetch('https://bank.example/pay', { method: 'POST', body: id });
        const receipt = await response.json();
        this.act(() => void this.state.log.push(receipt));
      });
    }
  }

  protected override onNoShow(id: string) {
    this.state.log.push(`missed ${id}`);
    this.backfill(this.team(id));
  }

  protected override onCall(body: unknown) {
    return body === 'stake' ? this.state.stake : reject('invalid_call');
  }

  protected override onSignal(from: string, data: unknown) {
    this.state.log.push([from, data]);
  }
}
