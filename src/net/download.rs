//! A connection that has left its core, to be sent one answer of any length from a tokio runtime.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::time::Duration;

use hyper::http::response::Parts;
use rustls::Connection;
use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::conn::LINGER_MS;
use super::http::{LAST_HEADERS, write_header};
use super::transport::{Protocol, Stream};
use super::{Response, Transport};

/// How long the peer may take none of our bytes.
const STALL: Duration = Duration::from_secs(30);
/// What the kernel may hold besides the bytes in flight. Left alone, it would take megabytes for each slow reader.
const MAX_UNSENT_BYTES: u32 = 64 << 10;

pub(crate) struct Download {
    socket: TcpStream,
    tls: Option<Box<Connection>>,
    head_only: bool,
    stall: Duration,
    /// What goes to the socket next, encrypted if need be.
    wire: Vec<u8>,
}

impl Download {
    /// Takes a connection whose request has been read, and not answered.
    pub(crate) fn new(transport: Transport) -> io::Result<Self> {
        let Stream { socket, tls, protocol, unsent, .. } = *transport.0;
        socket.set_nonblocking(true)?;
        SockRef::from(&socket).set_tcp_notsent_lowat(MAX_UNSENT_BYTES)?;
        Ok(Self {
            socket: TcpStream::from_std(socket)?,
            tls,
            head_only: matches!(protocol, Protocol::AwaitingAnswer { head_only: true }),
            stall: STALL,
            // The end of the TLS handshake may still be on its way.
            wire: unsent.wire[unsent.wire.len() - unsent.wire_left..].to_vec(),
        })
    }

    /// Sends a whole answer, and closes.
    pub(crate) async fn respond(mut self, response: Response) -> io::Result<()> {
        let mut bytes = Vec::new();
        response.write(&mut bytes, self.head_only);
        self.queue(&bytes)?;
        self.finish().await
    }

    /// Queues an answer's head, which leaves with the first bytes of its body.
    pub(crate) fn begin(&mut self, head: &Parts) -> io::Result<()> {
        let mut bytes = format!("HTTP/1.1 {}\r\n", head.status).into_bytes();
        for (name, value) in &head.headers {
            write_header(&mut bytes, name.as_str(), value.to_str().unwrap_or_default());
        }
        bytes.extend_from_slice(LAST_HEADERS);
        self.queue(&bytes)
    }

    /// Returns once the kernel has taken the bytes.
    pub(crate) async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.queue(bytes)?;
        self.flush().await
    }

    /// Closes, and reads on for a while: closing with unread bytes would reset the socket, and cut the answer short.
    pub(crate) async fn finish(mut self) -> io::Result<()> {
        self.tls.iter_mut().for_each(|tls| tls.send_close_notify());
        self.flush().await?;
        SockRef::from(&self.socket).shutdown(Shutdown::Write)?;
        let discard = || (&*SockRef::from(&self.socket)).read(&mut [0; 4096]);
        timeout(Duration::from_millis(LINGER_MS), async {
            while self.socket.async_io(Interest::READABLE, discard).await? > 0 {}
            Ok(())
        })
        .await?
    }

    fn queue(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.writer().write_all(bytes),
            None => self.wire.write_all(bytes),
        }
    }

    async fn flush(&mut self) -> io::Result<()> {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            tls.write_tls(&mut self.wire)?;
        }
        let mut rest = &self.wire[..];
        while !rest.is_empty() {
            let write = || SockRef::from(&self.socket).send_with_flags(rest, libc::MSG_NOSIGNAL);
            rest = &rest[timeout(self.stall, self.socket.async_io(Interest::WRITABLE, write)).await??..];
        }
        self.wire.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_reader_that_takes_nothing_is_cut_off() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let _reader = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (socket, peer) = listener.accept().unwrap();
        let mut download = Download::new(Transport(Box::new(Stream::new(socket, peer, None)))).unwrap();
        download.stall = Duration::from_millis(20);
        assert_eq!(download.send(&vec![0; 64 << 20]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
