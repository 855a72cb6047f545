import { Admission } from './admission.js';
import { Emitter } from './emitter.js';
import { openEnvelope } from './envelope.js';
import { Ledger } from './ledger.js';
import { Link, reportIfLasting, socketUrl } from './link.js';
import { lobbyAfter, lobbyAt, lobbyFrom } from './lobby.js';
import { Operations } from './operations.js';
import { checkDelivery, checkSize } from './outgoing.js';
import { Peers } from './peers.js';
import { RelayError } from './relay-error.js';
import { Wishes } from './wishes.js';

/** @import { Gap } from './ledger.js' */
/** @import { CloseCause, SocketClass, Status, Timer } from './link.js' */
/** @import { Lobby } from './lobby.js' */
/** @import { Delivery } from './outgoing.js' */

/**
 * @typedef {object} RelayOptions
 * @property {string} game rooms are found by game name and code
 * @property {string} [appId] default `default`
 * @property {() => string | Promise<string>} [connectToken] asked before every attempt
 * @property {2 | 3} [protocolVersion] the highest to speak; default 3
 * @property {boolean} [binary] allows sending and receiving MessagePack bytes
 * @property {boolean} [webrtc] sends volatile data peer to peer where it can, which shows players each other's address
 * @property {number} [maxMessageBytes] the server's `relay.limits.message_bytes`; default 65536
 * @property {number} [pingIntervalMs] default 10000
 * @property {number} [timeoutMs] how long the server may stay silent when an answer is due; default 10000
 * @property {SocketClass} [WebSocket] for runtimes that have none
 * @property {typeof RTCPeerConnection} [RTCPeerConnection] likewise
 */

/** @typedef {import('./admission.js').SavedAdmission & { ready: boolean }} LobbySeat JSON, to be kept as it is */
/** @typedef {{ url: string, token: string }} Match an authoritative room that the server made for this lobby */

/**
 * @template Data
 * @typedef {{
 *   status: [status: Status, cause?: CloseCause],
 *   lobby: [lobby: Lobby | undefined],
 *   start: [match: Match | undefined],
 *   data: [data: Data, from: string, via: 'relay' | 'webrtc'],
 *   lateData: [data: Data, from: string],
 *   gap: [gap: Gap],
 *   transport: [playerId: string, transport: string, connected: boolean],
 *   error: [error: RelayError],
 * }} RelayEvents
 */

const SHUTDOWN = 4000;
const ROOM_REMOVED = 4005;
const KICKED = 4007;
const MAX_UNSENT_BYTES = 1024 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const OPERATIONS = 'room_operation_ids';
const PLAYER_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

/**
 * A connection to the relay, in one lobby at a time. It connects at once, and finds its way back after a loss.
 * @template [Data=any] what the players send each other
 * @extends {Emitter<RelayEvents<Data>>}
 */
export class RelayClient extends Emitter {
  #url;
  #options;
  #link;
  #peers;
  /** @type {string | undefined} */
  #connectToken;
  /** @type {Status} */
  #status = 'connecting';
  /** @type {{ version: number, binary: boolean, operations: boolean, ledger?: Ledger } | undefined} from the handshake on */
  #session;
  /** @type {Admission | undefined} */
  #admission;
  /** @type {{ resolve: (lobby: Lobby) => void, reject: (error: RelayError) => void } | undefined} */
  #joining;
  /** @type {Timer} */
  #admissionRetry;
  /** @type {Lobby | undefined} */
  #lobby;
  /** @type {Timer} */
  #awayExpiry;
  #wishes = new Wishes();
  /** @type {{ options: object } | undefined} what a `StartGame` says, also when it is sent later */
  #startData;
  #operations = new Operations();

