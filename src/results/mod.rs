//! The outbox of finished matches. A room commits a result together with its state, and a [`Courier`] delivers it
//! to a webhook at least once. `docs/match-results.md` has the contract.

mod courier;
mod outbox;
mod page;
#[cfg(test)]
mod tests;
mod webhook;

pub use courier::Courier;
pub use outbox::{BadCursor, Cursor, SLOT, record};
pub use page::{Entry, MAX_PAGE_RESULTS, Page, list};
pub use webhook::{BadWebhook, Webhook};
