/** @import { Seat } from './room-client.js' */
/**
 * The seats after a `presence` frame, which has either all of them or their changes.
 * @param {readonly Seat[]} seats
 * @param {{ players?: Seat[], set?: Seat[], gone?: string[] }} frame
 */
export function changeSeats(seats: readonly Seat[], { players, set, gone }: {
    players?: Seat[];
    set?: Seat[];
    gone?: string[];
}): Seat[];
import type { Seat } from './room-client.js';
