//! The outbox of finished matches. A room commits a result together with its state, and a [`ResultSender`] delivers it
//! to a webhook at least once. `docs/match-results.md` has the contract.

mod outbox;
mod page;
mod sender;
#[cfg(test)]
mod tests;
mod webhook;

pub use outbox::{SLOT, record};
pub use page::list;
pub use sender::ResultSender;
pub use webhook::{BadWebhook, Webhook};
