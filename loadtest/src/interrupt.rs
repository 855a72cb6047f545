//! Ctrl-C and the like end a test early, and it still reports.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The number of the signal that came, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn listen() -> io::Result<()> {
    [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .try_for_each(|signal| signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize).map(drop))
}

pub fn is_interrupted() -> bool {
    SIGNAL.load(Ordering::Relaxed) != 0
}

/// What a shell reports for a program that the signal ended.
pub fn exit_status() -> u8 {
    128 + SIGNAL.load(Ordering::Relaxed) as u8
}
