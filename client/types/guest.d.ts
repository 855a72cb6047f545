/**
 * A token source that plays as a guest. In a browser the guest lasts across visits, and each open tab has its own.
 * Elsewhere each call of `guest()` is a new one, unless it is given a storage.
 * @param {GuestOptions | string | URL} [options] or only the endpoint
 * @returns {import('./room-client.js').TokenSource}
 */
export function guest(options?: GuestOptions | string | URL): import("./room-client.js").TokenSource;
export type GuestOptions = {
    /**
     * by default `api/accounts/guest`, beside the `rooms/` of the room's address
     */
    endpoint?: string | URL | undefined;
    /**
     * by default a page's `localStorage`, and elsewhere none
     */
    storage?: GuestStorage | undefined;
};
import type { GuestStorage } from './guest-store.js';
