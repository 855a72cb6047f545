/** @typedef {{ Offer: string } | { Answer: string } | { IceCandidate: string }} Signal */
/** @typedef {{ connection: RTCPeerConnection, channel: RTCDataChannel, initiate: boolean, deadline: import('./link.js').Timer }} Pair */

/**
 * @typedef {object} PeersOwner
 * @property {(to: string, generation: string, signal: Signal) => void} signal
 * @property {(connected: boolean) => void} onStatus whether every pair of the plan is up
 * @property {(text: string, from: string) => void} onText
 */

const CONNECT_TIMEOUT_MS = 10_000;
/** Every browser takes this much, even at three bytes a character. */
const MAX_MESSAGE_LENGTH = 16_384;
const MAX_UNSENT_BYTES = 256 * 1024;

/** The WebRTC data channels of the latest session plan: unordered and never resent, so a loss delays nothing. */
export class Peers {
  #Connection;
  #owner;
  /** @type {string | undefined} */
  #generation;
  /** @type {Map<string, Pair>} */
  #pairs = new Map();
  /** @type {boolean | undefined} */
  #reported;

  /**
   * @param {typeof RTCPeerConnection} Connection
   * @param {PeersOwner} owner
   */
  constructor(Connection, owner) {
    this.#Connection = Connection;
    this.#owner = owner;
  }

  /** The ids of the players whose channel is open. */
  get connected() {
    return [...this.#pairs].filter(([, pair]) => isUp(pair)).map(([id]) => id);
  }

  /** @param {{ generation: string, transport: string, peers: any[], ice_servers?: RTCIceServer[] }} plan */
  follow({ generation, transport, peers, ice_servers = [] }) {
    if (generation === this.#generation) return;
    this.clear();
    this.#generation = generation;
    if (transport !== 'webrtc') return;
    try {
      for (const { player_id, initiate } of peers) this.#open(player_id, initiate, generation, ice_servers);
    } catch {
      // The browser refuses these ICE servers, or forbids WebRTC altogether.
      this.#closePairs();
      this.#report(false);
    }
  }

  /** @param {{ from: string, generation: string, signal: any }} message */
  async receive({ from, generation, signal }) {
    const pair = this.#pairs.get(from);
    if (!pair || generation !== this.#generation) return;
    const { connection, initiate } = pair;
    try {
      if (signal.Offer && !initiate) {
        await connection.setRemoteDescription({ type: 'offer', sdp: signal.Offer });
        await this.#describe(from, pair, generation);
      } else if (signal.Answer && initiate) {
        await connection.setRemoteDescription({ type: 'answer', sdp: signal.Answer });
      } else if (signal.IceCandidate) {
        await connection.addIceCandidate(JSON.parse(signal.IceCandidate));
      }
    } catch {
      // A signal is another player's word. If the pair cannot do without this one, its deadline says so.
    }
  }

  /**
   * Sends to all of `ids` or to none, since the relay, which takes over, cannot leave anyone out.
   * @param {string[]} ids
   * @param {string} text
   */
  send(ids, text) {
    const pairs = ids.flatMap((id) => this.#pairs.get(id) ?? []);
    const usable = (/** @type {Pair} */ pair) => isUp(pair) && pair.channel.bufferedAmount < MAX_UNSENT_BYTES;
    if (pairs.length < ids.length || text.length > MAX_MESSAGE_LENGTH || !pairs.every(usable)) return false;
    for (const { channel } of pairs) channel.send(text);
    return true;
  }

  /** @param {string} id */
  remove(id) {
    const pair = this.#pairs.get(id);
    if (!pair) return;
    close(pair);
    this.#pairs.delete(id);
    this.#reportChange();
  }

  clear() {
    this.#closePairs();
    this.#generation = undefined;
    this.#reportChange();
    this.#reported = undefined;
  }

  #closePairs() {
    this.#pairs.forEach(close);
    this.#pairs.clear();
  }

  /**
   * @param {string} id
   * @param {boolean} initiate
   * @param {string} generation
   * @param {RTCIceServer[]} iceServers
   */
  #open(id, initiate, generation, iceServers) {
    const connection = new this.#Connection({ iceServers });
    const channel = connection.createDataChannel('game', {
      negotiated: true,
      id: 0,
      ordered: false,
      maxRetransmits: 0,
    });
    const deadline = setTimeout(() => isUp(pair) || this.#report(false), CONNECT_TIMEOUT_MS);
    /** @type {Pair} */
    const pair = { connection, channel, initiate, deadline };
    this.#pairs.set(id, pair);
    connection.onicecandidate = ({ candidate }) => {
      if (candidate) this.#owner.signal(id, generation, { IceCandidate: JSON.stringify(candidate) });
    };
    connection.onconnectionstatechange = channel.onopen = channel.onclose = () => this.#reportChange();
    channel.onmessage = ({ data }) => typeof data === 'string' && this.#owner.onText(data, id);
    if (initiate) this.#describe(id, pair, generation).catch(() => this.#pairs.get(id) === pair && this.#report(false));
  }

  /**
   * @param {string} id
   * @param {Pair} pair
   * @param {string} generation
   */
  async #describe(id, pair, generation) {
    await pair.connection.setLocalDescription();
    const sdp = pair.connection.localDescription?.sdp;
    if (!sdp || this.#pairs.get(id) !== pair) return;
    this.#owner.signal(id, generation, pair.initiate ? { Offer: sdp } : { Answer: sdp });
  }

  /** Still connecting is no news, unless the pairs were all up before. */
  #reportChange() {
    const pairs = [...this.#pairs.values()];
    const up = pairs.length > 0 && pairs.every(isUp);
    const failed = pairs.some(({ connection }) => connection.connectionState === 'failed');
    if (up || failed || this.#reported) this.#report(up);
  }

  /** @param {boolean} connected */
  #report(connected) {
    if (connected === this.#reported) return;
    this.#reported = connected;
    this.#owner.onStatus(connected);
  }
}

/** @param {Pair} pair */
const isUp = ({ connection, channel }) => channel.readyState === 'open' && connection.connectionState === 'connected';

/** @param {Pair} pair */
function close({ connection, channel, deadline }) {
  clearTimeout(deadline);
  connection.onicecandidate = connection.onconnectionstatechange = null;
  channel.onopen = channel.onclose = channel.onmessage = null;
  connection.close();
}
