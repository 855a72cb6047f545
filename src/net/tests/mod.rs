//! Tests on loopback, on both drivers. A [`Rig`] turns a core by hand in virtual time; `threads` runs real cores.

mod batches;
mod parsers;
mod sockets;
mod threads;

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use async_tungstenite::tungstenite::protocol::frame::FrameHeader;
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, Stream};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 65_536;

const FIN: u8 = 0x80;
const DEFLATED: u8 = 0x40;
const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
const PING: u8 = 9;
const PONG: u8 = 10;

const HANDSHAKE: &str = "GET /play?room=1 HTTP/1.1\r\nHost: localhost\r\nConnection: keep-alive, Upgrade\r\n\
    Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\
    Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n\r\n";

fn terms() -> Upgrade {
    Upgrade {
        deflate: true,
        max_message_bytes: MAX_MESSAGE_BYTES,
        max_skipped_bytes: 2 * MAX_MESSAGE_BYTES,
        send_buffer_bytes: None,
        headers: Vec::new(),
    }
}

/// A client's frame, with any first byte.
fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let mask = [0x37, 0xfa, 0x21, 0x3d];
    let mut bytes = Vec::new();
    FrameHeader { mask: Some(mask), ..FrameHeader::default() }.format(payload.len() as u64, &mut bytes).unwrap();
    bytes[0] = first;
    bytes.extend(payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    bytes
}

fn close_payload(code: u16, reason: &str) -> Vec<u8> {
    [&code.to_be_bytes(), reason.as_bytes()].concat()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(2 * bytes.len() + 64);
    Compress::new(Compression::fast(), false).compress_vec(bytes, &mut out, FlushCompress::Sync).unwrap();
    out.strip_suffix(&[0, 0, 0xff, 0xff]).unwrap().to_vec()
}

fn inflate(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(1 << 20);
    let whole = [bytes, &[0, 0, 0xff, 0xff]].concat();
    Decompress::new(false).decompress_vec(&whole, &mut out, FlushDecompress::Sync).unwrap();
    out
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn loopback() -> TcpListener {
    bind(([127, 0, 0, 1], 0).into()).unwrap()
}

fn certificate() -> (Arc<ServerConfig>, Arc<ClientConfig>) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let mut roots = RootCertStore::empty();
    roots.add(made.cert.der().clone()).unwrap();
    let provider = crate::net::crypto_provider();
    let server = ServerConfig::builder_with_provider(crate::net::server_crypto_provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let server = server.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
    let client = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    (Arc::new(server), Arc::new(client.with_root_certificates(roots).with_no_client_auth()))
}

struct Rig {
    net: Net,
    addr: SocketAddr,
    now_ms: u64,
    events: Vec<Event>,
    /// Set once new clients speak TLS.
    tls: Option<Arc<ClientConfig>>,
}

/// Runs `test` on each driver. A failed test's output says which it was.
fn on_each_driver(test: impl Fn(IoSetting) + Sync) {
    for io in [IoSetting::IoUring, IoSetting::Epoll] {
        println!("on {io:?}");
        // The kernel interrupts a thread's sleep when it frees a ring that the thread once had.
        std::thread::scope(|scope| drop(scope.spawn(|| test(io))));
    }
}

fn with_net(io: IoSetting, listener: TcpListener, waker: Waker, test: impl FnOnce(Net)) {
    let checked = |net: Net| {
        assert_eq!(matches!(net.driver, Driver::Epoll(_)), io == IoSetting::Epoll);
        test(net);
    };
    run_core(CoreOptions { io, cpu: None }, listener, waker, checked).unwrap();
}

/// Runs `test` on each driver.
fn with_rig(test: impl Fn(&mut Rig) + Sync) {
    on_each_driver(|io| {
        let listener = loopback();
        let addr = listener.local_addr().unwrap();
        with_net(io, listener, Waker::new().unwrap(), |net| {
            test(&mut Rig { net, addr, now_ms: 1_000_000, events: Vec::new(), tls: None });
        });
    });
}

impl Rig {
    fn use_tls(&mut self) {
        let (server, client) = certificate();
        self.net.use_tls(server);
        self.tls = Some(client);
    }

    fn turn(&mut self) {
        self.net.flush();
        self.net.poll(self.now_ms);
        self.events.extend(std::iter::from_fn(|| self.net.next_event()));
    }

    fn advance(&mut self, ms: u64) {
        self.now_ms += ms;
        self.turn();
        self.turn();
    }

    /// Turns until `check` gives something.
    #[track_caller]
    fn until<T>(&mut self, mut check: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = check(self) {
                return found;
            }
            assert!(start.elapsed() < PATIENCE, "it never happened");
            std::thread::sleep(Duration::from_micros(50));
            self.turn();
        }
    }

    fn take_event(&mut self, wanted: impl Fn(&Event) -> bool) -> Option<Event> {
        self.events.iter().position(wanted).map(|at| self.events.remove(at))
    }

    fn closes(&self, id: ConnId) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Closed(closed) if *closed == id)).count()
    }

    fn connect(&mut self) -> (ConnId, Client) {
        let socket = TcpStream::connect(self.addr).unwrap();
        socket.set_nonblocking(true).unwrap();
        socket.set_nodelay(true).unwrap();
        let accepted = self.until(|rig| rig.take_event(|event| matches!(event, Event::Accepted(_))));
        let Event::Accepted(id) = accepted else { unreachable!() };
        let tls =
            self.tls.clone().map(|config| ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap());
        (id, Client { socket, tls, received: Vec::new(), ended: false })
    }

    fn request(&mut self, text: &str) -> (ConnId, Client, Request) {
        let (id, mut client) = self.connect();
        client.send(self, text.as_bytes());
        (id, client, self.until(|rig| rig.net.read_request(id)))
    }

    fn open(&mut self) -> (ConnId, Client) {
        self.open_with(terms())
    }

    fn open_with(&mut self, terms: Upgrade) -> (ConnId, Client) {
        let (id, mut client, request) = self.request(HANDSHAKE);
        assert!(self.net.upgrade(id, &request, terms));
        assert!(client.head(self).starts_with("HTTP/1.1 101 "));
        (id, client)
    }

    /// A connection whose client reads nothing, with 1 MiB of `noise(0, ..)` waiting for it.
    fn open_stalled(&mut self) -> (ConnId, Client) {
        let (id, client) = self.open_with(Upgrade { send_buffer_bytes: Some(16 << 10), ..terms() });
        self.net.send(id, true, &noise(0, 1 << 20), None);
        self.turn();
        assert!(self.net.backlog_bytes(id) > 0);
        (id, client)
    }

    fn message(&mut self, id: ConnId) -> (Incoming, Vec<u8>) {
        let mut payload = Vec::new();
        (self.until(|rig| rig.net.read_message(id, &mut payload)), payload)
    }

    /// Reads until the connection closes, which must be before any further message.
    fn read_to_close(&mut self, id: ConnId) {
        self.until(|rig| {
            assert_eq!(rig.net.read_message(id, &mut Vec::new()), None);
            (rig.closes(id) > 0).then_some(())
        });
    }
}

