const MAX_PENDING = 1024;

/** Why `send` or `leave` failed. */
export class CommandRejected extends Error {
  /**
   * @param {string} reason the room's own; `not_connected` (never sent); `disconnected` (sent, but its fate is
   *   unknown); or `too_many_commands`
   */
  constructor(reason) {
    super(`the command was rejected: ${reason}`);
    this.name = 'CommandRejected';
    /** @readonly */
    this.reason = reason;
  }
}

/**
 * @template Command
 * @typedef {object} Pending
 * @property {number} id
 * @property {Command | undefined} command
 * @property {boolean} isLeave
 * @property {string} text
 * @property {boolean} sent
 * @property {import('./link.js').Timer} [expiry]
 * @property {(reason?: string) => void} finish
 */

/**
 * The commands that await an answer, and the client's half of running each exactly once.
 * @template Command
 */
export class Commands {
  /** @type {Map<number, Pending<Command>>} in id order */
  #pending = new Map();
  #lastId = 0;
  #connected = false;
  /** @type {string[]} reasons of `error` frames, which name no command, whose command is not yet known */
  #unreadable = [];
  /** @type {{ id: number, command: Command }[] | undefined} */
  #unconfirmed;
  #keepMs;
  #transmit;
  #onSettled;

  /**
   * @param {number} keepMs how long a command waits for a connection
   * @param {(text: string) => void} transmit
   * @param {(settled: { id: number, reason?: string }[]) => void} onSettled called once they have all left
   */
  constructor(keepMs, transmit, onSettled) {
    this.#keepMs = keepMs;
    this.#transmit = transmit;
    this.#onSettled = onSettled;
  }

  /** How many commands and leaves await an answer. */
  get size() {
    return this.#pending.size;
  }

  /** The same array until it changes. */
  get unconfirmed() {
    return (this.#unconfirmed ??= this.#all()
      .filter(({ isLeave }) => !isLeave)
      .map(({ id, command }) => ({ id, command: /** @type {Command} */ (command) })));
  }

  /**
   * @param {{ t: 'cmd', data: Command, seen?: number } | { t: 'leave', data?: undefined, seen?: undefined }} frame
   * @returns {{ id: number, outcome: Promise<void> }}
   */
  add({ t, data, seen }) {
    if (!this.#connected && this.#keepMs === 0) throw new CommandRejected('not_connected');
    if (this.#pending.size >= MAX_PENDING) throw new CommandRejected('too_many_commands');
    const text = JSON.stringify({ t, id: this.#lastId + 1, data, seen: seen && Math.round(seen * 100) / 100 });
    const id = ++this.#lastId;
    /** @type {Promise<void>} */
    const outcome = new Promise((resolve, reject) => {
      /** @type {Pending<Command>} */
      const pending = {
        id,
        // A copy, so that predictions replay what was sent even if the caller reuses the object.
        command: JSON.parse(text).data,
        isLeave: t === 'leave',
        text,
        sent: false,
        finish: (reason) => (reason === undefined ? resolve() : reject(new CommandRejected(reason))),
      };
      this.#pending.set(id, pending);
      this.#unconfirmed = undefined;
      if (this.#connected) this.#send(pending);
      else this.#expireLater(pending);
    });
    return { id, outcome };
  }

  /** @param {{ c?: number, from?: number, refused?: [number, string][] }} welcome */
  welcomed({ c, from = 0, refused = [] }) {
    const reasons = new Map(refused);
    /** @type {[Pending<Command>, string?][]} */
    const outcomes = [];
    this.#connected = true;
    this.#unreadable = [];
    for (const pending of this.#all()) {
      const { id, sent, isLeave } = pending;
      clearTimeout(pending.expiry);
      // A leave is pending here only after a second welcome on one connection, which may have undone it.
      if (!sent || isLeave || (c !== undefined && id > c)) this.#send(pending);
      else outcomes.push([pending, c === undefined || id <= from ? 'disconnected' : reasons.get(id)]);
    }
    this.#settle(outcomes);
  }

  /** @param {number} id a view has come that shows every command up to this one */
  shown(id) {
    // While one of them is known to have been unreadable, only acks can tell which.
    if (this.#unreadable.length > 0) return;
    this.#settle(this.#all().flatMap((pending) => (pending.id <= id ? [[pending]] : [])));
  }

  /**
   * @param {number} id
   * @param {string} [reason] none for an ack
   */
  answered(id, reason) {
    const pending = this.#pending.get(id);
    if (!pending) return;
    // Acks come in order, so the commands that this one passes are the unreadable ones.
    const passed = reason === undefined && this.#unreadable.length > 0 ? this.#all().filter((p) => p.id < id) : [];
    this.#settle([...this.#blame(passed), [pending, reason]]);
    this.#blameTheRest();
  }

  /** @param {string} reason */
  unreadable(reason) {
    if (this.#unreadable.length < this.#pending.size) this.#unreadable.push(reason);
    this.#blameTheRest();
  }

  /** The connection was closed over a message's size. Sending that one again would close the next one too. */
  tooLarge() {
    const [longest] = this.#all()
      .filter(({ sent }) => sent)
      .sort((a, b) => b.text.length - a.text.length);
    if (longest) this.#settle([[longest, 'message_too_large']]);
  }

  disconnected() {
    if (!this.#connected) return;
    this.#connected = false;
    if (this.#keepMs === 0) this.abandon();
    for (const pending of this.#all()) this.#expireLater(pending);
  }

  /** Fails every command. A leave succeeds, since the client stays away whether or not the room has heard of it. */
  abandon() {
    this.#connected = false;
    this.#settle(this.#all().map((pending) => (pending.isLeave ? [pending] : unanswered(pending))));
  }

  #all() {
    return [...this.#pending.values()];
  }

  /** @param {Pending<Command>} pending */
  #send(pending) {
    pending.sent = true;
    this.#transmit(pending.text);
  }

  /** @param {Pending<Command>} pending */
  #expireLater(pending) {
    clearTimeout(pending.expiry);
    pending.expiry = setTimeout(() => this.#settle([unanswered(pending)]), this.#keepMs);
  }

  /**
   * @param {Pending<Command>[]} culprits
   * @returns {[Pending<Command>, string][]}
   */
  #blame(culprits) {
    return culprits.map((pending) => [pending, this.#unreadable.shift() ?? 'invalid_message']);
  }

  #blameTheRest() {
    if (this.#unreadable.length === this.#pending.size) this.#settle(this.#blame(this.#all()));
  }

  /** @param {[Pending<Command>, string?][]} outcomes */
  #settle(outcomes) {
    if (outcomes.length === 0) return;
    for (const [pending, reason] of outcomes) {
      clearTimeout(pending.expiry);
      this.#pending.delete(pending.id);
      pending.finish(reason);
    }
    this.#unconfirmed = undefined;
    this.#onSettled(outcomes.filter(([{ isLeave }]) => !isLeave).map(([{ id }, reason]) => ({ id, reason })));
  }
}

/**
 * @template Command
 * @param {Pending<Command>} pending
 * @returns {[Pending<Command>, string]}
 */
const unanswered = (pending) => [pending, pending.sent ? 'disconnected' : 'not_connected'];
