/** The WebRTC data channels of the latest session plan: unordered and never resent, so a loss delays nothing. */
export class Peers {
    /**
     * @param {typeof RTCPeerConnection} Connection
     * @param {PeersOwner} owner
     */
    constructor(Connection: typeof RTCPeerConnection, owner: PeersOwner);
    /** The ids of the players whose channel is open. */
    get connected(): string[];
    /** @param {{ generation: string, transport: string, peers: any[], ice_servers?: RTCIceServer[] }} plan */
    follow({ generation, transport, peers, ice_servers }: {
        generation: string;
        transport: string;
        peers: any[];
        ice_servers?: RTCIceServer[];
    }): void;
    /** @param {{ from: string, generation: string, signal: any }} message */
    receive({ from, generation, signal }: {
        from: string;
        generation: string;
        signal: any;
    }): Promise<void>;
    /**
     * Sends to all of `ids` or to none, since the relay, which takes over, cannot leave anyone out.
     * @param {string[]} ids
     * @param {string} text
     */
    send(ids: string[], text: string): boolean;
    /** @param {string} id */
    remove(id: string): void;
    clear(): void;
    #private;
}
export type Signal = {
    Offer: string;
} | {
    Answer: string;
} | {
    IceCandidate: string;
};
export type Pair = {
    connection: RTCPeerConnection;
    channel: RTCDataChannel;
    initiate: boolean;
    deadline: import("./link.js").Timer;
};
export type PeersOwner = {
    signal: (to: string, generation: string, signal: Signal) => void;
    /**
     * whether every pair of the plan is up
     */
    onStatus: (connected: boolean) => void;
    onText: (text: string, from: string) => void;
};
