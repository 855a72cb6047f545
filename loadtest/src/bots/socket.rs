//! A bot's WebSocket. Sending never waits, so a server that stops reading cannot slow the schedule.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use async_tungstenite::WebSocketStream;
use async_tungstenite::tokio::{TokioAdapter, client_async_with_config};
use async_tungstenite::tungstenite::http::Uri;
use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use async_tungstenite::tungstenite::{Error, Message};
use futures_util::{SinkExt, StreamExt};
use rustix::io::Errno;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::Sleep;

use crate::target::Address;

/// tungstenite zeroes this much for every read, and its default is 128 KB.
const READ_BUFFER_BYTES: usize = 4_096;
const MAX_UNSENT_MESSAGES: usize = 4_096;
/// One address has about 28,000 ports, and finding a free one gets slow from half of them on.
const SEATS_PER_LOOPBACK_ADDRESS: usize = 10_000;

pub const LACKS_PORTS: &str = "the generator ran out of ports: widen net.ipv4.ip_local_port_range, or lower the churn";
pub const LACKS_FILES: &str = "the generator ran out of file descriptors: raise the hard limit (ulimit -Hn)";

/// A TCP stream, with or without TLS.
trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Socket {
    stream: WebSocketStream<TokioAdapter<Box<dyn Stream>>>,
    unsent: VecDeque<Message>,
    unflushed: bool,
}

impl Socket {
    pub async fn connect(to: &Address, path: &str, seat: usize, slow_reader: bool) -> Result<Self, String> {
        let tcp = dial(to.socket, seat, slow_reader).await.map_err(|error| match Errno::from_io_error(&error) {
            Some(Errno::ADDRNOTAVAIL | Errno::ADDRINUSE) => LACKS_PORTS.into(),
            Some(Errno::MFILE | Errno::NFILE) => LACKS_FILES.into(),
            _ => error.to_string(),
        })?;
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let stream = secure(to, tcp).await.map_err(|error| format!("TLS: {error}"))?;
        match client_async_with_config(to.url("ws", path), stream, Some(config)).await {
            Ok((stream, _)) => Ok(Self { stream, unsent: VecDeque::new(), unflushed: false }),
            Err(Error::Http(response)) => Err(match response.status().as_u16() {
                401 => "HTTP 401: the server has another token secret".into(),
                404 => "HTTP 404: the server has no such game or queue, or does not speak this protocol".into(),
                _ => format!("HTTP {}", response.status()),
            }),
            Err(error) => Err(error.to_string()),
        }
    }

    pub fn send(&mut self, message: impl Into<Message>) {
        self.unsent.push_back(message.into());
        self.unflushed = true;
    }

    /// Sends what it can, and waits for a message, or gives `None` at the alarm.
    pub async fn next(&mut self, mut alarm: Pin<&mut Sleep>, reading: bool) -> Result<Option<Message>, String> {
        poll_fn(|cx| {
            if self.unflushed {
                match self.poll_send(cx).map_err(|error| error.to_string())? {
                    Poll::Ready(()) => self.unflushed = false,
                    Poll::Pending if self.unsent.len() > MAX_UNSENT_MESSAGES => Err("the server stopped reading")?,
                    Poll::Pending => {}
                }
            }
            if alarm.as_mut().poll(cx).is_ready() {
                return Poll::Ready(Ok(None));
            }
            if !reading {
                return Poll::Pending;
            }
            let message = ready!(self.stream.poll_next_unpin(cx)).ok_or("the connection ended")?;
            Poll::Ready(message.map(Some).map_err(|error| error.to_string()))
        })
        .await
    }

    fn poll_send(&mut self, cx: &mut Context) -> Poll<Result<(), Error>> {
        loop {
            ready!(self.stream.poll_ready_unpin(cx))?;
            match self.unsent.pop_front() {
                Some(message) => self.stream.start_send_unpin(message)?,
                None => return self.stream.poll_flush_unpin(cx),
            }
        }
    }

    /// Says goodbye, if that takes no waiting.
    pub async fn close(mut self) {
        poll_fn(|cx| Poll::Ready(_ = self.stream.poll_close_unpin(cx))).await;
    }
}

async fn dial(to: SocketAddr, seat: usize, slow_reader: bool) -> io::Result<TcpStream> {
    let socket = if to.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    let spare = (seat / SEATS_PER_LOOPBACK_ADDRESS) as u8;
    if spare > 0 && matches!(to.ip(), IpAddr::V4(ip) if ip.is_loopback()) {
        socket.bind((Ipv4Addr::new(127, 0, 1, spare), 0).into())?;
    }
    if slow_reader {
        // Otherwise our own kernel would take megabytes off the server's hands.
        socket.set_recv_buffer_size(READ_BUFFER_BYTES as u32)?;
    }
    let stream = socket.connect(to).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Adds TLS, if the address has it.
async fn secure(to: &Address, tcp: TcpStream) -> anyhow::Result<Box<dyn Stream>> {
    let Some(tls) = &to.tls else { return Ok(Box::new(tcp)) };
    let uri: Uri = to.url("ws", "").parse()?;
    let name = ServerName::try_from(uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned())?;
    Ok(Box::new(tls.sockets.connect(name, tcp).await?))
}

/// The size of an unmasked message on the wire.
pub fn wire_bytes(payload_bytes: usize) -> u64 {
    let header_bytes = match payload_bytes {
        ..126 => 2,
        126..65_536 => 4,
        _ => 10,
    };
    (header_bytes + payload_bytes) as u64
}