/// Never blocks: it turns the rig while it waits.
struct Client {
    socket: TcpStream,
    tls: Option<ClientConnection>,
    received: Vec<u8>,
    ended: bool,
}

impl Client {
    /// Writes what the socket takes now.
    fn offer(&mut self, bytes: &[u8]) -> usize {
        let written = match &mut self.tls {
            Some(tls) => Stream::new(tls, &mut self.socket).write(bytes),
            None => self.socket.write(bytes),
        };
        written.unwrap_or_else(|error| {
            assert_eq!(error.kind(), ErrorKind::WouldBlock);
            0
        })
    }

    fn send(&mut self, rig: &mut Rig, mut bytes: &[u8]) {
        rig.until(|_| {
            bytes = &bytes[self.offer(bytes)..];
            bytes.is_empty().then_some(())
        });
    }

    fn take<T>(&mut self, rig: &mut Rig, parse: impl Fn(&Self) -> Option<(T, usize)>) -> T {
        let (found, len) = rig.until(|_| {
            let read = match &mut self.tls {
                Some(tls) => Stream::new(tls, &mut self.socket).read_to_end(&mut self.received),
                None => self.socket.read_to_end(&mut self.received),
            };
            match read {
                Ok(_) => self.ended = true,
                Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
            }
            parse(self).or_else(|| if self.ended { panic!("the server hung up") } else { None })
        });
        self.received.drain(..len);
        found
    }

    fn head(&mut self, rig: &mut Rig) -> String {
        self.take(rig, |client| {
            let len = client.received.windows(4).position(|bytes| bytes == b"\r\n\r\n")? + 4;
            Some((String::from_utf8(client.received[..len].to_vec()).unwrap(), len))
        })
    }

    /// The next frame's first byte and payload.
    fn frame(&mut self, rig: &mut Rig) -> (u8, Vec<u8>) {
        self.take(rig, |client| {
            let mut cursor = std::io::Cursor::new(&client.received);
            let (header, len) = FrameHeader::parse(&mut cursor).unwrap()?;
            assert!(header.mask.is_none());
            let (start, end) = (cursor.position() as usize, (cursor.position() + len) as usize);
            Some(((client.received[0], client.received.get(start..end)?.to_vec()), end))
        })
    }

    /// Everything until the server hangs up.
    fn rest(&mut self, rig: &mut Rig) -> Vec<u8> {
        self.take(rig, |client| client.ended.then(|| (client.received.clone(), client.received.len())))
    }

    #[track_caller]
    fn expect_close(&mut self, rig: &mut Rig, code: u16, reason: &str) {
        assert_eq!(self.frame(rig), (FIN | CLOSE, close_payload(code, reason)));
        assert_eq!(self.rest(rig), b"");
    }
}
