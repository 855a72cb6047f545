use std::any::Any;

use super::Cx;
use crate::room::guard::guard;

/// Why work from [`Cx::defer`] gave no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TaskError {
    /// The work panicked, with this message.
    #[error("the task panicked: {0}")]
    Panicked(String),
    /// The server's queue of tasks was full, so the work never started.
    #[error("the server has too many tasks waiting")]
    Busy,
}

/// What a [`Task`] gave, with its type erased.
pub(crate) type TaskResult = Result<Box<dyn Any + Send>, TaskError>;

/// The half of deferred work that leaves the room's thread.
pub struct Task(pub(crate) Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>);

impl Task {
    pub fn run(self) -> TaskResult {
        guard(self.0).map_err(TaskError::Panicked)
    }
}

/// The half that stays: a hook that takes the game and the result.
pub(crate) type Resume = Box<dyn FnOnce(&mut dyn Any, &mut Cx, TaskResult)>;
