// The types of `tickshard/room`. The module itself is built into the server, and only rooms can import it.

/** Someone in a room. */
export interface Player {
  /** Comes from the join token, so it can be trusted. */
  readonly id: string;
  /** False while the player is away and the seat is kept. */
  readonly connected: boolean;
  /** The display name in the join token or the profile, if either has one. */
  readonly name?: string;
}

/** The controls that a player holds: up to 32 fields. */
export type Controls<Input> = { [Field in keyof Input]: boolean | number | string };

/** A room of this game by its id, or one of any game. `options` make it, if a player who is handed over finds none. */
export type Target = string | { game: string; id: string; options?: unknown };

/** What lasts of a player from match to match. */
export interface Profile {
  name: string | null;
  stats: Record<string, number | undefined>;
  data: Record<string, unknown>;
}

/** Changes to a profile, which happen together. */
export interface Award {
  /** Adds to stats, which begin at 0. */
  add?: Record<string, number>;
  /** Raises stats that are lower. */
  max?: Record<string, number>;
  /** Lowers stats that are higher. */
  min?: Record<string, number>;
  /** Replaces keys of the data. `null` removes one. */
  data?: Record<string, unknown>;
}

/** A queue in which players wait for a match. Only those who ask for the same options are matched. */
export interface Queue {
  /** Default 2, and 256 at most. */
  matchSize?: number;
  /** Splits each match into this many teams of the same size. Default 1. */
  teams?: number;
  /** The stat that players are matched by. It is a rating, as if it were among `ratings`. */
  rating?: string;
  /** How far ratings may lie apart at first. Default `Infinity`. */
  ratingGap?: number;
  /** How much that widens while a player waits. Default 0. */
  ratingGapPerSecond?: number;
  /** A match starts with as few as `minPlayers`, once one of them has waited `maxWaitMs`. */
  minPlayers?: number;
  maxWaitMs?: number;
  /** Only players of the same region are matched, until one of them has waited this long. */
  regionWaitMs?: number;
}

/** A player in a queue. */
export interface Ticket {
  player: string;
  /** The region that their client has named, or `''`. */
  region: string;
  options: any;
  /** What the backend has put in their join token, or `null`. */
  claims: any;
  profile: Profile;
}

export interface Point {
  x: number;
  y: number;
}

/** A radius, a circle or a rectangle around a point. The edge belongs to it. */
export type Reach = number | { radius: number } | { halfWidth: number; halfHeight: number };

/** An array, or an object of things by their ids. */
export type Things = readonly object[] | Readonly<Record<string, object>>;

/** The things that a search has found, in a collection of the kind that it searched. */
export type Found<All extends Things> = All extends readonly (infer Thing)[] ? Thing[] : Record<string, All[keyof All]>;

/**
 * A game's rules. Each `DIR/<game>.ts` of `--rooms DIR` exports one class that extends this.
 *
 * A room runs one hook at a time, and a hook that throws or calls `reject` is undone. All that changes must be in `state`:
 * the class's other fields and the module's variables are frozen.
 */
export abstract class Room<State extends object = any, Command = any, Input extends Controls<Input> = any, Helper = any> {
  // Settings. They are read once, when the game loads.

