// Two against two, from above. The first team to ten kills wins, or the one that leads when the time is up.
import { type Player, type Queue, reject, Room } from 'tickshard/room';
import { angleTo, canAct, canSee, distance, move, trace } from '../pages/duel/world.ts';
import { HEALTH, HEIGHT, IDLE, MEDKIT, RADIUS, RELOAD, TICK_RATE, WIDTH } from '../pages/duel/world.ts';
import type { Controls, Fighter, Kill, Match, Point, Shot, View } from '../pages/duel/world.ts';
import { type Bot, newBot, think } from './duel/bot.ts';

type State = { match: Match; fighters: Record<string, Fighter>; bots: Record<string, Bot>; medkitWait: number };
/** Where those who can be hit are. */
type Targets = Record<string, Point>;

const COUNTDOWN = 3 * TICK_RATE;
const RESPAWN = 2 * TICK_RATE;
const SHIELD = 1.5 * TICK_RATE;
const MEDKIT_WAIT = 12 * TICK_RATE;
/** Shots that left at the gun's pace can arrive closer together. This allows for that, but not for a faster pace. */
const RELOAD_SLACK = 4;
const KILLS_TO_WIN = 10;
const TEAMS = [
  ['a1', 'a2'],
  ['b1', 'b2'],
];
const BOT_NAMES: Record<string, string> = { a1: 'Ada', a2: 'Axel', b1: 'Bolt', b2: 'Bea' };

export class Duel extends Room<State, Shot, Controls> {
  protected override tickRate = TICK_RATE;
  protected override inputs = IDLE;
  protected override rewindMs = 500;
  protected override queues: Record<string, Queue> = {
    duel: {
      matchSize: 4,
      teams: 2,
      minPlayers: 1,
      maxWaitMs: 5_000,
      rating: 'rating',
      ratingGap: 200,
      ratingGapPerSecond: 100,
    },
  };
  protected override replays = { audience: 'anyone', lifetimeMs: 24 * 3_600_000 };
  protected override maxSpectators = 20;
  /** Spectators see everyone, so what they see must be too old to help a player. */
  protected override spectatorDelayMs = 15_000;
  protected override seatTimeoutMs = 15_000;
  protected override emptyLifetimeMs = 60_000;
  protected roundSeconds = 120;

  /** Bots have all four seats, until players take them. */
  protected initialState() {
    const match = { seats: {}, score: [0, 0], seconds: this.roundSeconds, hasMedkit: true, result: null };
    const state: State = { match, fighters: {}, bots: {}, medkitWait: 0 };
    TEAMS.forEach((keys, team) =>
      keys.forEach((key, place) => {
        state.match.seats[key] = {
          team,
          name: BOT_NAMES[key],
          player: null,
          isBot: true,
          hits: 0,
          kills: 0,
          deaths: 0,
        };
        state.fighters[key] = { ...newFighter(team, spawnsOf(team)[place]), wait: COUNTDOWN, shield: 0 };
        state.bots[key] = newBot();
      }),
    );
    return state;
  }

  protected override onJoin({ id, name }: Player) {
    const { seats, result } = this.state.match;
    if (result) reject('match_over');
    const key = this.seatOf(id) ?? TEAMS[this.team(id) ?? 0].find((key) => !seats[key].player) ?? reject('team_full');
    Object.assign(seats[key], { name: name ?? `Guest ${id.slice(-4)}`, player: id, isBot: false });
  }

  protected override onLeave({ id }: Player) {
    const { seats, result } = this.state.match;
    if (!result) seats[this.seatOf(id)!].isBot = true;
  }

  protected parseCommand(raw: any): Shot {
    return Number.isFinite(raw?.x) && Number.isFinite(raw?.y) ? raw : reject('invalid_command');
  }

  protected onCommand({ id }: Player, shot: Shot) {
    const key = this.seatOf(id)!;
    const fighter = this.state.fighters[key];
    if (this.state.match.result || !canAct(fighter)) reject('cannot_shoot');
    if (fighter.reload > RELOAD_SLACK) reject('reloading');
    this.shoot(key, angleTo(fighter, shot), this.seenBy(id) ?? this.history());
  }

