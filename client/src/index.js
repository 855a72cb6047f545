export { BufferedInterpolator } from './buffered-interpolator.js';
export { CommandRejected } from './commands.js';
export { guest } from './guest.js';
export { Interpolator } from './interpolator.js';
export { applyPatch } from './patch.js';
export { Predictor } from './predictor.js';
export { produce } from './produce.js';
export { RelayClient } from './relay-client.js';
export { RelayError } from './relay-error.js';
export { RoomClient } from './room-client.js';

/** @typedef {import('./link.js').CloseCause} CloseCause */
/** @typedef {import('./guest-store.js').GuestStorage} GuestStorage */
/** @typedef {import('./lobby.js').Lobby} Lobby */
/** @typedef {import('./relay-client.js').LobbySeat} LobbySeat */
/** @typedef {import('./room-client.js').Seat} Seat */
/** @typedef {import('./link.js').Status} Status */
/** @typedef {import('./room-client.js').TokenSource} TokenSource */
