/**
 * Keeps one page's guest between visits. Each guest has a key of its own, which only the page that holds the guest
 * writes, so tabs never overwrite each other.
 */
export class GuestStore {
    /**
     * @param {string} endpoint
     * @param {GuestStorage} [storage] by default a page's `localStorage`
     */
    constructor(endpoint: string, storage?: GuestStorage);
    /**
     * Takes a guest that no other open page holds: this tab's own, or else the latest in this room, or else the latest.
     * @param {string} room
     * @returns {Promise<Pass | undefined>} nothing if a new guest is needed
     */
    take(room: string): Promise<Pass | undefined>;
    /** @param {Pass} pass */
    save(pass: Pass): Promise<void>;
    #private;
}
/**
 * Where guests are kept. `localStorage` is one, and the methods may also be asynchronous.
 */
export type GuestStorage = {
    getItem: (key: string) => string | null | undefined | Promise<string | null | undefined>;
    setItem: (key: string, value: string) => unknown;
};
/**
 * A guest as it is stored. `renewAt` is by the server's clock, and the other times are by the device's.
 */
export type Pass = {
    id: string;
    token: string;
    renewAt: number;
    receivedAt?: number;
    usedAt?: number;
    room?: string;
};
