//! Threads for the work that hooks defer. They are not pinned, and may block.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::{io, thread};

const THREADS: usize = 32;
const MAX_WAITING: usize = 4_096;

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Workers(SyncSender<Job>);

impl Workers {
    pub(crate) fn start() -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel::<Job>(MAX_WAITING);
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..THREADS {
            let receiver = receiver.clone();
            let next = move || receiver.lock().ok()?.recv().ok();
            thread::Builder::new().name("worker".into()).spawn(|| std::iter::from_fn(next).for_each(|job| job()))?;
        }
        Ok(Self(sender))
    }

    /// Returns false if too many jobs are waiting.
    pub(crate) fn try_run(&self, job: impl FnOnce() + Send + 'static) -> bool {
        self.0.try_send(Box::new(job)).is_ok()
    }
}
