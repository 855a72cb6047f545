//! Messages to a core. A mailbox is bounded, and no core ever waits for another's: when it is full, a moving
//! connection is closed with a code that clients retry on, and a letter is dropped, because its sender repeats it.

use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};

use super::queries::Query;
use super::relay;
use super::rooms::{Joining, Letter, RoomRef};
use crate::cluster::Order;
use crate::net::{Doorbell, Transport};
use crate::room::TaskResult;
use crate::room::names::Address;

const CAPACITY: usize = 16_384;

pub enum Mail {
    /// A connection for a room of this core.
    Player(Box<(Transport, Joining)>),
    Letter(Box<(Address, Letter)>),
    TaskDone(Box<(RoomRef, u64, TaskResult)>),
    Relay(Box<relay::Letter>),
    Admin(Box<Query>),
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    Cluster(Box<Order>),
    Shutdown,
}

/// Where a core gets its mail.
#[derive(Clone)]
pub struct Mailbox {
    sender: SyncSender<Mail>,
    doorbell: Doorbell,
}

/// The core's own end of its [`Mailbox`].
pub struct Inbox {
    pub(super) receiver: Receiver<Mail>,
    pub(super) doorbell: Doorbell,
}

pub fn mailbox() -> std::io::Result<(Mailbox, Inbox)> {
    let (sender, receiver) = mpsc::sync_channel(CAPACITY);
    let doorbell = Doorbell::new()?;
    Ok((Mailbox { sender, doorbell: doorbell.clone() }, Inbox { receiver, doorbell }))
}

impl Mailbox {
    /// Gives the mail back if the mailbox is full, or its core has ended.
    pub fn try_post(&self, mail: Mail) -> Result<(), Mail> {
        self.sender.try_send(mail).map_err(|(TrySendError::Full(mail) | TrySendError::Disconnected(mail))| mail)?;
        self.doorbell.ring();
        Ok(())
    }

    /// Has the core take a turn.
    pub fn wake(&self) {
        self.doorbell.ring();
    }

    /// Waits for space, so it is for threads other than cores.
    pub fn post(&self, mail: Mail) {
        if self.sender.send(mail).is_ok() {
            self.doorbell.ring();
        }
    }
}
