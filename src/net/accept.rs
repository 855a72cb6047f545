//! Takes newcomers from the listener that all cores share.
//!
//! The ring says when one waits, and a plain `accept` takes it. Unlike a multishot accept, that bounds a turn's work,
//! gives the peer's address, and takes nobody after we stop.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::event::{EventfdFlags, eventfd};
use socket2::{SockRef, TcpKeepalive};

use super::Counters;
use super::ring::{Ring, Wait};

const ACCEPTS_PER_TURN: usize = 64;
const RETRY_MS: u64 = 50;
/// A peer that has vanished is noticed after two minutes.
pub const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(15)).with_retries(4);

pub struct Acceptor {
    listener: TcpListener,
    /// Given up when descriptors run out, to take a newcomer and refuse it rather than leave it hanging.
    spare: Option<OwnedFd>,
    /// When to accept next. `None` while the ring waits for a newcomer.
    pub due_ms: Option<u64>,
}

impl Acceptor {
    pub fn new(listener: TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, spare: Some(spare()?), due_ms: Some(0) })
    }

    /// If it is due, takes a turn's worth of newcomers.
    pub fn accept(&mut self, ring: &mut Ring, counters: &mut Counters, now_ms: u64) -> Vec<(TcpStream, SocketAddr)> {
        let mut newcomers = Vec::new();
        if self.due_ms.is_none_or(|due_ms| due_ms > now_ms) {
            return newcomers;
        }
        for _ in 0..ACCEPTS_PER_TURN {
            match self.accept_one() {
                Ok(Some(newcomer)) => newcomers.push(newcomer),
                Ok(None) => counters.refused += 1,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.due_ms = None;
                    ring.start(Wait::Newcomer, &self.listener);
                    break;
                }
                Err(_) => {
                    self.due_ms = Some(now_ms + RETRY_MS);
                    break;
                }
            }
        }
        newcomers
    }

    /// `None` is a newcomer that was refused.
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
