//! What can go wrong before the first connection, and what to tell the operator about it.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use rustls::crypto::CryptoProvider;
use socket2::{Domain, Socket, Type};

use super::ring::Ring;

/// glommio refuses to start with less.
const MIN_MEMLOCK_BYTES: u64 = 512 * 1024;
/// The kernel lowers this to `net.core.somaxconn`.
const BACKLOG: i32 = 65_535;
const BIND_RETRIES: u32 = 100;
const BIND_RETRY_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error(
        "io_uring is not permitted here ({0}). In Docker or Podman, use a seccomp profile that allows io_uring_setup, \
         io_uring_enter and io_uring_register, or `--security-opt seccomp=unconfined`. On a host, run \
         `sysctl kernel.io_uring_disabled=0`"
    )]
    Forbidden(io::Error),
    #[error("this kernel's io_uring is too old ({0}). Upgrade to Linux 6.1 or later")]
    OldKernel(io::Error),
    #[error(
        "io_uring needs more locked memory than the limit allows. Raise it with `ulimit -l 65536`, `LimitMEMLOCK=64M` \
         in a systemd unit, or `--ulimit memlock=67108864` in Docker"
    )]
    Memlock,
    #[error("{0} is already in use. Stop the program that listens there (`ss -ltnp` names it), or choose another port")]
    PortTaken(SocketAddr),
    #[error("not permitted to listen on {0}. Choose a port above 1023, or grant CAP_NET_BIND_SERVICE")]
    PortForbidden(SocketAddr),
    #[error("cannot listen on {0} ({1}). Choose an address that this machine has")]
    Listen(SocketAddr, io::Error),
    #[error("cannot set up networking: {0}")]
    Io(#[from] io::Error),
}

impl NetError {
    pub(super) fn from_ring(error: io::Error) -> Self {
        match error.raw_os_error() {
            // Seccomp profiles answer with either EPERM or ENOSYS.
            Some(libc::EPERM | libc::EACCES | libc::ENOSYS) => Self::Forbidden(error),
            Some(libc::EINVAL) => Self::OldKernel(error),
            Some(libc::ENOMEM) => Self::Memlock,
            _ => Self::Io(error),
        }
    }
}

/// Checks that io_uring will work for us and for glommio, which would panic.
pub fn probe() -> Result<(), NetError> {
    if getrlimit(Resource::Memlock).current.is_some_and(|limit| limit < MIN_MEMLOCK_BYTES) {
        return Err(NetError::Memlock);
    }
    Ring::new().map(drop).map_err(NetError::from_ring)
}

/// The cryptography of every TLS connection. Naming it keeps a game's other dependencies from changing the choice.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far less C to build than aws-lc")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Listens on `addr`, without `SO_REUSEPORT`: a second instance fails instead of taking half of the players.
pub fn bind(addr: SocketAddr) -> Result<TcpListener, NetError> {
    let mut listener = listen(addr);
    // The kernel frees a dead server's ring in the background, and the ring can hold its port for a moment.
    for _ in 0..BIND_RETRIES {
        if !listener.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse) {
            break;
        }
        std::thread::sleep(BIND_RETRY_INTERVAL);
        listener = listen(addr);
    }
    listener.map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => NetError::PortTaken(addr),
        io::ErrorKind::PermissionDenied => NetError::PortForbidden(addr),
        _ => NetError::Listen(addr, error),
    })
}

fn listen(addr: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(addr), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&addr.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}