  /** Saved with the state, and told to clients. Raise it when old states no longer fit, and write `migrate`. Default 1. */
  protected version: number;
  /** Ticks a second, up to 1,000. With the default of 0, each change is saved and then sent. */
  protected tickRate: number;
  /** Sends a second, if fewer than the ticks. */
  protected patchRate: number;
  /** The most ticks that a late room runs back to back. Default 5. */
  protected maxCatchUpTicks: number;
  /** Whether a ticking room saves each command before its sender hears of it. Default true. */
  protected journal: boolean;
  /** The longest time between two saves while ticking. Default 5,000, and with the journal 500 at most. */
  protected saveIntervalMs: number;
  /** The silence after which a ticking room drops a connection; 0 for never. Default 120,000. */
  protected silentAfterMs: number;
  /** The number of seats, those of away players included. Default 10,000. */
  protected maxPlayers: number;
  /** Default 0. */
  protected maxSpectators: number;
  /** Keeps spectators this far behind, for 10 minutes at most. */
  protected spectatorDelayMs: number;
  /** How long an away player keeps the seat. Default `Infinity`. */
  protected seatTimeoutMs: number;
  /** How long a room lasts with no seat taken. Default `Infinity`. */
  protected emptyLifetimeMs: number;
  /** Whether clients are told who has a seat. Default true. */
  protected listPlayers: boolean;
  /** Each player's rate of commands and joins, and the size of their burst. Default 30. */
  protected maxCommandsPerSecond: number;
  /** The longest message from a player. Default 16,384. */
  protected maxMessageLength: number;
  /** The largest saved state. Default 8 MiB. */
  protected maxStateBytes: number;
  /** Whether a command that is sent again after a reconnect runs only once. Default true. */
  protected rememberCommands: boolean;
  /** The controls when none is held. With this, each player sends theirs for every tick: see `input`. */
  protected inputs: Input | null;
  /** How far `seenBy` may look back, up to 2,000. It needs the hook `history`. */
  protected rewindMs: number;
  /** How many past states `stateAt` has. */
  protected historyTicks: number;
  /** Records `spectatorView` until each `finishMatch`. `audience` is `'players'`, `'anyone'` or `'backend'`. */
  protected replays: { audience: string; lifetimeMs: number } | null;
  /** Lets players quick join, make public and private rooms, join by a code, and list the public rooms. */
  protected findable: boolean;
  /** Lets a player make a room by connecting to its address, though the game has `onCreate` or a rating. */
  protected roomsByUrl: boolean;
  /** The queues that make rooms of this game, by their names. */
  protected queues: Readonly<Record<string, Queue>>;
  /** Has each player's profile read when they connect. Leaderboards and ratings bring this with them. */
  protected profiles: boolean;
  /** The stats that players are ranked by. */
  protected leaderboards: readonly string[];
  /** The stats that `rate` changes. Each has a leaderboard. */
  protected ratings: readonly string[];

  // Hooks.

  /** A new room's state: plain objects, arrays, strings, numbers, booleans and null. */
  protected abstract initialState(): State;
  /** Checks what a player has sent, which may be anything. Call `reject` if it is no command. */
  protected abstract parseCommand(raw: unknown): Command;
  protected abstract onCommand(player: Player, command: Command): void;
  /** Someone takes a seat. They are already among `players`. */
  protected onJoin(player: Player): void;
  /** Runs in place of `onJoin` for a player whom another room has sent here with `movePlayer`. */
  protected onArrive(player: Player, carry: unknown): void;
  /** Someone asks to watch. */
  protected onSpectate(player: Player): void;
  /** A player's connection is lost. The seat stays. */
  protected onDisconnect(player: Player): void;
  protected onReconnect(player: Player): void;
  /** A player gives up their seat, or has been away for too long. */
  protected onLeave(player: Player): void;
  /** The last seat has gone. */
  protected onEmpty(): void;
  protected onTimer(name: string): void;
  /** One step of the simulation. `dt` is always one second divided by the tick rate. */
  protected onTick(dt: number): void;
  /** The room is back after a restart or a crash. Its players are away, and no `onDisconnect` has run for them. */
  protected onRestore(): void;
  /** A room is made, with options that may be anything. Connecting to an address then makes none, but for `roomsByUrl`. */
  protected onCreate(options: unknown): void;
  /** The studio's backend calls, and gets what this returns. */
  protected onCall(body: unknown): unknown;
  /** A seat was held for this player, and they have not come in time. */
  protected onNoShow(playerId: string): void;
  /** Another room has sent a signal. `from` is its id, or `game/id` if it is of another game. */
  protected onSignal(from: string, data: unknown): void;
  /** Reads a state that was saved under another `version`. It has no room, and so no `players` or random numbers. */
  protected migrate(version: number, saved: any): State;
  /** Builds `helper` from the state. */
  protected createHelper(): Helper;

