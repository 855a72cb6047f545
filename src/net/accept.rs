//! Takes new connections from the listener that all cores share.
//!
//! The driver says when one waits, and a plain `accept` takes it. Unlike a multishot accept, that bounds a turn's work,
//! gives the peer's address, and takes nobody after we stop.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};
use socket2::{SockRef, TcpKeepalive};

use super::Counters;
use super::driver::{Driver, Wait};

const ACCEPTS_PER_TURN: usize = 64;
const RETRY_MS: u64 = 50;
/// A peer that has vanished is noticed after two minutes.
pub(crate) const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(15)).with_retries(4);

pub(crate) struct Acceptor {
    listener: TcpListener,
    /// Given up when descriptors run out, so that a connection can be accepted and closed rather than left waiting.
    spare: Option<OwnedFd>,
    /// When to accept next. `None` while the driver waits for a connection.
    pub due_ms: Option<u64>,
}

impl Acceptor {
    pub(crate) fn new(listener: TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, spare: Some(spare()?), due_ms: Some(0) })
    }

    /// If it is due, takes as many connections as one turn allows.
    pub(crate) fn accept(
        &mut self,
        driver: &mut Driver,
        counters: &mut Counters,
        now_ms: u64,
    ) -> Vec<(TcpStream, SocketAddr)> {
        let mut accepted = Vec::new();
        if self.due_ms.is_none_or(|due_ms| due_ms > now_ms) {
            return accepted;
        }
        for _ in 0..ACCEPTS_PER_TURN {
            match self.accept_one() {
                Ok(Some(connection)) => accepted.push(connection),
                Ok(None) => counters.refused += 1,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.due_ms = None;
                    driver.start(Wait::Acceptable, self.listener.as_raw_fd());
                    break;
                }
                Err(_) => {
                    self.due_ms = Some(now_ms + RETRY_MS);
                    break;
                }
            }
        }
        accepted
    }

    /// `None` is a connection that was refused.
    fn accept_one(&mut self) -> io::Result<Option<(TcpStream, SocketAddr)>> {
        if self.spare.is_none() {
            self.spare = spare().ok();
        }
        match self.listener.accept() {
            Ok((socket, peer)) => Ok(tune(&socket).is_ok().then_some((socket, peer))),
            Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                self.spare = None;
                let refused = self.listener.accept().map(|_| None);
                self.spare = spare().ok();
                refused
            }
            Err(error) => Err(error),
        }
    }
}

fn spare() -> io::Result<OwnedFd> {
    Ok(eventfd(0, EventfdFlags::CLOEXEC)?)
}

fn tune(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    SockRef::from(socket).set_tcp_keepalive(&KEEPALIVE)
}
