//! The author's API.

mod action;
mod ask;
mod cx;
mod data;
mod dice;
mod effects;
mod features;
mod game;
mod see;
mod settings;
mod task;

pub use ask::{Ask, Verdict};
pub(crate) use cx::Outlook;
pub use cx::{Cx, TooLarge};
pub(super) use cx::{Moment, Surroundings, Unsaved};
pub use data::{Data, DataError};
pub use dice::Dice;
pub(super) use effects::{Effect, Effects};
pub(crate) use features::Declared;
pub use features::Features;
pub use game::{Game, Player};
pub use see::{See, as_map};
pub use settings::{Audience, Settings};
pub use task::TaskError;
pub(crate) use task::{Resume, Task, TaskResult};
