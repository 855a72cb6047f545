/** @typedef {{ from_player: string, epoch: number, from_seq: number, to_seq: number, reason: string }} Gap */
/** @typedef {{ next: number, last?: number, gaps: Map<number, number> }} Stream one seating's messages; gaps by start */
/** @typedef {{ epoch: number, present: boolean, streams: Map<number, Stream> }} Sender */

const MAX_WAITING_GAPS = 1024;
const MAX_OPEN_EPOCHS = 16;
const MAX_SENDERS = 1024;

/** @type {Record<string, string[]>} the counters of a report that grow with the gaps of each reason */
const COUNTERS = {
  latest_superseded: ['latest.superseded'],
  latest_dropped_full: ['latest.dropped_full'],
  volatile_dropped: ['volatile.dropped'],
  unsupported_format: ['reliable', 'latest', 'volatile'].map((name) => `${name}.unsupported_format`),
};

/** Checks, for one version 3 connection, that every message of every sender was either delivered or reported as lost. */
export class Ledger {
  /** @type {Map<string, Sender>} */
  #senders = new Map();
  /** @type {Map<string, number>} losses by reason, over the whole connection */
  #totals = new Map();
  #complain;

  /** @param {(problem: string) => void} complain */
  constructor(complain) {
    this.#complain = complain;
  }

  /**
   * Follows any server message but game data.
   * @param {string} type
   * @param {any} data
   */
  observe(type, data) {
    switch (type) {
      case 'RoomJoined':
      case 'SpectatorJoined':
        this.#senders.clear();
        for (const { id, epoch, seq } of data.current_players) this.#announce(id, epoch, seq);
        break;
      case 'Reconnected':
        this.#senders.clear();
        for (const { player_id, epoch, seq } of data.sender_watermarks) this.#announce(player_id, epoch, seq);
        break;
      case 'RoomLeft':
      case 'SpectatorLeft':
        this.#senders.clear();
        break;
      case 'PlayerJoined':
      case 'PlayerReconnected':
        this.#announce(data.player.id, data.player.epoch, data.player.seq);
        break;
      case 'PlayerLeft':
        this.#depart(data.player_id, data.epoch, data.final_seq);
        break;
      case 'DeliveryReport':
        this.#checkTotals(data.per_class, data.gaps ?? []);
        for (const gap of data.gaps ?? []) this.#excuse(gap);
    }
  }

  /**
   * Counts a message. It is `late` if its sender's seating is over.
   * @param {{ from_player: string, epoch: number, seq: number }} stamp
   * @returns {'current' | 'late' | 'refused'}
   */
  admit({ from_player: id, epoch, seq }) {
    const sender = this.#senders.get(id);
    const stream = sender?.streams.get(epoch);
    if (!sender || !stream) return this.#refuse(`data from ${id} in epoch ${epoch}, which is unannounced or over`);
    for (const [older, { next, last }] of sender.streams) {
      if (older >= epoch) break;
      sender.streams.delete(older);
      if (last !== undefined) this.#complain(`messages ${next} to ${last} from ${id} are missing, with no report`);
    }
    const expected = stream.next;
    if (seq < expected || seq > (stream.last ?? seq)) return this.#refuse(`message ${seq} from ${id} is out of place`);
    // After a hole, carry on from here, so that one fault is reported once.
    if (seq > expected) for (const from of stream.gaps.keys()) if (from <= seq) stream.gaps.delete(from);
    stream.next = seq + 1;
    this.#advance(sender, epoch, stream);
    if (seq > expected) return this.#refuse(`message ${expected} from ${id} is missing, with no report`);
    return sender.present && sender.epoch === epoch ? 'current' : 'late';
  }

  /**
   * @param {string} problem
   * @returns {'refused'}
   */
  #refuse(problem) {
    this.#complain(problem);
    return 'refused';
  }

  /**
   * @param {string} id
   * @param {number} epoch
   * @param {number} seq
   */
  #announce(id, epoch, seq) {
    const { epoch: previous = 0, streams = new Map() } = this.#senders.get(id) ?? {};
    if (epoch <= previous) return this.#complain(`the epoch of ${id} went from ${previous} back to ${epoch}`);
    if (streams.size >= MAX_OPEN_EPOCHS) {
      this.#complain(`${id} has more than ${MAX_OPEN_EPOCHS} unfinished epochs`);
      streams.clear();
    }
    streams.set(epoch, { next: seq + 1, gaps: new Map() });
    this.#senders.set(id, { epoch, present: true, streams });
    for (const [other, { present, streams }] of this.#senders) {
      if (this.#senders.size <= MAX_SENDERS) break;
      if (!present && streams.size === 0) this.#senders.delete(other);
    }
  }

  /**
   * @param {string} id
   * @param {number} epoch
   * @param {number} last
   */
  #depart(id, epoch, last) {
    const sender = this.#senders.get(id);
    const stream = sender?.streams.get(epoch);
    if (!sender || !stream) return this.#complain(`${id} left epoch ${epoch}, which is unannounced or over`);
    if (sender.epoch === epoch) sender.present = false;
    stream.last = last;
    this.#advance(sender, epoch, stream);
  }

  /** @param {Gap} gap */
  #excuse({ from_player: id, epoch, from_seq: from, to_seq: to }) {
    const sender = this.#senders.get(id);
    const stream = sender?.streams.get(epoch);
    if (!sender || !stream) return this.#complain(`a gap from ${id} in epoch ${epoch}, which is unannounced or over`);
    const overlaps = from < stream.next || [...stream.gaps].some(([start, end]) => from <= end && start <= to);
    if (overlaps || to < from || to > (stream.last ?? to) || stream.gaps.size >= MAX_WAITING_GAPS) {
      return this.#complain(`the gap ${from} to ${to} from ${id} is out of place`);
    }
    stream.gaps.set(from, to);
    this.#advance(sender, epoch, stream);
  }

  /**
   * Passes the reported gaps that are next in line, and closes a stream that is fully accounted for.
   * @param {Sender} sender
   * @param {number} epoch
   * @param {Stream} stream
   */
  #advance(sender, epoch, stream) {
    for (let end; (end = stream.gaps.get(stream.next)) !== undefined; stream.next = end + 1) {
      stream.gaps.delete(stream.next);
    }
    if (stream.last !== undefined && stream.next > stream.last) sender.streams.delete(epoch);
  }

  /**
   * @param {Record<string, Record<string, number>>} perClass
   * @param {Gap[]} gaps
   */
  #checkTotals(perClass, gaps) {
    for (const [reason, counters] of Object.entries(COUNTERS)) {
      const total = counters.map((path) => path.split('.')).reduce((sum, [name, of]) => sum + perClass[name][of], 0);
      const listed = gaps.reduce((sum, gap) => sum + (gap.reason === reason ? gap.to_seq - gap.from_seq + 1 : 0), 0);
      const grown = total - (this.#totals.get(reason) ?? 0);
      if (grown !== listed) this.#complain(`a report counts ${grown} new losses as ${reason}, but lists ${listed}`);
      this.#totals.set(reason, total);
    }
  }
}
