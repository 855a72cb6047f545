//! The author's API.

mod ask;
mod cx;
mod data;
mod dice;
mod effects;
mod game;
mod see;
mod settings;
mod task;

pub use ask::{Ask, Verdict};
pub(super) use cx::Moment;
pub use cx::{Cx, TooLarge};
pub use data::{Data, DataError};
pub use dice::Dice;
pub(super) use effects::{Effect, Effects};
pub use game::{Game, Player};
pub use see::{See, as_map};
pub use settings::Settings;
pub(super) use task::Resume;
pub use task::TaskError;
pub(crate) use task::{Task, TaskResult};
