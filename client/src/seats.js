/** @import { Seat } from './room-client.js' */

/**
 * The seats after a `presence` frame, which has either all of them or their changes.
 * @param {readonly Seat[]} seats
 * @param {{ players?: Seat[], set?: Seat[], gone?: string[] }} frame
 */
export function changeSeats(seats, { players, set = [], gone = [] }) {
  if (players) return players;
  const byId = new Map(seats.map((seat) => [seat.id, seat]));
  for (const id of gone) byId.delete(id);
  for (const seat of set) byId.set(seat.id, seat);
  return [...byId.values()];
}
