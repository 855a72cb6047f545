//! Real cores that sleep with no time limit, so a lost wake-up fails the test.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use async_tungstenite::tungstenite::{self, Message, WebSocket};
use rustix::thread::{CpuSet, sched_getaffinity};
use rustls::StreamOwned;

use super::*;

/// Two cores that echo every message. One that starts with `>` also sends its connection to the other core.
struct Echo {
    addr: SocketAddr,
    stop: Arc<AtomicBool>,
    cores: Vec<(Waker, JoinHandle<()>)>,
}

struct Core {
    net: Net,
    mailbox: Receiver<Transport>,
    other: (Sender<Transport>, Waker),
    payload: Vec<u8>,
}

impl Echo {
    /// Runs `test` on each driver, and with a different one on each core.
    fn run(tls: Option<Arc<ServerConfig>>, test: impl Fn(&Self) + Sync) {
        on_each_driver(|io| test(&Self::start([io, io], tls.clone())));
        println!("on both");
        test(&Self::start([IoSetting::IoUring, IoSetting::Epoll], tls));
    }

    fn start(drivers: [IoSetting; 2], tls: Option<Arc<ServerConfig>>) -> Self {
        let (listener, stop) = (loopback(), Arc::new(AtomicBool::new(false)));
        let wakers = [(); 2].map(|()| Waker::new().unwrap());
        let [(to_first, first), (to_second, second)] = [(); 2].map(|()| mpsc::channel());
        let cores = [(0, first, to_second), (1, second, to_first)].map(|(index, mailbox, sender)| {
            let (listener, waker) = (listener.try_clone().unwrap(), wakers[index].clone());
            let (other, stop, tls) = ((sender, wakers[1 - index].clone()), stop.clone(), tls.clone());
            let thread = thread::spawn(move || {
                with_net(drivers[index], listener, waker, |mut net| {
                    tls.into_iter().for_each(|tls| net.use_tls(tls));
                    let (mut core, start) = (Core { net, mailbox, other, payload: Vec::new() }, Instant::now());
                    while !stop.load(Ordering::SeqCst) {
                        core.turn(start.elapsed().as_millis() as u64);
                        core.net.wait(None);
                    }
                })
            });
            (wakers[index].clone(), thread)
        });
        Self { addr: listener.local_addr().unwrap(), stop, cores: cores.into() }
    }

    fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(self.addr).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
    }
}

impl Drop for Echo {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        for (waker, core) in self.cores.drain(..) {
            waker.wake();
            assert!(core.join().is_ok() || thread::panicking());
        }
    }
}

impl Core {
    fn turn(&mut self, now_ms: u64) {
        self.net.poll(now_ms);
        while let Ok(transport) = self.mailbox.try_recv() {
            self.net.attach(transport);
        }
        while let Some(event) = self.net.next_event() {
            match event {
                Event::Readable(id) => self.read(id),
                Event::Detached(_, transport) => {
                    let _ = self.other.0.send(transport);
                    self.other.1.wake();
                }
                _ => {}
            }
        }
        self.net.flush();
    }

    fn read(&mut self, id: ConnId) {
        if let Some(request) = self.net.read_request(id) {
            self.net.upgrade(id, &request, terms());
        }
        while let Some(incoming) = self.net.read_message(id, &mut self.payload) {
            if matches!(incoming, Incoming::Text | Incoming::Binary) {
                self.net.send(id, incoming == Incoming::Binary, &self.payload, None);
                if self.payload.starts_with(b">") {
                    self.net.detach(id);
                }
            }
        }
    }
}

fn handshake<S: Read + Write>(stream: S) -> WebSocket<S> {
    tungstenite::client("ws://localhost/", stream).map_err(|error| error.to_string()).unwrap().0
}

/// Pipelines 2,000 messages in bursts, whole, fragmented and cut anywhere, with a hand-off after every few.
fn converse(mut socket: WebSocket<impl Read + Write>) {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let (mut messages, mut bytes) = (Vec::new(), Vec::new());
        for _ in 0..50 {
            let len = if rng.u8(..20) == 0 { rng.usize(1..40_000) } else { rng.usize(1..200) };
            let mut message = noise(rng.u64(..), len);
            message[0] = if rng.u8(..5) == 0 { b'>' } else { b'.' };
            match message.split_at(rng.usize(..len)) {
                (start, end) if rng.bool() => bytes.extend([frame(BINARY, start), frame(FIN, end)].concat()),
                _ => bytes.extend(frame(FIN | BINARY, &message)),
            }
            messages.push(message);
        }
        for piece in bytes.chunks(rng.usize(100..10_000)) {
            socket.get_mut().write_all(piece).unwrap();
        }
        socket.get_mut().flush().unwrap();
        for message in messages {
            assert!(socket.read().unwrap() == Message::binary(message));
        }
    }
    socket.close(None).unwrap();
    assert_eq!(socket.read().unwrap(), Message::Close(None));
    assert!(matches!(socket.read(), Err(tungstenite::Error::ConnectionClosed)));
}

#[test]
fn hand_offs_in_mid_stream_lose_no_byte() {
    Echo::run(None, |echo| {
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| converse(handshake(echo.connect())));
            }
        });
    });
}

#[test]
fn no_wake_up_is_lost() {
    Echo::run(None, |echo| {
        let mut socket = handshake(echo.connect());
        for n in 0..2000 {
            let message = Message::text(format!("{}{n}", if n % 7 == 0 { ">" } else { "" }));
            socket.send(message.clone()).unwrap();
            assert_eq!(socket.read().unwrap(), message);
            if n % 100 == 0 {
                thread::sleep(Duration::from_millis(5));
            }
        }
    });
}

