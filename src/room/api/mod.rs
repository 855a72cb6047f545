//! The author's API.

mod action;
mod ask;
mod cx;
mod data;
mod dice;
mod effects;
mod features;
mod finding;
mod game;
mod others;
mod players;
mod profile;
mod queue;
mod see;
mod settings;
mod task;

pub use ask::{Ask, Verdict};
pub use cx::{Cx, TooLarge};
pub(crate) use cx::{HasGame, Outlook};
pub(super) use cx::{Moment, Surroundings, Unsaved};
pub use data::{Data, DataError};
pub use dice::Dice;
pub(super) use effects::{Effect, Effects};
pub use features::Features;
pub(crate) use features::{Declared, with_detail};
pub use game::{Game, Player};
pub use others::Target;
pub(crate) use players::FIRST_RATING;
pub(crate) use profile::Edit;
pub use profile::{Award, Profile};
pub use queue::{Queue, Ticket};
pub use see::{See, as_map};
pub use settings::{Audience, Settings};
pub use task::TaskError;
pub(crate) use task::{Resume, Task, TaskResult};
