//! How other threads reach a core. A mailbox is bounded, and no core ever waits for another's: when it is full, a moving
//! connection is closed with a code that clients retry on, and a message is dropped, because its sender repeats it.

use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};

use super::queries::Query;
use crate::cluster::Order;
use crate::host::{JoinRequest, TaskId};
use crate::net::{Transport, Waker};
use crate::room::TaskResult;
use crate::room::once::Message;

const CAPACITY: usize = 16_384;

pub(crate) enum Mail {
    /// A connection for a slot of this core.
    Connection(Box<(Transport, JoinRequest)>),
    /// A message for a slot of this core.
    Message(Box<Message>),
    TaskDone(Box<(TaskId, TaskResult)>),
    Admin(Box<Query>),
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Cluster(Box<Order>),
    GamesReplaced,
    Shutdown,
}

/// Where a core gets its mail.
#[derive(Clone)]
pub(crate) struct Mailbox {
    sender: SyncSender<Mail>,
    waker: Waker,
}

/// The core's own end of its [`Mailbox`].
pub(crate) struct Inbox {
    pub(super) receiver: Receiver<Mail>,
    pub(super) waker: Waker,
}

pub(crate) fn mailbox() -> std::io::Result<(Mailbox, Inbox)> {
    let (sender, receiver) = mpsc::sync_channel(CAPACITY);
    let waker = Waker::new()?;
    Ok((Mailbox { sender, waker: waker.clone() }, Inbox { receiver, waker }))
}

impl Mailbox {
    /// Gives the mail back if the mailbox is full, or its core has ended.
    pub(crate) fn try_post(&self, mail: Mail) -> Result<(), Mail> {
        self.sender.try_send(mail).map_err(|(TrySendError::Full(mail) | TrySendError::Disconnected(mail))| mail)?;
        self.waker.wake();
        Ok(())
    }

    /// Has the core take a turn.
    pub(crate) fn wake(&self) {
        self.waker.wake();
    }

    /// Waits for space, so it is for threads other than cores.
    pub(crate) fn post(&self, mail: Mail) {
        if self.sender.send(mail).is_ok() {
            self.waker.wake();
        }
    }
}
