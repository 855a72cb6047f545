//! Rooms under virtual time. The black-box suite in `tests/rooms` covers the order and shape of frames.

mod game;
mod handovers;
mod journal;
mod limits;
mod rig;
mod saves;
mod simulation;
mod ticks;
mod timers;
mod undo;
