//! The relay in virtual time. `tests/relay` checks the same protocol over real sockets.

mod chaos;
mod config;
mod delivery;
mod documents;
mod handshake;
mod input;
mod ledger;
mod liveness;
mod matches;
mod names;
mod operator;
mod restarts;
mod rooms;
mod sim;
mod storm;
mod transit;
