//! Listening, and what to tell the operator when networking cannot start.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use socket2::{Domain, Socket, Type};

use super::NoIoUring;

/// The kernel lowers this to `net.core.somaxconn`.
const BACKLOG: i32 = 65_535;
const BIND_RETRIES: u32 = 100;
const BIND_RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Why networking cannot start.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    /// The setting `io` insists on io_uring, which does not work here.
    #[error("{0}. To do without io_uring, set `io` to \"auto\" or \"epoll\"")]
    IoUring(NoIoUring),
    /// Another socket has the address.
    #[error("{0} is already in use. Stop the program that listens there (`ss -ltnp` names it), or choose another port")]
    PortTaken(SocketAddr),
    /// The port is a privileged one.
    #[error("not permitted to listen on {0}. Choose a port above 1023, or grant CAP_NET_BIND_SERVICE")]
    PortForbidden(SocketAddr),
    /// Listening failed for another reason.
    #[error("cannot listen on {0} ({1}). Choose an address that this machine has")]
    Listen(SocketAddr, io::Error),
    /// Any other system call failed.
    #[error("cannot set up networking: {0}")]
    Io(#[from] io::Error),
}

/// The cryptography of every TLS connection. Naming it keeps a game's other dependencies from changing the choice.
pub(crate) fn crypto_provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far less C to build than aws-lc")]
    let provider = ring::default_provider();
    // A client makes a key for its first group in advance.
    Arc::new(CryptoProvider { kx_groups: vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1], ..provider })
}

/// The same without P-384. rustls prefers that whenever a client has it, as browsers do, which costs a further round trip
/// and several times the CPU of the whole handshake with X25519.
pub(crate) fn server_crypto_provider() -> Arc<CryptoProvider> {
    let provider = Arc::unwrap_or_clone(crypto_provider());
    Arc::new(CryptoProvider { kx_groups: vec![kx_group::X25519, kx_group::SECP256R1], ..provider })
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
