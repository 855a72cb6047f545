//! Choosing between io_uring and epoll, and starting a core on the one chosen.

use std::net::TcpListener;
use std::time::Duration;
use std::{fmt, io, panic};

use glommio::{LocalExecutor, LocalExecutorBuilder, Placement};
use rustix::process::{Resource, getrlimit};
use rustix::thread::{CpuSet, sched_setaffinity};
use serde::Deserialize;

use super::driver::{Driver, Epoll, Ring};
use super::{Net, NetError, Waker};

/// glommio refuses to start with less.
const MIN_MEMLOCK_BYTES: u64 = 512 * 1024;
/// glommio goes to sleep for good if this timer fires just before it runs a task, as it can on a busy machine. A core
/// is its executor's only task, so nothing needs to preempt it.
const NEVER_PREEMPT: Duration = Duration::from_secs(365 * 24 * 3600);

/// How sockets are driven: the setting `io`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum IoSetting {
    /// io_uring if it works here, and otherwise epoll
    #[default]
    Auto,
    /// The faster one, for Linux 6.1 or later; Docker forbids it
    IoUring,
    /// Works on any Linux
    Epoll,
}

/// What [`IoSetting::choose`] found. It displays as a line for the log.
#[derive(Debug)]
pub struct IoChoice {
    /// What to give [`run_core`]. If it is still `Auto`, io_uring works, and only a core with no ring takes epoll.
    pub io: IoSetting,
    refusal: Option<NoIoUring>,
}

/// Why io_uring cannot be used, and what would allow it.
#[derive(Debug, thiserror::Error)]
pub enum NoIoUring {
    /// A seccomp filter or a sysctl forbids it, or the kernel was built without it.
    #[error(
        "io_uring is not permitted here ({0}). A container's seccomp profile must allow io_uring_setup, \
         io_uring_enter and io_uring_register, and a host needs `sysctl kernel.io_uring_disabled=0`"
    )]
    Forbidden(io::Error),
    /// The kernel refuses one of the ring's features.
    #[error("this kernel's io_uring lacks a feature that the server uses ({0}). Those came with Linux 6.1")]
    Unsupported(io::Error),
    /// `RLIMIT_MEMLOCK` is too low.
    #[error(
        "io_uring needs more locked memory than the limit allows. Raise it with `ulimit -l 65536`, `LimitMEMLOCK=64M` \
         in a systemd unit, or `--ulimit memlock=67108864` in Docker"
    )]
    Memlock,
    /// Anything else.
    #[error("io_uring cannot be set up ({0})")]
    Other(io::Error),
}

impl From<io::Error> for NoIoUring {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            // Seccomp profiles answer with either EPERM or ENOSYS.
            Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => Self::Forbidden(error),
            Some(libc::EINVAL) => Self::Unsupported(error),
            Some(libc::ENOMEM) => Self::Memlock,
            _ => Self::Other(error),
        }
    }
}

impl IoSetting {
    /// Tries io_uring, unless this is `Epoll`. It fails only if this is `IoUring`, and that does not work.
    pub fn choose(self) -> Result<IoChoice, NetError> {
        if self == Self::Epoll {
            return Ok(IoChoice { io: self, refusal: None });
        }
        let waker = Waker::new()?;
        // Our own ring comes first, since its errors say more than glommio's.
        let tried = Ring::new(waker).map_err(Into::into).and_then(|_| make_executor(None));
        Ok(match tried {
            Ok(_) => IoChoice { io: self, refusal: None },
            Err(why) if self == Self::Auto => IoChoice { io: Self::Epoll, refusal: Some(why) },
            Err(why) => return Err(NetError::IoUring(why)),
        })
    }
}

impl fmt::Display for IoChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.refusal, self.io) {
            (Some(why), _) => write!(f, "sockets use epoll, because {why}"),
            (None, IoSetting::Epoll) => f.write_str("sockets use epoll, as the setting `io` asks"),
            (None, _) => f.write_str("sockets use io_uring"),
        }
    }
}

/// How one core runs.
#[derive(Clone, Copy, Debug)]
pub struct CoreOptions {
    /// Its driver.
    pub io: IoSetting,
    /// The CPU to pin its thread to, if any.
    pub cpu: Option<usize>,
}

/// Pins this thread, and runs `core` on it with a new [`Net`]. `listener` is a clone of the one that all cores share.
pub fn run_core<T>(
    CoreOptions { io, cpu }: CoreOptions,
    listener: TcpListener,
    waker: Waker,
    core: impl FnOnce(Net) -> T,
) -> Result<T, NetError> {
    if io != IoSetting::Epoll {
        match make_executor(cpu).and_then(|executor| Ok((executor, Ring::new(waker.clone())?))) {
            Ok((executor, ring)) => {
                let net = Net::new(listener, Driver::Ring(ring))?;
                return Ok(executor.run(async { core(net) }));
            }
            // Locked memory can be enough for some cores' rings and not for all. Cores need not have the same driver.
            Err(why) if io == IoSetting::Auto => tracing::warn!(cpu, "one core's sockets use epoll, because {why}"),
            Err(why) => return Err(NetError::IoUring(why)),
        }
    }
    if let Some(Err(error)) = cpu.map(pin) {
        tracing::warn!(cpu, %error, "a core cannot be pinned to its CPU, and runs on any");
    }
    Ok(core(Net::new(listener, Driver::Epoll(Epoll::new(waker)?))?))
}

/// Making it pins this thread. It has rings of its own, so there is none without io_uring.
fn make_executor(cpu: Option<usize>) -> Result<LocalExecutor, NoIoUring> {
    if getrlimit(Resource::Memlock).current.is_some_and(|limit| limit < MIN_MEMLOCK_BYTES) {
        return Err(NoIoUring::Memlock);
    }
    // glommio panics if it cannot read the machine's layout from /sys, which a sandbox may hide.
    glommio::CpuSet::online().map_err(|error| io::Error::other(format!("glommio cannot read /sys: {error}")))?;
    let placement = cpu.map_or(Placement::Unbound, Placement::Fixed);
    let make = || LocalExecutorBuilder::new(placement).io_memory(0).preempt_timer(NEVER_PREEMPT).make();
    let made = panic::catch_unwind(make).map_err(|_| io::Error::other("glommio panicked"))?;
    Ok(made.map_err(io::Error::from)?)
}

fn pin(cpu: usize) -> io::Result<()> {
    let mut cpus = CpuSet::new();
    cpus.set(cpu);
    Ok(sched_setaffinity(None, &cpus)?)
}
