//! The outbox of finished matches. A room commits a result together with its state, and a [`ResultSender`] delivers it
//! to a webhook at least once. `docs/match-results.md` has the contract.

mod deletion;
mod outbox;
mod page;
mod sender;
#[cfg(test)]
mod tests;
mod webhook;

pub(crate) use deletion::{delete, expire};
pub(crate) use outbox::{Cursor, SLOT, record};
pub(crate) use page::list;
pub(crate) use sender::ResultSender;
pub(crate) use webhook::{BadWebhook, Webhook};
