import { PatchDecoder } from './binary-patch.js';
import { CommandRejected, Commands } from './commands.js';
import { deadline } from './deadline.js';
import { Emitter } from './emitter.js';
import { Greetings } from './greetings.js';
import { abortError, Refusal } from './http.js';
import { InputEncoder } from './input-encoder.js';
import { DEFAULT_TIMEOUT_MS, isFinal, Link, randomName, reportIfLasting, RESTART, socketUrl } from './link.js';
import { applyPatch } from './patch.js';
import { changeSeats } from './seats.js';
import { ServerTime } from './server-time.js';
import { TickClock } from './tick-clock.js';

/** @import { Input } from './input-encoder.js' */
/** @import { CloseCause, SocketClass, Status } from './link.js' */

/** @typedef {{ id: string, connected: boolean }} Seat */

/**
 * Gives a join token. `failures` counts the attempts that have failed since the last connection. An empty `roomId` asks
 * for a token that is not bound to one room.
 * @typedef {(roomId: string, attempt: { url: URL, failures: number }) => string | Promise<string>} TokenSource
 */

/**
 * @template State, Message
 * @typedef {object} RoomOptions
 * @property {string | TokenSource} [token] a function is asked before every attempt
 * @property {boolean} [reconnect] default true
 * @property {boolean} [binary] default true; false asks for JSON patches, which are easier to read in dev tools
 * @property {boolean} [spectate] watch without a seat
 * @property {number} [gameVersion] the game's `VERSION` that this page was written for; by default the first it meets
 * @property {string} [code] the room's short code, if it is known
 * @property {number} [pingIntervalMs] default 25000
 * @property {number} [timeoutMs] how long the server may stay silent when an answer is due; default 10000
 * @property {number} [keepCommandsMs] how long a command waits for a connection; default 10000
 * @property {SocketClass} [WebSocket] for runtimes that have none
 * @property {(view: State, seq: number) => void} [onState]
 * @property {(players: readonly Seat[]) => void} [onPresence]
 * @property {(data: Message) => void} [onMessage]
 * @property {(status: Status, cause?: CloseCause) => void} [onStatus]
 * @property {(roomId: string) => void} [onMoved]
 */

/**
 * @template State, Message
 * @typedef {{
 *   state: [view: State, seq: number],
 *   presence: [players: readonly Seat[]],
 *   message: [data: Message],
 *   status: [status: Status, cause?: CloseCause],
 *   moved: [roomId: string],
 *   rollback: [ticksLost: number],
 *   outdated: [gameVersion: number],
 *   sent: [id: number],
 *   settled: [id: number, reason: string | undefined],
 *   rules: [],
 *   clock: [],
 *   pace: [tick: number, ms: number],
 *   ended: [],
 * }} RoomEvents
 */

/**
 * What a `RoomClient` and a `Replay` have in common.
 * @template [State=any]
 * @template [Command=any]
 * @template [Message=any]
 * @typedef {Omit<RoomClient<State, Command, Message>, 'opened'>} Room
 */

const TOO_LARGE = 1009;
const MOVED = 4004;
const LEFT = { code: 4003, reason: 'left' };
/** How long a leave that met the room's rate limit waits to try again. */
const LEAVE_RETRY_MS = 250;
/** What was drawn longer ago than this is no longer taken to be on the screen. */
const DRAWN_FOR_MS = 1000;

/**
 * A seat in an authoritative room. It connects at once, and again whenever the connection is lost.
 * @template [State=any] the player's view
 * @template [Command=any]
 * @template [Message=any]
 * @extends {Emitter<RoomEvents<State, Message>>}
 */
export class RoomClient extends Emitter {
  #url;
  #options;
  #link;
  /** @type {Commands<Command>} */
  #commands;
  #decoder = new PatchDecoder();
  #clock = new TickClock();
  #time;
  #greetings;
  /** When the latest attempt had its address, and so the earliest that the room can have greeted it. */
  #attemptedAt = 0;
  /** @type {Promise<void> | undefined} */
  #leaving;
  /** @type {CloseCause | undefined} */
  #ending;
  /** Names this client to the room, which remembers what it has run for that name. */
  #name = randomName();
  #code;
  /** @type {InputEncoder | undefined} this connection's, in a game with inputs */
  #inputs;
  /** @type {{ tick: number, at: number, timeline: number } | undefined} */
  #drawn;
  /** @type {Message[] | undefined} messages that wait until the caller of `opened` has had time to listen */
  #earlyMessages;

