/** @import { Lobby } from './lobby.js' */
/** What the player has asked for in a lobby, and what has been sent to get it. */
export class Wishes {
    ready: boolean;
    /** @param {boolean} sent */
    wantStart(sent: boolean): void;
    /**
     * @param {Lobby} lobby
     * @returns {string[]} the types of the requests to send now
     */
    pursue(lobby: Lobby): string[];
    /** @param {string} code */
    refused(code: string): void;
    disconnected(): void;
    #private;
}
import type { Lobby } from './lobby.js';