  /**
   * @param {string | URL} url such as `wss://example.com/v3/ws`, or in a page `v3/ws`
   * @param {RelayOptions} options
   */
  constructor(url, options) {
    super();
    this.#url = socketUrl(url);
    const Connection = options.RTCPeerConnection ?? globalThis.RTCPeerConnection;
    this.#options = options;
    this.#peers = options.webrtc && Connection ? this.#makePeers(Connection) : undefined;
    this.#link = new Link(
      {
        address: async () => {
          this.#connectToken = await options.connectToken?.();
          return this.#url.href;
        },
        onOpen: () => this.#authenticate(),
        onMessage: (message) => this.#receive(message),
        onDown: (cause) => this.#down(cause),
        pingText: '{"type":"Ping"}',
      },
      { ...options, pingIntervalMs: options.pingIntervalMs ?? 10_000 },
    );
    this.#link.connect();
  }

  /** `open` once connected and, after a loss, back in the lobby. */
  get status() {
    return this.#status;
  }
  get lobby() {
    return this.#lobby;
  }
  /** @returns {LobbySeat | undefined} what `resume` takes. It is a secret, and may change with every `lobby` event */
  get seat() {
    return this.#lobby && this.#admission && { ...this.#admission.save(), ready: this.#wishes.ready };
  }
  /** The protocol version agreed on this connection. */
  get version() {
    return this.#session?.version;
  }
  get rtt() {
    return this.#link.heartbeat.rtt;
  }
  /** The players to whom a WebRTC channel is open. */
  get directPeers() {
    return this.#peers?.connected ?? [];
  }

  /**
   * Makes a lobby, or with `code` joins one. An unknown code fails with `ROOM_NOT_FOUND`, unless `create` is set.
   * With a valid join token as `token`, the player keeps its id in the match that the lobby starts.
   * @param {{ name: string, code?: string, create?: boolean, password?: string, maxPlayers?: number, authority?: boolean,
   *   token?: string }} how
   */
  join({ name, code, create = false, password, maxPlayers, authority, token }) {
    const room = { max_players: maxPlayers, supports_authority: authority, join_only: code !== undefined && !create };
    return this.#enter(this.#newAdmission('JoinRoom', code, { ...room, player_name: name, password, join_token: token }));
  }

  /** @param {{ name: string, code: string, password?: string }} how */
  spectate({ name, code, password }) {
    return this.#enter(this.#newAdmission('JoinAsSpectator', code, { spectator_name: name, password }));
  }

  /**
   * Goes back into a lobby as the same player, in the way that it would after a lost connection.
   * @param {LobbySeat} seat the last `seat` of an earlier client, such as the page's before a reload
   */
  resume(seat) {
    return this.#enter(Admission.restore(seat), seat.ready);
  }

  leave() {
    const entering = this.#session && this.#admission && (this.#joining || this.#status !== 'open');
    // The server takes requests in order, so this also undoes a join that it has not answered yet.
    if (this.#admission)
      this.#post(this.#admission.request.type === 'JoinAsSpectator' ? 'LeaveSpectator' : 'LeaveRoom');
    // The answer that is on its way could be taken for that of the next join.
    if (entering) this.#link.drop('left');
    this.#exit(new RelayError('CANCELLED', 'left before the answer came'));
  }

  /** @param {boolean} ready */
  setReady(ready) {
    this.#wishes.ready = ready;
    this.#pursueWishes();
  }

  /**
   * Starts the game. If someone is not ready, that is an `error` event, and it starts as soon as all are.
   * @param {{ options?: object }} [how] `options` are for the match, if the lobby starts one
   */
  start({ options } = {}) {
    if (!this.#lobby) return;
    this.#startData = options && { options };
    this.#wishes.wantStart(this.#status === 'open');
    if (this.#status === 'open') this.#post('StartGame', this.#startData);
  }

  /** @param {boolean} hold claim the authority, or release it */
  setAuthority(hold) {
    if (this.#lobby && this.#status === 'open') this.#post('AuthorityRequest', { become_authority: hold });
  }

  /** @param {string} playerId removed from the lobby. This and the methods below are for the authority */
  async kick(playerId) {
    await this.#operate('KickPlayer', { player_id: playerId });
  }

  /** @param {string} playerId kicked and barred. A new connection has a new id: see `newCode` and `setPassword` */
  async ban(playerId) {
    await this.#operate('BanPlayer', { player_id: playerId });
  }

  /** @param {string} playerId */
  async unban(playerId) {
    await this.#operate('UnbanPlayer', { player_id: playerId });
  }

  /** @param {string} playerId */
  async transferAuthority(playerId) {
    await this.#operate('TransferAuthority', { player_id: playerId });
  }

  /** @param {string | undefined} password what newcomers must give; none opens the lobby */
  async setPassword(password) {
    await this.#operate('SetRoomAccess', { password: password?.toString() ?? null });
    this.#admission?.amend({ password });
    if (this.#lobby) this.#setLobby({ ...this.#lobby });
  }

  /** @returns {Promise<string>} the lobby's new code. The old one stops working, and the other players are not told */
  async newCode() {
    return (await this.#operate('RegenerateRoomCode')).room_code;
  }

  /**
   * Sends to everyone else in the lobby. Nothing is queued while there is no connection.
   * @param {Data} data any JSON, or with the option `binary` MessagePack in a `Uint8Array`
   * @param {Delivery} [delivery] reliable by default
   * @returns {boolean} false if it was not sent: no seat, no connection, or a megabyte already waiting
   * @throws {RelayError} `MESSAGE_TOO_LARGE` if it is over `maxMessageBytes` with its envelope
   */
  send(data, delivery = {}) {
    const isBytes = data instanceof Uint8Array;
    checkDelivery(delivery, isBytes);
    if (isBytes && !(this.#session ?? this.#options).binary) {
      throw new TypeError('tickshard: sending bytes needs the option `binary`, and a server that allows MessagePack');
    }
    const how = this.version === 3 && { class: delivery.class, key: delivery.key };
    const message = isBytes ? data : JSON.stringify({ type: 'GameData', data: { data: data ?? null, ...how } });
    checkSize(message, this.#options.maxMessageBytes);
    const lobby = this.#lobby;
    if (!lobby || lobby.spectating || this.#status !== 'open') return false;
    if (delivery.class === 'volatile' && lobby.spectators.length === 0) {
      const others = lobby.players.map(({ id }) => id).filter((id) => id !== lobby.you);
      if (this.#peers?.send(others, JSON.stringify(data ?? null))) return true;
    }
    if (this.#link.unsentBytes > MAX_UNSENT_BYTES) return false;
    this.#link.send(message);
    return true;
  }

  close() {
    this.#finish({ code: 1000, reason: 'closed' }, new RelayError('CANCELLED', 'the client is closed'));
  }

  /**
   * @param {string} type
   * @param {object} [data]
   */
  #post(type, data) {
    if (!this.#session) return;
    this.#link.send(JSON.stringify({ type, data }));
    this.#link.heartbeat.expectAnswer();
  }

  /**
   * @param {string} type
   * @param {Record<string, unknown>} [data]
   */
  #operate(type, data) {
    if (!this.#lobby) throw new RelayError('NOT_IN_ROOM', 'join a lobby first');
    if (this.#status !== 'open') throw new RelayError('NOT_CONNECTED', 'there is no connection');
    if (!this.#session?.operations) throw new RelayError('UNSUPPORTED_PROTOCOL_VERSION', 'this needs version 3');
    // The server's refusal of a message that it cannot read does not say which operation it was.
    if (data && 'player_id' in data && !PLAYER_ID.test(String(data.player_id))) {
      throw new RelayError('INVALID_INPUT', 'that is not a player id');
    }
    return this.#operations.start((id) => {
      const request = { operation_id: id, operation: { type, data } };
      checkSize(JSON.stringify({ type: 'RoomOperation', data: request }), this.#options.maxMessageBytes);
      this.#post('RoomOperation', request);
    });
  }

  /** @param {typeof RTCPeerConnection} Connection */
  #makePeers(Connection) {
    return new Peers(Connection, {
      signal: (to, generation, signal) => this.#post('Signal', { to, generation, signal }),
      onStatus: (connected) => {
        if (!this.#lobby) return;
        this.#post('TransportStatus', { transport: 'webrtc', connected });
        this.emit('transport', this.#lobby.you, 'webrtc', connected);
      },
      onText: (text, from) => {
        try {
          this.emit('data', JSON.parse(text), from, 'webrtc');
        } catch {
          this.emit('error', new RelayError('PROTOCOL_VIOLATION', `${from} sent something that is not JSON`));
        }
      },
    });
  }

  #authenticate() {
    const { appId = 'default', protocolVersion = 3, binary } = this.#options;
    const direct = { supported_transports: ['relay', 'webrtc'], supported_topologies: ['relay', 'host', 'mesh'] };
    const data = {
      app_id: appId,
      protocol_version: protocolVersion,
      connect_token: this.#connectToken,
      game_data_format: binary ? 'message_pack' : 'json',
      ...(protocolVersion === 3 && { requested_capabilities: [OPERATIONS] }),
      ...(this.#peers && protocolVersion === 3 && direct),
    };
    this.#link.send(JSON.stringify({ type: 'Authenticate', data }));
  }

  /**
   * @param {string} type
   * @param {string | undefined} code as a player typed it
   * @param {Record<string, unknown>} data
   */
  #newAdmission(type, code, data) {
    const room_code = typeof code === 'string' ? code.replace(/[\s-]/g, '') : code;
    return new Admission({ type, data: { ...data, room_code, game_name: this.#options.game } });
  }

  /**
   * @param {Admission} admission
   * @returns {Promise<Lobby>}
   */
  async #enter(admission, ready = this.#wishes.ready) {
    if (this.#status === 'closed') throw new RelayError('CANCELLED', 'the client is closed');
    if (this.#admission) throw new RelayError('ALREADY_IN_ROOM', 'leave this lobby first');
    checkSize(JSON.stringify(admission.request), this.#options.maxMessageBytes);
    this.#admission = admission;
    this.#wishes.ready = ready;
    this.#askAdmission();
    return new Promise((resolve, reject) => (this.#joining = { resolve, reject }));
  }

  #askAdmission() {
    const request = this.#admission?.request;
    if (request) this.#post(request.type, request.data);
  }

  /** @param {string | ArrayBuffer} message */
  #receive(message) {
    const { type, data } =
      typeof message === 'string' ? JSON.parse(message) : { type: 'GameData', data: openEnvelope(message) };
    this.#session?.ledger?.observe(type, data);
    switch (type) {
      case 'Pong':
        return this.#link.heartbeat.pong();
      case 'ProtocolInfo':
        return this.#greeted(data);
      case 'RoomJoined':
      case 'Reconnected': // Its snapshot already shows its `missed_events`.
      case 'SpectatorJoined':
        return this.#admitted(data);
      case 'RoomOperationResult':
        return this.#operated(data);
      case 'GameData': {
        const verdict = this.#session?.ledger?.admit(data);
        if (verdict === 'refused' || !this.#lobby) return;
        if (verdict === 'late') return this.emit('lateData', data.data, data.from_player);
        return this.emit('data', data.data, data.from_player, 'relay');
      }
    }
    if (data?.error_code || type === 'Error' || type.endsWith('Failed')) {
      this.#refused(type, new RelayError(data.error_code, data.message ?? data.reason ?? data.error));
    } else if (this.#lobby) {
      this.#roomEvent(this.#lobby, type, data);
    }
  }

  /** @param {{ protocol_version?: number, game_data_formats: string[], capabilities?: string[] }} info */
  #greeted({ protocol_version: version = 2, game_data_formats: formats, capabilities = [] }) {
    const complain = (/** @type {string} */ problem) =>
      this.emit('error', new RelayError('PROTOCOL_VIOLATION', problem));
    const binary = Boolean(this.#options.binary) && formats.includes('message_pack');
    const operations = capabilities.includes(OPERATIONS);
    this.#session = { version, binary, operations, ledger: version >= 3 ? new Ledger(complain) : undefined };
    this.#askAdmission();
    if (!this.#lobby) this.#opened();
  }

  #opened() {
    if (this.#status !== 'connecting' || !this.#session) return;
    this.#link.established();
    this.#status = 'open';
    this.emit('status', 'open');
  }

  /** @param {any} snapshot */
  #admitted(snapshot) {
    if (!this.#admission) return;
    const lobby = lobbyFrom(snapshot);
    const missedStart = lobby.started && !this.#lobby?.started;
    this.#admission.admitted(snapshot);
    this.#joining?.resolve(lobby);
    this.#joining = undefined;
    this.#lobby = lobby;
    // Any listener may leave the lobby.
    this.#opened();
    if (this.#lobby) this.#setLobby(lobby);
    if (this.#lobby && missedStart) this.#started(snapshot);
  }

  /** @param {{ operation_id: string, result: { type: string, data: any } }} answer */
  #operated(answer) {
    const { type, data } = answer.result;
    if (!this.#operations.finish(answer) || !this.#lobby) return;
    if (type === 'RoomCodeRegenerated') this.#admission?.amend(data);
    this.#roomEvent(this.#lobby, type, data);
  }

  /** @param {{ match?: { path: string, token: string } }} data */
  #started({ match }) {
    // The path is from the server's root, which behind a proxy is whatever precedes `v3/ws`.
    this.emit('start', match && { url: new URL(`..${match.path}`, this.#url).href, token: match.token });
  }

  /**
   * @param {Lobby} lobby
   * @param {string} type
   * @param {any} data
   */
  #roomEvent(lobby, type, data) {
    const next = lobbyAfter(lobby, type, data);
    if (type === 'PlayerLeft') this.#peers?.remove(data.player_id);
    if (this.#lobby && next !== lobby) this.#setLobby(next);
    if (!this.#lobby) return; // A listener has left it.
    switch (type) {
      case 'GameStarting':
        return this.#started(data);
      case 'SessionPlan':
        return this.#peers?.follow(data);
      case 'Signal':
        return void this.#peers?.receive(data);
      case 'PeerTransportStatus':
        return this.emit('transport', data.peer_id, data.transport, data.connected);
      case 'DeliveryReport':
        return data.gaps?.forEach((/** @type {Gap} */ gap) => this.emit('gap', gap));
      case 'SpectatorLeft':
        return this.#exit();
    }
  }

  /** @param {Lobby} lobby */
  #setLobby(lobby) {
    this.#lobby = lobby;
    clearTimeout(this.#awayExpiry);
    if (lobby.away.length > 0) {
      const until = Math.min(...lobby.away.map((player) => player.until));
      const waitMs = Math.min(until - performance.now(), LONGEST_TIMER_MS);
      this.#awayExpiry = setTimeout(() => this.#setLobby(lobbyAt(lobby, until)), waitMs);
    }
    this.#pursueWishes();
    this.emit('lobby', lobby);
  }

  #pursueWishes() {
    if (!this.#lobby || this.#status !== 'open') return;
    for (const type of this.#wishes.pursue(this.#lobby)) {
      this.#post(type, type === 'StartGame' ? this.#startData : undefined);
    }
  }

  /**
   * @param {string} type
   * @param {RelayError} error
   */
  #refused(type, error) {
    const { code } = error;
    // A request that the server cannot parse is answered with a plain `Error`.
    const unreadable = this.#joining && type === 'Error' && (code === 'INVALID_INPUT' || code === 'MESSAGE_TOO_LARGE');
    this.#wishes.refused(code);
    if (type === 'AuthenticationError' && code !== 'RATE_LIMIT_EXCEEDED') {
      this.emit('error', error);
      return this.#finish({ code: 1000, reason: code }, error);
    }
    if (type.endsWith('Failed') || unreadable) {
      const waitMs = this.#admission?.refused(code);
      if (waitMs === undefined) this.#exit(error);
      else this.#admissionRetry = setTimeout(() => this.#askAdmission(), waitMs);
    }
    this.emit('error', error);
  }

  /** @param {RelayError} error what a join or an operation under way fails with */
  #exit(error = new RelayError('NOT_IN_ROOM', 'no longer in the lobby')) {
    const wasInside = this.#lobby !== undefined;
    clearTimeout(this.#admissionRetry);
    clearTimeout(this.#awayExpiry);
    this.#joining?.reject(error);
    this.#operations.failAll(error);
    this.#lobby = this.#admission = this.#joining = undefined;
    this.#wishes = new Wishes();
    this.#peers?.clear();
    if (wasInside) this.emit('lobby', undefined);
    this.#opened();
  }

  /** @param {CloseCause} cause */
  #down(cause) {
    if (reportIfLasting(cause)) {
      return this.#finish(
        cause,
        new RelayError(cause.reason.toUpperCase(), /** @type {Error} */ (cause.error).message),
      );
    }
    this.#status = 'connecting';
    this.#session = undefined;
    this.#wishes.disconnected();
    this.#operations.failAll(new RelayError('DISCONNECTED', 'the connection was lost before the answer came'));
    clearTimeout(this.#admissionRetry);
    this.#link.retry(cause.code === SHUTDOWN ? 'restart' : 'lost');
    this.#peers?.clear();
    if (this.#lobby && (cause.code === KICKED || cause.code === ROOM_REMOVED)) this.#exit();
    this.emit('status', 'connecting', cause);
  }

  /**
   * @param {CloseCause} cause
   * @param {RelayError} error
   */
  #finish(cause, error) {
    if (this.#status === 'closed') return;
    this.#status = 'closed';
    this.#session = undefined;
    this.#link.close();
    this.#exit(error);
    this.emit('status', 'closed', cause);
    this.endEvents();
  }
}
