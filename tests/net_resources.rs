//! What the network layer does with memory and file descriptors. Both belong to the whole process, so this is a test
//! binary of its own, with one test.
#![cfg(feature = "server")]

use std::alloc::System;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tickshard::internals::ConnId;
use tickshard::internals::net::{
    self, CoreOptions, Counters, Event, IoSetting, Net, NetError, NoIoUring, Upgrade, Waker,
};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const CLIENTS: usize = 200;
const HANDSHAKE: &[u8] =
    b"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n";
const TEXT_FRAME: &[u8] = b"\x81\x82\0\0\0\0hi";

/// Answers each message with a short frame, a deflated one, and a deflated one that is shared.
struct Core {
    net: Net,
    addr: SocketAddr,
    started: Instant,
    payload: Vec<u8>,
}

impl Core {
    fn turn_until(&mut self, done: impl Fn(&Net) -> bool) -> usize {
        let (start, mut turns) = (Instant::now(), 0);
        while !done(&self.net) {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.net.wait(Some(Duration::from_millis(20)));
            self.turn();
            turns += 1;
        }
        turns
    }

    fn turn(&mut self) {
        self.net.poll(self.started.elapsed().as_millis() as u64);
        while let Some(event) = self.net.next_event() {
            if let Event::Readable(id) = event {
                self.read(id);
            }
        }
        self.net.flush();
    }

    fn read(&mut self, id: ConnId) {
        if let Some(request) = self.net.read_request(id) {
            let terms = Upgrade {
                deflate: true,
                max_message_bytes: 100,
                max_skipped_bytes: 100,
                send_buffer_bytes: None,
                headers: Vec::new(),
            };
            assert!(self.net.upgrade(id, &request, terms));
        }
        while self.net.read_message(id, &mut self.payload).is_some() {
            self.net.send(id, false, &self.payload, None);
            self.net.send(id, false, &[b'a'; 1000], None);
            self.net.send(id, false, &[b'b'; 1000], Some(1));
        }
    }

    /// Every client sends a message, and they are all answered in one turn.
    fn exchange(&mut self, clients: &mut [TcpStream]) {
        let start = Instant::now();
        let Counters { bytes_in, frames_out, .. } = *self.net.counters();
        clients.iter_mut().for_each(|client| client.write_all(TEXT_FRAME).unwrap());
        while self.net.counters().bytes_in < bytes_in + (clients.len() * TEXT_FRAME.len()) as u64 {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            self.net.poll(self.started.elapsed().as_millis() as u64);
        }
        self.turn();
        assert_eq!(self.net.counters().frames_out, frames_out + 3 * clients.len() as u64);
    }
}

fn connections_are_small_and_steady_traffic_allocates_nothing(core: &mut Core) {
    let mut clients = Vec::with_capacity(CLIENTS);
    let region = Region::new(ALLOCATOR);
    for _ in 0..CLIENTS {
        let (mut client, sent) = (TcpStream::connect(core.addr).unwrap(), core.net.counters().bytes_out);
        client.set_nodelay(true).unwrap();
        client.write_all(HANDSHAKE).unwrap();
        core.turn_until(|net| net.counters().bytes_out > sent);
        clients.push(client);
    }
    let each_bytes = (region.change().bytes_allocated - region.change().bytes_deallocated) / CLIENTS;
    println!("an idle connection takes {each_bytes} bytes");
    assert!(each_bytes < 1024);

    (0..5).for_each(|_| core.exchange(&mut clients));
    let region = Region::new(ALLOCATOR);
    (0..20).for_each(|_| core.exchange(&mut clients));
    assert_eq!((region.change().allocations, region.change().reallocations), (0, 0));

    drop(clients);
    core.turn_until(|net| net.sockets() == 0);
}

fn out_of_descriptors_it_refuses_newcomers_and_recovers(core: &mut Core) {
    let socket = || rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    let newcomers = [socket(), socket(), socket()];
    lower(Resource::Nofile, 256);
    let hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    for (newcomer, refused) in newcomers.into_iter().zip(1..) {
        rustix::net::connect(&newcomer, &core.addr).unwrap();
        core.turn_until(|net| net.counters().refused == refused);
        let mut newcomer = TcpStream::from(newcomer);
        assert!(matches!(newcomer.read(&mut [0]).map_err(|e| e.kind()), Ok(0) | Err(ErrorKind::ConnectionReset)));
        // Closing it would free a descriptor.
        std::mem::forget(newcomer);
    }
    let start = Instant::now();
    let turns = core.turn_until(|_| start.elapsed() > Duration::from_millis(200));
    assert!(turns < 30, "it spins: {turns} turns");

    drop(hoard);
    let _client = TcpStream::connect(core.addr).unwrap();
    core.turn_until(|net| net.sockets() == 1);
}

fn lower(resource: Resource, limit: u64) {
    setrlimit(resource, Rlimit { current: Some(limit), ..getrlimit(resource) }).unwrap();
}

#[test]
fn resources() {
    let files = getrlimit(Resource::Nofile);
    for io in [IoSetting::IoUring, IoSetting::Epoll] {
        with_core(io, |core| {
            connections_are_small_and_steady_traffic_allocates_nothing(core);
            out_of_descriptors_it_refuses_newcomers_and_recovers(core);
        });
        setrlimit(Resource::Nofile, files).unwrap();
    }

    lower(Resource::Memlock, 64 << 10);
    assert!(matches!(IoSetting::IoUring.choose(), Err(NetError::IoUring(NoIoUring::Memlock))));
    assert_eq!(IoSetting::Auto.choose().unwrap().io, IoSetting::Epoll);
    // As for a core that finds the locked memory used up by the others.
    with_core(IoSetting::Auto, connections_are_small_and_steady_traffic_allocates_nothing);
}

fn with_core(io: IoSetting, test: fn(&mut Core)) {
    println!("on {io:?}");
    let listener = net::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let addr = listener.local_addr().unwrap();
    let run = |net| test(&mut Core { net, addr, started: Instant::now(), payload: Vec::new() });
    net::run_core(CoreOptions { io, cpu: None }, listener, Waker::new().unwrap(), run).unwrap();
}
