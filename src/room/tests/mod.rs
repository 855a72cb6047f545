//! Rooms under virtual time. The black-box suite in `tests/rooms` covers the order and shape of frames.

mod action;
mod finding;
mod game;
mod handovers;
mod journal;
mod limits;
mod replays;
mod rig;
mod saves;
mod simulation;
mod swaps;
mod ticks;
mod timers;
mod undo;
