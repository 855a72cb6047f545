import { Admission } from './admission.js';
import { Emitter } from './emitter.js';
import { openEnvelope } from './envelope.js';
import { Ledger } from './ledger.js';
import { Link, socketUrl } from './link.js';
import { lobbyAfter, lobbyFrom } from './lobby.js';
import { Peers } from './peers.js';

/** @import { Gap } from './ledger.js' */
/** @import { CloseCause, SocketClass, Status } from './link.js' */
/** @import { Lobby } from './lobby.js' */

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
 * @property {number} [timeoutMs] how long connecting or a ping may take; default 10000
 * @property {SocketClass} [WebSocket] for runtimes that have none
 * @property {typeof RTCPeerConnection} [RTCPeerConnection] likewise
 */

/** @typedef {{ class?: 'reliable' | 'volatile', key?: undefined } | { class: 'latest', key: number }} Delivery */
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
const DEFAULT_MAX_MESSAGE_BYTES = 64 * 1024;
const utf8 = new TextEncoder();

/** A refusal by the server, with its `error_code`; or `PROTOCOL_VIOLATION` or `CANCELLED`, which are the client's own. */
export class RelayError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(`${code}: ${message}`);
    this.name = 'RelayError';
    /** @readonly */
    this.code = code;
  }
}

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
  /** @type {{ version: number, binary: boolean, ledger?: Ledger } | undefined} from the handshake on */
  #session;
  /** @type {Admission | undefined} */
  #admission;
  /** @type {{ resolve: (lobby: Lobby) => void, reject: (error: RelayError) => void } | undefined} */
  #joining;
  /** @type {import('./link.js').Timer} */
  #admissionRetry;
  /** @type {Lobby | undefined} */
  #lobby;
  /** What the player asked for, and what has been sent to get it. `PlayerReady` toggles, so only one may be under way. */
  #wishes = noWishes();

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
  /** The protocol version agreed on this connection. */
  get version() {
    return this.#session?.version;
  }
  get rtt() {
    return this.#link.rtt;
  }
  /** The players to whom a WebRTC channel is open. */
  get directPeers() {
    return this.#peers?.connected ?? [];
  }

  /**
   * Makes a lobby, or with `code` joins one. An unknown code fails with `ROOM_NOT_FOUND`, unless `create` is set.
   * @param {{ name: string, code?: string, create?: boolean, password?: string, maxPlayers?: number, authority?: boolean }} how
   */
  join({ name, code, create = false, password, maxPlayers, authority }) {
    const room = { room_code: code, password, max_players: maxPlayers, supports_authority: authority };
    return this.#enter('JoinRoom', { ...room, player_name: name, join_only: code !== undefined && !create });
  }

  /** @param {{ name: string, code: string, password?: string }} how */
  spectate({ name, code, password }) {
    return this.#enter('JoinAsSpectator', { spectator_name: name, room_code: code, password });
  }

  leave() {
    const entering = this.#admission && this.#session && (this.#joining || this.#status !== 'open');
    if (this.#lobby) this.#post(this.#lobby.spectating ? 'LeaveSpectator' : 'LeaveRoom');
    // The answer that is on its way could be taken for that of the next join.
    if (entering) this.#link.drop('left');
    this.#exit(new RelayError('CANCELLED', 'left before the join was answered'));
  }

  /** @param {boolean} ready */
  setReady(ready) {
    this.#wishes.ready = ready;
    this.#pursueWishes();
  }

  /** Starts the game. If someone is not ready, that is an `error` event, and it starts as soon as all are. */
  start() {
    if (!this.#lobby) return;
    this.#wishes.start = this.#status === 'open' ? 'sent' : 'waiting';
    if (this.#status === 'open') this.#post('StartGame');
  }

  /** @param {boolean} hold claim the authority, or release it */
  setAuthority(hold) {
    if (this.#lobby && this.#status === 'open') this.#post('AuthorityRequest', { become_authority: hold });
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
    this.#checkSize(message);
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
    if (this.#session) this.#link.send(JSON.stringify({ type, data }));
  }

  /**
   * Far past its limit, the server closes the connection without saying why.
   * @param {string | Uint8Array} message
   */
  #checkSize(message) {
    const { maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES } = this.#options;
    if (message.length * 3 <= maxMessageBytes) return; // No UTF-16 unit takes more than three bytes.
    const { length } = typeof message === 'string' ? utf8.encode(message) : message;
    if (length > maxMessageBytes) {
      throw new RelayError('MESSAGE_TOO_LARGE', `${length} bytes, and maxMessageBytes is ${maxMessageBytes}`);
    }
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
      ...(this.#peers && protocolVersion === 3 && direct),
    };
    this.#link.send(JSON.stringify({ type: 'Authenticate', data }));
  }

  /**
   * @param {string} type
   * @param {Record<string, unknown>} data
   * @returns {Promise<Lobby>}
   */
  async #enter(type, data) {
    if (this.#status === 'closed') throw new RelayError('CANCELLED', 'the client is closed');
    if (this.#admission) throw new RelayError('ALREADY_IN_ROOM', 'leave this lobby first');
    const request = { type, data: { ...data, game_name: this.#options.game } };
    this.#checkSize(JSON.stringify(request));
    this.#admission = new Admission(request);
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
        return this.#link.pong();
      case 'ProtocolInfo':
        return this.#greeted(data);
      case 'RoomJoined':
      case 'Reconnected': // Its snapshot already shows its `missed_events`.
      case 'SpectatorJoined':
        return this.#admitted(data);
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

  /** @param {{ protocol_version?: number, game_data_formats: string[] }} info */
  #greeted({ protocol_version: version = 2, game_data_formats: formats }) {
    const complain = (/** @type {string} */ problem) =>
      this.emit('error', new RelayError('PROTOCOL_VIOLATION', problem));
    const binary = Boolean(this.#options.binary) && formats.includes('message_pack');
    this.#session = { version, binary, ledger: version >= 3 ? new Ledger(complain) : undefined };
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
    this.#opened();
    this.#lobbyChanged();
    if (missedStart) this.#started(snapshot);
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
    this.#lobby = lobbyAfter(lobby, type, data);
    if (type === 'PlayerLeft') this.#peers?.remove(data.player_id);
    if (this.#lobby !== lobby) this.#lobbyChanged();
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

  #lobbyChanged() {
    this.#pursueWishes();
    this.emit('lobby', this.#lobby);
  }

  #pursueWishes() {
    const lobby = this.#lobby;
    const wishes = this.#wishes;
    const me = lobby?.players.find(({ id }) => id === lobby.you);
    if (!lobby || !me || lobby.started || this.#status !== 'open') return;
    if (wishes.togglingTo === me.ready) wishes.togglingTo = undefined;
    if (wishes.togglingTo === undefined && wishes.ready !== me.ready) {
      wishes.togglingTo = wishes.ready;
      this.#post('PlayerReady');
    }
    if (wishes.start === 'waiting' && lobby.canStart) this.start();
  }

  /**
   * @param {string} type
   * @param {RelayError} error
   */
  #refused(type, error) {
    const { code } = error;
    // A request that the server cannot parse is answered with a plain `Error`.
    const unreadable = this.#joining && type === 'Error' && (code === 'INVALID_INPUT' || code === 'MESSAGE_TOO_LARGE');
    if (code === 'GAME_START_NOT_READY' && this.#wishes.start) this.#wishes.start = 'waiting';
    if (code === 'GAME_START_FORBIDDEN') this.#wishes.start = undefined;
    if (type === 'AuthenticationError' && code !== 'RATE_LIMIT_EXCEEDED') {
      this.#finish({ code: 1000, reason: code }, error);
    } else if (type.endsWith('Failed') || unreadable) {
      const waitMs = this.#admission?.refused(code);
      if (waitMs === undefined) this.#exit(error);
      else this.#admissionRetry = setTimeout(() => this.#askAdmission(), waitMs);
    }
    this.emit('error', error);
  }

  /** @param {RelayError} [error] what a join under way fails with */
  #exit(error) {
    const wasInside = this.#lobby !== undefined;
    clearTimeout(this.#admissionRetry);
    if (error) this.#joining?.reject(error);
    this.#lobby = this.#admission = this.#joining = undefined;
    this.#wishes = noWishes();
    this.#peers?.clear();
    if (wasInside) this.emit('lobby', undefined);
    this.#opened();
  }

  /** @param {CloseCause} cause */
  #down(cause) {
    this.#status = 'connecting';
    this.#session = this.#wishes.togglingTo = undefined;
    this.#wishes.start &&= 'waiting';
    clearTimeout(this.#admissionRetry);
    this.#link.retry(cause.code === SHUTDOWN ? 'restart' : 'lost');
    this.#peers?.clear();
    if (this.#lobby && (cause.code === KICKED || cause.code === ROOM_REMOVED)) this.#exit();
    if (this.#status === 'connecting') this.emit('status', 'connecting', cause);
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
  }
}

/** @returns {{ ready: boolean, togglingTo?: boolean, start?: 'sent' | 'waiting' }} */
const noWishes = () => ({ ready: false });

/**
 * @param {Delivery} delivery
 * @param {boolean} isBytes
 */
function checkDelivery({ class: name = 'reliable', key }, isBytes) {
  if (isBytes && name !== 'reliable') throw new TypeError('tickshard: binary data is always reliable');
  const legal =
    name === 'latest' ? key === Number(key) >>> 0 : ['reliable', 'volatile'].includes(name) && key === undefined;
  if (!legal)
    throw new TypeError('tickshard: the class is reliable or volatile with no key, or latest with a 32-bit key');
}