  /** @type {Status} */
  #status = 'connecting';
  /** @type {State | undefined} */
  #state;
  /** @type {readonly Seat[]} */
  #players = [];
  /** @type {{ you?: string, tickRate: number, patchRate?: number, delay?: number, rewind?: number }} */
  #greeting = { tickRate: 0 };
  #everGreeted = false;
  #seq = 0;
  /** The `seq` of the last view, which acks do not move. */
  #viewSeq = 0;
  #tick = 0;
  #ticking = false;
  #timeline = 0;

  /**
   * @param {string | URL} url such as `wss://example.com/rooms/arena/lobby`, or in a page `rooms/arena/lobby`
   * @param {RoomOptions<State, Message>} [options]
   */
  constructor(url, options = {}) {
    super();
    this.#url = socketUrl(url);
    if (!/^[\w-]{1,64}$/.test(this.roomId)) {
      throw new TypeError('tickshard: the address must end in a room id of 1 to 64 letters, digits, "-" or "_"');
    }
    this.#options = options;
    this.#code = options.code;
    this.#greetings = new Greetings(options.gameVersion);
    this.#time = new ServerTime(new URL('../../api/time', this.#url));
    this.#link = new Link(
      {
        address: (failures) => this.#address(failures),
        onMessage: (data) => this.#receive(data),
        onDown: (cause) => this.#down(cause),
        pingText: 'ping',
      },
      { ...options, pingIntervalMs: options.pingIntervalMs ?? 25_000 },
    );
    this.#commands = new Commands(
      options.keepCommandsMs ?? 10_000,
      (text) => this.#link.send(text),
      (settled) => {
        this.#link.heartbeat.answered();
        this.#expectAnswers();
        for (const { id, reason } of settled) this.emit('settled', id, reason);
      },
    );
    if (options.onState) this.on('state', options.onState);
    if (options.onPresence) this.on('presence', options.onPresence);
    if (options.onMessage) this.on('message', options.onMessage);
    if (options.onStatus) this.on('status', options.onStatus);
    if (options.onMoved) this.on('moved', options.onMoved);
    this.#link.connect();
  }

  /** The latest view, once there is one. Each is a new object that shares its unchanged parts with the last. */
  get state() {
    return this.#state;
  }
  get status() {
    return this.#status;
  }
  get roomId() {
    return this.#url.pathname.slice(this.#url.pathname.lastIndexOf('/') + 1);
  }
  get game() {
    return decodeURIComponent(this.#url.pathname.split('/').slice(-2)[0]);
  }
  /** The short code that others can join by, if the room was found by quick join, `create` or a code. */
  get code() {
    return this.#code;
  }
  /** This player's id, once connected. */
  get you() {
    return this.#greeting.you;
  }
  /** Every seat, in order of joining. */
  get players() {
    return this.#players;
  }
  get seq() {
    return this.#seq;
  }
  /** The tick that `state` shows. */
  get tick() {
    return this.#tick;
  }
  /** A number that changes when a view does not follow from the last: after a rollback or a handover. */
  get timeline() {
    return this.#timeline;
  }
  /** Whether the room's simulation is running. */
  get ticking() {
    return this.#ticking;
  }
  get tickRate() {
    return this.#greeting.tickRate;
  }
  get patchRate() {
    return this.#greeting.patchRate ?? this.tickRate;
  }
  /** How far a spectator is kept behind the players. */
  get delayMs() {
    return this.#greeting.delay ?? 0;
  }
  /** How far back the game looks for what this player saw; undefined if it does not rewind. */
  get rewindMs() {
    return this.#greeting.rewind;
  }
  /** The tick on the screen, which goes with each command and input; undefined if the game does not rewind. */
  get seenTick() {
    if (this.rewindMs === undefined) return undefined;
    const drawn = this.#drawn;
    return drawn?.timeline === this.#timeline && performance.now() - drawn.at < DRAWN_FOR_MS ? drawn.tick : this.#tick;
  }
  /** The input of a player who touches nothing; undefined unless this connection can send inputs. */
  get neutralInput() {
    return this.#inputs?.neutral;
  }
  /** The stamp of the last input on this connection. */
  get lastInputTick() {
    return this.#inputs?.lastTick ?? 0;
  }
  /** The usual round trip in milliseconds, once measured. */
  get rtt() {
    return this.#link.heartbeat.rtt;
  }
  /** @returns {readonly { id: number, command: Command }[]} the commands that `state` does not show yet */
  get unconfirmed() {
    return this.#commands.unconfirmed;
  }

  /**
   * Resolves when `state` shows the command's result, and otherwise fails with a `CommandRejected`.
   * @param {Command} command
   * @returns {Promise<void>}
   */
  async send(command) {
    if (this.#status === 'closed' || this.#leaving) throw new CommandRejected('not_connected');
    const { id, outcome } = this.#add({ t: 'cmd', data: command, seen: this.seenTick });
    this.emit('sent', id);
    return outcome;
  }

  /**
   * Sends one input, unless its stamp is not above `lastInputTick`. `Inputs` calls this on the room's schedule.
   * @param {number} tick
   * @param {Input} input every field of `neutralInput`, with a value of the same type
   * @param {number} [seenTick]
   */
  sendInput(tick, input, seenTick) {
    const inputs = this.#inputs;
    if (!inputs || tick <= inputs.lastTick) return;
    this.#link.send(inputs.encode(tick, input, seenTick));
    // A player who acts and sees nothing happen may have a dead link.
    if (Object.keys(input).some((name) => input[name] !== inputs.neutral[name])) this.#link.heartbeat.expectAnswer();
  }

  /**
   * Notes the tick that the page has drawn others at. `BufferedInterpolator` calls this.
   * @param {number} tick
   */
  drew(tick) {
    this.#drawn = { tick, at: performance.now(), timeline: this.#timeline };
  }

  /**
   * Resolves once the room has let the player in, and fails with a `Refusal` if the client closes first. `presence`
   * and `state` are then emitted again, and the messages so far, for the listeners that the caller adds straight away.
   * @param {AbortSignal} [signal] closes the client, if it comes first
   * @returns {Promise<this>}
   */
  async opened(signal) {
    const close = () => this.close();
    if (signal?.aborted) close();
    if (!this.#options.onMessage) this.#earlyMessages ??= [];
    if (this.#status === 'connecting') {
      signal?.addEventListener('abort', close);
      await new Promise((resolve) => {
        const stop = this.on('status', (status) => status !== 'connecting' && resolve(stop()));
      });
      signal?.removeEventListener('abort', close);
    }
    if (this.#ending) {
      const { reason, error } = this.#ending;
      if (signal?.aborted) throw abortError(signal);
      throw error instanceof Refusal ? error : new Refusal(reason, 'the room did not let the player in', true);
    }
    setTimeout(() => {
      this.emit('presence', this.#players);
      if (this.#state !== undefined) this.emit('state', this.#state, this.#seq);
      this.#emitEarlyMessages();
    });
    return this;
  }

  /**
   * Gives up the seat and closes for good. If the room cannot be told, the seat lapses as any absent player's does.
   * It fails, and the client stays, only if the game refuses to let the player go.
   * @returns {Promise<void>}
   */
  leave() {
    return (this.#leaving ??= this.#leave().finally(() => (this.#leaving = undefined)));
  }

  /** Closes for good. The room keeps the seat for as long as it keeps any absent player's. */
  close() {
    this.#finish({ code: 1000, reason: 'closed' });
  }

  /** Resolves after one round trip with true, or with false if there is no connection to make it on. */
  ping() {
    return this.#link.heartbeat.ping();
  }

  /** The room's tick at this moment, with a fraction; undefined until the room has sent its clock. */
  serverTick(now = performance.now()) {
    return this.#clock.tickAt(now, this.tickRate, this.rtt ?? 0);
  }

  /** The server's time in Unix milliseconds, for countdowns. Until the first connection it is the device's. */
  serverNow() {
    return this.#time.now(this.rtt ?? 0);
  }

  #emitEarlyMessages() {
    const messages = this.#earlyMessages ?? [];
    this.#earlyMessages = undefined;
    for (const message of messages) this.emit('message', message);
  }

  async #leave() {
    const cancelDeadline = deadline(this.#options.timeoutMs ?? DEFAULT_TIMEOUT_MS, () => this.#finish(LEFT));
    try {
      while (this.#status === 'open' && !this.#options.spectate) await this.#askToLeave();
      this.#finish(LEFT);
    } finally {
      cancelDeadline();
    }
  }

  /** Closes, or waits out a refusal that is not the game's will. */
  async #askToLeave() {
    try {
      await this.#add({ t: 'leave' }).outcome;
    } catch (error) {
      const { reason } = /** @type {CommandRejected} */ (error);
      if (reason === 'rate_limited' || reason === 'too_many_commands') {
        return new Promise((resolve) => setTimeout(resolve, LEAVE_RETRY_MS));
      }
      if (reason !== 'internal_error') throw error;
    }
    this.#finish(LEFT);
  }

  /** @param {Parameters<Commands<Command>['add']>[0]} frame */
  #add(frame) {
    const added = this.#commands.add(frame);
    this.#expectAnswers();
    return added;
  }

  /** A player who acts should not wait for the next regular ping to learn that the link is dead. */
  #expectAnswers() {
    if (this.#status === 'open' && this.#commands.size > 0) this.#link.heartbeat.expectAnswer();
  }

  /** @param {number} failures */
  async #address(failures) {
    const { token, binary = true, spectate, keepCommandsMs } = this.#options;
    const url = new URL(this.#url);
    const text = typeof token === 'function' ? await token(this.roomId, { url: new URL(url), failures }) : token;
    if (text !== undefined) url.searchParams.set('token', text);
    url.searchParams.set('v', '5');
    if (binary) url.searchParams.set('patches', 'b2');
    if (spectate) url.searchParams.set('spectate', '1');
    else if (keepCommandsMs !== 0) url.searchParams.set('client', this.#name);
    this.#attemptedAt = performance.now();
    return url.href;
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    if (data === 'pong') {
      this.#link.heartbeat.pong();
      return this.#expectAnswers();
    }
    const frame = typeof data === 'string' ? JSON.parse(data) : this.#decoder.decode(data, this.#state);
    switch (frame.t) {
      case 'welcome':
      case 'spectating':
        return this.#greeted(frame);
      case 'patch':
        if (frame.from !== undefined && frame.from !== this.#viewSeq) return this.#link.drop('missed_patch');
        return this.#show(applyPatch(this.#state, frame.p), frame);
      case 'state':
        return this.#show(frame.state, frame);
      case 'ack':
        this.#advance(frame);
        return this.#commands.answered(frame.id);
      case 'reject':
        return this.#commands.answered(frame.id, frame.reason === 'outcome_unknown' ? 'disconnected' : frame.reason);
      case 'error':
        return this.#commands.unreadable(frame.reason);
      case 'msg':
        return this.#earlyMessages ? this.#earlyMessages.push(frame.d) : this.emit('message', frame.d);
      case 'presence':
        this.#players = changeSeats(this.#players, frame);
        return this.emit('presence', this.#players);
      case 'clock':
        return this.#readClock(frame);
      case 'pace':
        return this.emit('pace', frame.tick, frame.ms);
      case 'rules':
        return this.#changeRules(frame);
    }
  }

  /** @param {{ tick: number, ms?: number, epoch?: number }} frame */
  #readClock(frame) {
    // The room's clock says nothing about views that are kept back.
    if (this.delayMs > 0) return;
    const restarted = this.#clock.read(frame, this.tickRate, performance.now());
    this.#ticking = frame.ms !== undefined;
    if (this.#ticking) this.ping();
    else this.#tick = frame.tick;
    if (restarted) this.emit('clock');
  }

  /** @param {{ gameVersion: number, tickRate: number, patchRate?: number, rewind?: number }} rules */
  #changeRules({ gameVersion, tickRate, patchRate, rewind }) {
    const oldRate = this.tickRate;
    this.#greeting = { ...this.#greeting, tickRate, patchRate, rewind };
    if (tickRate !== oldRate) {
      this.#clock.changeRate(oldRate, tickRate, performance.now());
      this.#ticking &&= tickRate > 0;
      this.emit('clock');
    }
    if (this.#greetings.isNewer(gameVersion)) this.emit('outdated', gameVersion);
    this.emit('rules');
  }

  /** @param {any} frame */
  #greeted(frame) {
    const { you, tickRate, patchRate, delay, rewind } = frame;
    const seated = frame.t === 'welcome';
    const wasOpen = this.#status === 'open';
    const { ticksLost, newerVersion } = this.#greetings.read(frame, this.#tick);
    if (ticksLost > 0) this.#timeline++;
    this.#greeting = { you, tickRate, patchRate, delay, rewind };
    if (frame.input) this.#inputs ??= new InputEncoder(frame.input);
    this.#everGreeted = true;
    this.#players = frame.players;
    this.#status = 'open';
    this.#clock = new TickClock();
    if (frame.now !== undefined) this.#time.read(frame.now, this.#attemptedAt);
    this.#ticking = frame.ms !== undefined && !delay;
    if (this.#ticking) this.#clock.read(frame, tickRate, performance.now());
    if (seated) {
      this.#state = frame.state;
      this.#seq = this.#viewSeq = frame.seq;
      this.#tick = frame.tick;
    }
    this.#link.established();
    this.ping();
    this.#commands.welcomed(frame);
    if (wasOpen) this.emit('clock');
    else this.emit('status', 'open');
    // These come before the view, which an outdated page may not be able to draw.
    if (newerVersion !== undefined) this.emit('outdated', newerVersion);
    if (ticksLost > 0) this.emit('rollback', ticksLost);
    this.emit('presence', this.#players);
    if (seated) this.emit('state', frame.state, this.#seq);
  }

  /** @param {{ seq: number, tick?: number }} frame */
  #advance({ seq, tick = this.#tick }) {
    if (tick > this.#tick && this.#state !== undefined) this.#ticking = true;
    this.#clock.reached(tick, this.tickRate, performance.now());
    this.#seq = seq;
    this.#tick = tick;
  }

  /**
   * @param {State} view
   * @param {{ seq: number, tick: number, c?: number }} frame
   */
  #show(view, frame) {
    this.#advance(frame);
    this.#state = view;
    this.#viewSeq = frame.seq;
    if (frame.c !== undefined) this.#commands.shown(frame.c);
    if (this.#commands.size === 0) this.#link.heartbeat.answered();
    this.emit('state', view, frame.seq);
  }

  /** @param {CloseCause} cause */
  #down(cause) {
    const { code, reason } = cause;
    if (this.#status === 'open') this.#emitEarlyMessages();
    // A listener may have closed the client.
    if (this.#ending) return;
    const moved = code === MOVED && reason !== '';
    // Connecting again would take a new seat if the leave has worked.
    if (this.#leaving) return this.#finish(isFinal(code) && !moved ? cause : LEFT);
    const nextTokenMayDo = reason.startsWith('token_') && typeof this.#options.token === 'function';
    // A game that has greeted us is no typing mistake: during a deploy, one node may lack it.
    const nextNodeMayDo = reason === 'no_such_game' && this.#everGreeted;
    if (!nextTokenMayDo && !nextNodeMayDo && reportIfLasting(cause)) return this.#finish(cause);
    if (!moved && (isFinal(code) || this.#options.reconnect === false)) return this.#finish(cause);

    this.#status = 'connecting';
    this.#decoder = new PatchDecoder();
    this.#inputs = undefined;
    if (moved) this.#moveTo(reason);
    this.#link.retry(moved ? 'redirect' : code === RESTART ? 'restart' : 'lost');
    if (moved) this.#commands.abandon();
    else this.#commands.disconnected();
    if (code === TOO_LARGE) this.#commands.tooLarge();
    this.emit('status', 'connecting', cause);
    if (moved) this.emit('moved', this.roomId);
  }

  /** @param {string} target `room`, or `game/room` */
  #moveTo(target) {
    const oldGame = this.game;
    const segments = target.split('/').slice(-2).map(encodeURIComponent);
    this.#url.pathname = [...this.#url.pathname.split('/').slice(0, -segments.length), ...segments].join('/');
    if (this.game === oldGame) this.#greetings.moved();
    else this.#greetings = new Greetings();
    this.#code = undefined;
    this.#timeline++;
  }

  /** @param {CloseCause} cause */
  #finish(cause) {
    if (this.#status === 'closed') return;
    this.#status = 'closed';
    this.#ending = cause;
    this.#inputs = undefined;
    this.#link.close();
    this.#time.close();
    this.#commands.abandon();
    this.emit('status', 'closed', cause);
    this.endEvents();
  }
}
