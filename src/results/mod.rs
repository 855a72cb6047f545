//! The outbox of finished matches. A room commits a result together with its state, and a [`ResultSender`] delivers it
//! to a webhook at least once. `docs/match-results.md` has the contract.

mod deletion;
mod outbox;
mod page;
mod sender;
#[cfg(test)]
mod tests;
mod webhook;

pub use deletion::{delete, expire};
pub use outbox::{Cursor, SLOT, record};
pub use page::list;
pub use sender::ResultSender;
pub use webhook::{BadWebhook, Webhook};