  protected override onTick() {
    const { match, fighters, bots } = this.state;
    for (const key in fighters) {
      const [seat, fighter] = [match.seats[key], fighters[key]];
      if (seat.isBot) {
        const enemies = this.enemiesOf(key).filter(({ health }) => health > 0);
        const { controls, fires } = think(bots[key], fighter, enemies, match.hasMedkit);
        move(fighter, controls);
        if (fires && !match.result) this.shoot(key, fighter.aim, this.history());
      } else {
        move(fighter, this.input(seat.player!));
      }
      if (fighter.reload > 0) fighter.reload--;
      if (fighter.shield > 0) fighter.shield--;
      if (fighter.health === 0 && fighter.wait === 0) this.respawn(key);
      if (match.hasMedkit && canAct(fighter) && fighter.health < HEALTH && distance(fighter, MEDKIT) < 2 * RADIUS) {
        fighter.health = HEALTH;
        this.state.medkitWait = MEDKIT_WAIT;
        match.hasMedkit = false;
      }
    }
    if (!match.hasMedkit) match.hasMedkit = --this.state.medkitWait === 0;
    if (this.tick > COUNTDOWN && this.tick % TICK_RATE === 0 && --match.seconds === 0) this.finish();
  }

  protected override shouldTick() {
    return !this.state.match.result;
  }

  /** The room keeps this for `rewindMs`, and `seenBy` gives it back as it was on a player's screen. */
  protected override history() {
    const targets: Targets = {};
    for (const key in this.state.fighters) {
      const { x, y, health, shield } = this.state.fighters[key];
      if (health > 0 && shield === 0) targets[key] = { x, y };
    }
    return targets;
  }

  /** The fog of war: an enemy who is out of sight is not sent at all. */
  protected override view({ id }: Player): View {
    const { match, fighters } = this.state;
    const you = this.seatOf(id)!;
    const seen: View['fighters'] = {};
    for (const key in fighters) {
      const isAlly = match.seats[key].team === match.seats[you].team;
      if (isAlly || canSee(fighters[you], fighters[key])) seen[key] = fighters[key];
    }
    return { match, fighters: seen, you };
  }

  protected override spectatorView(): View {
    const { match, fighters } = this.state;
    return { match, fighters };
  }

  private shoot(key: string, angle: number, targets: Targets) {
    const { match, fighters } = this.state;
    const [seat, shooter] = [match.seats[key], fighters[key]];
    Object.assign(shooter, { reload: shooter.reload + RELOAD, shield: 0, shots: shooter.shots + 1 });
    const isEnemy = ([other]: [string, Point]) => match.seats[other].team !== seat.team && fighters[other].health > 0;
    const { victim } = trace(shooter, angle, Object.entries(targets).filter(isEnemy));
    if (!victim) return;
    seat.hits++;
    if (--fighters[victim].health > 0) return;

    fighters[victim].wait = RESPAWN;
    match.seats[victim].deaths++;
    seat.kills++;
    this.broadcast({ killer: key, victim } satisfies Kill);
    if (++match.score[seat.team] === KILLS_TO_WIN) this.finish();
  }

  private respawn(key: string) {
    const { team } = this.state.match.seats[key];
    const safety = (spawn: Point) => Math.min(...this.enemiesOf(key).map((enemy) => distance(spawn, enemy)));
    const [safest] = spawnsOf(team).sort((a, b) => safety(b) - safety(a));
    this.state.fighters[key] = newFighter(team, safest);
  }

  private finish() {
    const { match } = this.state;
    if (match.result) return;
    const lead = match.score[0] - match.score[1];
    const winner = lead === 0 ? null : lead > 0 ? 0 : 1;
    const teams = TEAMS.map((keys) => keys.flatMap((key) => match.seats[key].player ?? []));
    // Beating bots earns nothing: a match is rated only if both teams had as many players.
    const isRated = teams[0].length === teams[1].length;
    if (isRated)
      this.rate(
        'rating',
        teams.map((players, team) => ({ players, place: winner === 1 - team ? 2 : 1 })),
      );
    match.result = { winner, isRated, replay: this.replayId };
    this.finishMatch(match);
  }

  private seatOf(player: string) {
    const { seats } = this.state.match;
    for (const key in seats) if (seats[key].player === player) return key;
  }

  private enemiesOf(key: string) {
    return TEAMS[1 - this.state.match.seats[key].team].map((enemy) => this.state.fighters[enemy]);
  }
}

function spawnsOf(team: number): Point[] {
  return [175, 425, 50, 550].map((y) => (team === 0 ? { x: 60, y } : { x: WIDTH - 60, y: HEIGHT - y }));
}

function newFighter(team: number, { x, y }: Point): Fighter {
  return { x, y, aim: team === 0 ? 0 : 3.14, health: HEALTH, wait: 0, dash: 0, reload: 0, shield: SHIELD, shots: 0 };
}