  // Hooks that may only read.

  /** What this player may see. By default it is the whole state. */
  protected view(player: Player): unknown;
  /** What spectators and replays show. By default it is the whole state, or with a `view` nobody can watch. */
  protected spectatorView(): unknown;
  /** While it is false, the simulation is stopped. */
  protected shouldTick(): boolean;
  /** Whether the simulation goes on with nobody connected. */
  protected ticksWhileEmpty(): boolean;
  /** The part of the state to keep after each tick, for `seenBy`. */
  protected history(): unknown;
  /** Whether a queue may match these two players. It is asked both ways round, and has no room or state. */
  protected canMatch(a: Ticket, b: Ticket, queue: string): boolean;

  // The room.

  /** Hooks change it in place. */
  protected state: State;
  /** Everyone with a seat, in the order they joined. */
  protected readonly players: readonly Player[];
  /** How many are watching. */
  protected readonly spectators: number;
  protected readonly roomId: string;
  /** How many ticks the room has run, the one now running included. */
  protected readonly tick: number;
  /** Rises with each change of the state. */
  protected readonly seq: number;
  /** The room's random numbers, which `Math.random` draws too. They are saved and undone with the state. */
  protected readonly dice: {
    /** From 0 up to, but not including, 1. */
    fraction(): number;
    /** A whole number from 0 up to, but not including, `limit`. */
    below(limit: number): number;
    /** Puts `items` in a random order, and returns them. */
    shuffle<Item>(items: Item[]): Item[];
  };
  /** Something that follows from the state but is not saved. `createHelper` builds it again after a load or an undo. */
  protected readonly helper: Helper;

  /** Sends a message to one player, if they are connected. It is never sent again. */
  protected send(playerId: string, message: unknown): void;
  /** Sends a message to every connected player and spectator. */
  protected broadcast(message: unknown): void;
  /** Has `onTimer` run once, after a restart too. It replaces a timer of that name. Returns the due time. */
  protected setTimer(name: string, ms: number): number;
  /** Like `setTimer`, but time does not count while the server is down. */
  protected setUptimeTimer(name: string, ms: number): number;
  protected clearTimer(name: string): void;
  /** When a timer is due, in Unix milliseconds, if it is set. */
  protected timerDue(name: string): number | undefined;
  /** Frees a seat, and closes its connection with `reason`. `onLeave` does not run. */
  protected removePlayer(playerId: string, reason?: string): void;
  /** Records the match's result for the webhook, and ends its replay. The room goes on. */
  protected finishMatch(result: unknown): void;
  /** Saves this hook's change before anyone hears of it, even while the simulation runs. */
  protected saveNow(): void;
  /** Sends the last views, closes every connection and erases the room. */
  protected deleteRoom(): void;
  /** Starts `task` once this hook has committed. Only a task can `fetch`. It is not saved, so a restart ends it. */
  protected defer(task: () => unknown): void;
  /** Runs `hook` as a transaction of its own, from inside a task. */
  protected act(hook: () => void): { ok: true } | { ok: false; reason: string };

  /** The controls that a player holds in this tick. They are `inputs` for anyone who is away or has no seat. */
  protected input(playerId: string): Input;
  /** What `history` has kept, as this player saw it, with numbers blended between two ticks. */
  protected seenBy<Kept = any>(playerId: string): Kept | undefined;
  /** A copy of the state as one of the last `historyTicks` ticks left it. */
  protected stateAt(tick: number): State | undefined;
  /** The id under which this match's replay can be fetched once it has finished. */
  protected readonly replayId: string | null;
  /**
   * The things near a point. All views share one index of a collection in the state; a hook that searches often makes a
   * `NearIndex`. In a view, a thing that the player already sees stays until it is `margin` further away. `at` names the
   * field that holds each thing's point, if it has no `x` and `y` itself.
   */
  protected near<All extends Things>(
    things: All,
    centre: Point,
    reach: Reach | (Exclude<Reach, number> & { margin?: number; at?: string }),
  ): Found<All>;

