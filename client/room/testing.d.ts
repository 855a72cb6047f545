// The types of `tickshard/testing`. The module itself is built into the server, and works under `tickshard test`.
import type { Award, Profile } from './index.js';

/** Adds a test to this file. It fails if `body` throws, or if a hook of one of its rooms does. */
export function test(name: string, body: () => unknown): void;

export const assert: {
  (condition: unknown, message?: string): asserts condition;
  /** Compares arrays and objects by what they hold. */
  equal<Value>(actual: Value, expected: Value): void;
  /** `request` must be refused, with this reason. */
  refused(request: () => unknown, reason: string): void;
};

/** What a request throws if the room refuses it. */
export class Refused extends Error {
  readonly reason: string;
}

/** One real room, with fake players and virtual time. Each request throws `Refused` if the room refuses it. */
export class TestRoom<State = any, Command = any, View = State> {
  /** `game` is a game's name, or the path of a file that exports a room's class. The same seed gives the same dice. */
  constructor(game: string, options?: { seed?: number });

  /** Connects a player, to a new seat or to the one that they have. */
  join(player: string): void;
  /** Connects a spectator, under an id that no player in the test has. */
  watch(spectator: string): void;
  /** Sends a command, and waits for the answer. While the simulation runs, that takes until the next send. */
  send(player: string, command: Command): void;
  /** Gives up a player's seat. */
  leave(player: string): void;
  /** Drops a connection. A player's seat stays. */
  disconnect(player: string): void;
  /** Has a player hold these controls from the next tick on, for as long as their connection lasts. */
  hold(player: string, controls: Record<string, boolean | number | string>): void;
  /** Has a player draw the world this far behind the room, and say so with each command and input. */
  lag(player: string, ms: number): void;

  /** Lets time pass, running every tick and timer at its due time. */
  advance(ms: number): void;
  /** A `kill -9`: the room goes back to its last save, and whoever was connected comes back. */
  crash(downMs?: number): void;
  /** The room is saved in full and loaded again, and whoever was connected comes back. */
  restart(): void;
  /** Lets hooks throw and be undone, as on a server. `errors` then lists them. */
  allowErrors(): void;

  /** What a player or spectator sees. */
  view(player: string): View;
  /** The messages that they have had on their present connection. */
  messages(player: string): any[];
  /** Why their connection has ended, if it has. After a handover it is the other room. */
  closed(player: string): string | null;
  /** A copy of the whole state. It is null until a hook has run. */
  readonly state: State;
  /** What `finishMatch` has been given. */
  readonly results: any[];
  /** Each view of the last replay that has finished, with its time in milliseconds. */
  replay(): [ms: number, view: any][] | null;
  readonly errors: string[];
  /** The virtual time, in Unix milliseconds. */
  readonly now: number;
  readonly tick: number;
  /** It is `test`, unless a queue or a quick join has made the room. */
  readonly id: string;

  /** Makes the room with these options, as the backend would, for anyone to join. */
  create(options?: unknown): void;
  /** Makes the room for these players alone, each with the data of their seat, such as `{ ann: { team: 0 } }`. */
  reserve(options: unknown, seats: Record<string, unknown>): void;
  /** A call of the backend, which gives the hook's reply. */
  call(body: unknown): any;
  /** Puts these claims in the token that a player connects or queues with from now on. */
  setClaims(player: string, claims: unknown): void;
  /** A player's profile, with every award that has been committed. */
  profile(player: string): Profile;
  /** Changes a profile from outside the room, such as to give a player a rating before they queue. */
  award(player: string, award: Award): void;

  /** Has a player wait in a queue. If the room has not been made yet, the first match makes it, and they can `join`. */
  queue(player: string, queue: string, entry?: { options?: unknown; region?: string; party?: [id: string, size: number] }): void;
  /** The matches that queues have made, backfill included. */
  readonly matches: { game: string; room: string; players: string[]; teams?: string[][] }[];
  /** Has a seat held for a player, and gives the id of its room. If this room has not been made yet, that makes it. */
  quickJoin(player: string, options?: unknown): string;
  /** This room as the list shows it, if it does. */
  readonly listing: { room: string; code: string; players: number; maxPlayers: number; open: boolean; options: any; info: any } | null;

  /** Connects a player whom another room has handed over with `carry`. */
  arrive(player: string, carry?: unknown): void;
  /** What a player carried when they were last handed over to another room. */
  carried(player: string): any;
  /** A signal from another room, which is named by its id or as `game/id`. */
  signal(from: string, data: unknown): void;
  /** The signals that the room has sent. */
  readonly signals: { to: string; data: any }[];
}

/** Answers every `fetch` of this URL for the rest of the test. A body that is no string is sent as JSON. */
export function mockFetch(url: string, response?: { status?: number; headers?: Record<string, string>; body?: unknown }): void;

/** The requests that rooms have made in this test. None of them reaches the network. */
export function fetched(): { url: string; method: string; headers: Record<string, string>; body: string | null }[];