#[test]
fn a_flood_starves_nobody() {
    Echo::run(None, |echo| {
        let done = AtomicBool::new(false);
        let mut flooder = handshake(echo.connect()).into_inner();
        let flood = frame(FIN | PONG, b"").repeat(10_000);
        thread::scope(|scope| {
            scope.spawn(|| {
                let start = Instant::now();
                while !done.load(Ordering::SeqCst) && start.elapsed() < PATIENCE {
                    flooder.write_all(&flood).unwrap();
                }
                assert!(done.load(Ordering::SeqCst), "the other client was starved");
            });
            // It visits both cores, so it shares one with the flood.
            let mut socket = handshake(echo.connect());
            for _ in 0..100 {
                socket.send(Message::text(">")).unwrap();
                assert_eq!(socket.read().unwrap(), Message::text(">"));
            }
            done.store(true, Ordering::SeqCst);
        });
    });
}

#[test]
fn an_idle_core_sleeps_for_as_long_as_it_may() {
    on_each_driver(|io| {
        let waker = Waker::new().unwrap();
        with_net(io, loopback(), waker.clone(), |net| sleeps_until_woken(net, &waker));
    });
}

fn sleeps_until_woken(mut net: Net, waker: &Waker) {
    net.poll(0);
    net.flush();
    // A wake-up that comes while the core is awake ends the next wait, and only that one.
    for polled in [false, true] {
        waker.wake();
        if polled {
            net.poll(0);
        }
        let start = Instant::now();
        net.wait(Some(PATIENCE));
        assert!(start.elapsed() < PATIENCE);
    }
    let start = Instant::now();
    net.wait(Some(Duration::from_millis(50)));
    assert!(start.elapsed() >= Duration::from_millis(50));
}

#[test]
fn a_core_is_pinned_to_its_cpu() {
    let allowed = sched_getaffinity(None).unwrap();
    let cpu = (0..CpuSet::MAX_CPU).rfind(|&cpu| allowed.is_set(cpu));
    on_each_driver(|io| {
        let affinity = |_| sched_getaffinity(None).unwrap();
        let core =
            thread::spawn(move || run_core(CoreOptions { io, cpu }, loopback(), Waker::new().unwrap(), affinity));
        let pinned = core.join().unwrap().unwrap();
        assert!(pinned.count() == 1 && pinned.is_set(cpu.unwrap()));
    });
}

fn secure(socket: TcpStream, config: &Arc<ClientConfig>) -> StreamOwned<ClientConnection, TcpStream> {
    StreamOwned::new(ClientConnection::new(config.clone(), "localhost".try_into().unwrap()).unwrap(), socket)
}

#[test]
fn tls_survives_hand_offs() {
    let (server, client) = certificate();
    Echo::run(Some(server), |echo| {
        converse(handshake(secure(echo.connect(), &client)));
    });
}

#[test]
fn many_hellos_at_once_are_answered_a_few_in_each_turn() {
    let (server, config) = certificate();
    with_rig(|rig| {
        rig.net.use_tls(server.clone());
        let mut clients: Vec<_> = (0..100).map(|_| secure(rig.connect().1.socket, &config)).collect();
        clients.iter_mut().for_each(|client| _ = client.conn.write_tls(&mut client.sock).unwrap());
        let answered = |rig: &Rig| rig.net.conns.iter().filter(|conn| !conn.stream.awaits_hello()).count();
        let mut before = 0;
        rig.until(|rig| {
            assert!(answered(rig) - before <= turn::HELLOS_PER_TURN);
            before = answered(rig);
            (before == clients.len()).then_some(())
        });
    });
}

#[test]
fn hellos_that_come_bit_by_bit_keep_nobody_out() {
    with_rig(|rig| {
        rig.net.use_tls(certificate().0);
        let mut slow: Vec<_> = (0..10 * turn::HELLOS_PER_TURN).map(|_| rig.connect().1.socket).collect();
        let start_of_a_long_record = [22, 3, 1, 0x3f, 0];
        slow.iter_mut().for_each(|socket| socket.write_all(&start_of_a_long_record).unwrap());
        for _ in 0..20 {
            slow.iter_mut().for_each(|socket| socket.write_all(&[0]).unwrap());
            rig.turn();
            assert!(rig.net.core.hellos.is_empty());
        }
    });
}

#[test]
fn tls_refuses_plain_text() {
    Echo::run(Some(certificate().0), |echo| {
        let (mut socket, mut answer) = (echo.connect(), Vec::new());
        socket.write_all(HANDSHAKE.as_bytes()).unwrap();
        socket.read_to_end(&mut answer).unwrap();
        const ALERT: u8 = 21;
        assert_eq!(answer[0], ALERT);
    });
}

#[test]
fn a_new_certificate_serves_only_new_connections() {
    with_rig(|rig| {
        let body = noise(4, 6 << 20);
        // Both are accepted before either begins its handshake, and each trusts one certificate.
        let visitors = [certificate(), certificate()].map(|(server, config)| {
            rig.net.use_tls(server);
            (rig.connect(), config)
        });
        for ((id, client), config) in visitors {
            client.socket.set_nonblocking(false).unwrap();
            let visit = thread::spawn(move || {
                let (mut stream, mut answer) = (secure(client.socket, &config), Vec::new());
                stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
                // This fails if the end is not marked by close_notify.
                stream.read_to_end(&mut answer).map(|_| answer).unwrap()
            });
            rig.until(|rig| rig.net.read_request(id));
            rig.net.respond(id, Response::new(200, "application/octet-stream", body.clone()));
            rig.until(|_| visit.is_finished().then_some(()));
            assert!(visit.join().unwrap().ends_with(&body));
        }
    });
}
