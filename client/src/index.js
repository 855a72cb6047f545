export { BufferedInterpolator } from './buffered-interpolator.js';
export { CommandRejected } from './commands.js';
export { findMatch } from './find-match.js';
export { guest } from './guest.js';
export { Refusal } from './http.js';
export { Inputs } from './inputs.js';
export { Interpolator } from './interpolator.js';
export { applyPatch } from './patch.js';
export { Predictor } from './predictor.js';
export { produce } from './produce.js';
export { RelayClient } from './relay-client.js';
export { RelayError } from './relay-error.js';
export { Replay } from './replay.js';
export { RoomClient } from './room-client.js';
export { ServerClient } from './server-client.js';
export { SlowLink } from './slow-link.js';

/** @typedef {import('./link.js').CloseCause} CloseCause */
/** @typedef {import('./guest-store.js').GuestStorage} GuestStorage */
/** @typedef {import('./server-client.js').Leaderboard} Leaderboard */
/** @typedef {import('./server-client.js').Listing} Listing */
/** @typedef {import('./find-match.js').Match} Match */
/** @typedef {import('./server-client.js').Party} Party */
/** @typedef {import('./server-client.js').Profile} Profile */
/**
 * @template [State=any]
 * @template [Command=any]
 * @template [Message=any]
 * @typedef {import('./room-client.js').Room<State, Command, Message>} Room
 */
/** @typedef {import('./lobby.js').Lobby} Lobby */
/** @typedef {import('./relay-client.js').LobbySeat} LobbySeat */
/** @typedef {import('./room-client.js').Seat} Seat */
/** @typedef {import('./link.js').Status} Status */
/** @typedef {import('./room-client.js').TokenSource} TokenSource */