  /** Hands a player over to another room, whose `onArrive` gets `carry`. `onLeave` does not run. */
  protected movePlayer(playerId: string, to: Target, carry?: unknown): void;
  /** Has `onSignal` run in another room, at most once. With `onlyIfWatched` it waits for no save, and wakes no room. */
  protected signal(to: Target, data: unknown, options?: { onlyIfWatched?: boolean }): void;
  /** A new random id, for a room that players are to be handed over to. */
  protected newRoomId(): string;

  /** The options that the room was made with. */
  protected readonly options: any;
  /** The short code by which friends can join, if a player's request made the room. */
  protected readonly code: string | null;
  /** The queue that made the room, if one did. */
  protected readonly queue: string | null;
  /** The only players who may join, if the room was reserved. */
  protected readonly invited: readonly string[] | null;
  /** The ids of each team's players, if they have been given teams. */
  protected readonly teams: readonly (readonly string[])[] | null;
  /** The players for whom a seat is held, and who have not come yet. */
  protected readonly heldSeats: readonly string[];
  /** The data that came with this player's reserved seat. */
  protected seatData(playerId: string): any;
  /** The player's team, counted from 0, if they have been given one. */
  protected team(playerId: string): number | undefined;
  /** Gives this room its own number of seats. */
  protected setMaxPlayers(seats: number): void;
  /** Opens or closes the room to newcomers. */
  protected setOpen(open: boolean): void;
  /** Replaces what the list of rooms shows as this one's `info`: 2 KiB at most. Anyone can read it. */
  protected setInfo(info: unknown): void;
  /** Asks the queue that made this room for another player, for this team. */
  protected backfill(team?: number): void;
  protected cancelBackfill(): void;

  /** What the studio's backend has put in this player's join token. */
  protected claims(playerId: string): any;
  /** The player's profile as it was when they connected, with what this room's earlier hooks have awarded. */
  protected profile(playerId: string): Profile | undefined;
  /** Changes a player's profile. It is saved with this hook's change, and applied exactly once. */
  protected award(playerId: string, award: Award): void;
  /** Awards the changes of a rating. A lower place is better, and equal places are a draw. Bots count as newcomers. */
  protected rate(stat: string, teams: readonly { place: number; players: readonly string[] }[]): void;
}

/** Ends the hook and undoes it. The player gets `reason`. */
export function reject(reason: string): never;

/** What `reject` throws. */
export class Rejection {
  constructor(reason: string);
  readonly reason: string;
}

/** Checks `raw` with any Standard Schema, such as one of Zod or Valibot, and refuses it with `invalid_command`. */
export function parseWith<Output>(
  schema: { readonly '~standard': { readonly validate: (value: unknown) => unknown; readonly types?: { readonly output: Output } } },
  raw: unknown,
): Output;

/** Finds which of many things are near a point. It copies their places, so they may move while you search. */
export class NearIndex<All extends Things> {
  constructor(things: All, options?: { at?: string });
  find(centre: Point, reach: Reach): Found<All>;
}

/** Numbers from 0 up to 1, by mulberry32. `state` is a seed that continues the sequence. */
export function seededRandom(seed: number): { (): number; readonly state: number };

/** The id of the room for the cell of a world that holds this point: `<world>_<cx>_<cy>`. */
export function shardFor(x: number, y: number, cellSize: number, world?: string): string;

/** The cell that `shardFor` has named. */
export function cellOf(roomId: string, world?: string): { cx: number; cy: number } | undefined;
