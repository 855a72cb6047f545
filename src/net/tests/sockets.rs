use std::net::Shutdown;
use std::os::fd::AsRawFd;

use super::*;
use crate::net::buffers::Unsent;
use crate::net::conn::LINGER_MS;

#[test]
fn answers_http_and_closes() {
    with_rig(|rig| {
        let (id, mut client, request) = rig.request("POST /a?b=c HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
        assert_eq!((&*request.method, &*request.path, &*request.query), ("POST", "/a", "b=c"));
        assert_eq!(request.body, b"hi");
        assert_eq!(rig.net.peer(id), client.socket.local_addr().ok());
        client.socket.shutdown(Shutdown::Write).unwrap();
        rig.turn();
        assert!(rig.net.read_request(id).is_none());
        rig.net.respond(id, Response::text(200, "ok").header("x-good", "1").header("x-bad", "1\r\nset-cookie: a"));
        let head = client.head(rig);
        assert!(head.starts_with("HTTP/1.1 200 OK\r\n") && head.contains("x-good: 1\r\n"), "{head}");
        assert!(!head.contains("cookie"), "{head}");
        assert_eq!(client.rest(rig), b"ok");
        rig.until(|rig| (rig.net.sockets() == 0).then_some(()));
        assert_eq!(rig.closes(id), 1);
    });
}

#[test]
fn the_largest_request_fits() {
    with_rig(|rig| {
        let (path, body) = ("a".repeat(16_000), "b".repeat(65_536));
        let (_, _, request) = rig.request(&format!("POST /{path} HTTP/1.1\r\nContent-Length: 65536\r\n\r\n{body}"));
        assert!(request.body == body.as_bytes());
    });
}

#[test]
fn head_gets_no_body() {
    with_rig(|rig| {
        let (id, mut client, _) = rig.request("HEAD / HTTP/1.1\r\n\r\n");
        rig.net.respond(id, Response::text(200, "four"));
        assert!(client.head(rig).contains("content-length: 4\r\n"));
        assert_eq!(client.rest(rig), b"");
    });
}

#[test]
fn refuses_bad_requests_and_handshakes() {
    with_rig(|rig| {
        for (text, status) in [
            ("nonsense\r\n\r\n".to_owned(), 400),
            (format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(300_000)), 431),
            ("POST / HTTP/1.1\r\nContent-Length: 65537\r\n\r\n".to_owned(), 413),
            ("GET / HTTP/1.1\r\n\r\n".to_owned(), 426),
            (HANDSHAKE.replace("Version: 13", "Version: 8"), 426),
            (HANDSHAKE.replace("GET", "POST"), 400),
            (HANDSHAKE.replace("==", ""), 400),
        ] {
            let (id, mut client) = rig.connect();
            client.send(rig, text.as_bytes());
            rig.until(|rig| {
                if let Some(request) = rig.net.read_request(id) {
                    assert!(!rig.net.upgrade(id, &request, terms()));
                }
                (rig.closes(id) > 0).then_some(())
            });
            assert!(client.head(rig).starts_with(&format!("HTTP/1.1 {status} ")), "{text:.80}");
        }
    });
}

#[test]
fn keeps_frames_sent_with_the_handshake() {
    with_rig(|rig| {
        let (id, mut client) = rig.connect();
        client.send(rig, &[HANDSHAKE.as_bytes(), &frame(FIN | TEXT, b"early")].concat());
        let request = rig.until(|rig| rig.net.read_request(id));
        assert!(request.is_upgrade());
        assert!(rig.net.upgrade(id, &request, Upgrade { headers: vec![("x-limit", "8".into())], ..terms() }));
        assert_eq!(rig.message(id), (Incoming::Text, b"early".to_vec()));
        let head = client.head(rig);
        for line in ["accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n", "x-limit: 8\r\n", "client_no_context_takeover"] {
            assert!(head.contains(line), "{head}");
        }
    });
}

#[test]
fn delivers_what_came_before_a_close_or_the_end() {
    with_rig(|rig| {
        for closes in [true, false] {
            let (id, mut client) = rig.open();
            client.send(rig, &[frame(FIN | PING, b"p"), frame(FIN | TEXT, b"last")].concat());
            if closes {
                client.send(rig, &frame(FIN | CLOSE, &close_payload(4321, "bye")));
            }
            client.socket.shutdown(Shutdown::Write).unwrap();
            assert_eq!(rig.message(id), (Incoming::Ping, b"p".to_vec()));
            assert_eq!(rig.message(id), (Incoming::Text, b"last".to_vec()));
            rig.read_to_close(id);
            assert_eq!(client.frame(rig), (FIN | PONG, b"p".to_vec()));
            if closes {
                client.expect_close(rig, 4321, "");
            }
            rig.until(|rig| (rig.net.sockets() == 0).then_some(()));
        }
    });
}

#[test]
fn invalid_frames_close_with_the_standard_code_or_the_policy() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        client.send(rig, &frame(FIN | TEXT, b"\xff"));
        rig.read_to_close(id);
        client.expect_close(rig, 1007, "invalid_utf8");

        let (id, mut client) = rig.open();
        rig.net.set_close_policy(id, ClosePolicy { invalid_frame: Some((1000, "gone")), ..ClosePolicy::default() });
        client.send(rig, &frame(FIN | TEXT, &[b'a'; 2 * MAX_MESSAGE_BYTES + 1]));
        rig.read_to_close(id);
        client.expect_close(rig, 1000, "gone");
        assert_eq!(rig.net.counters().closes, BTreeMap::from([(1000, 1), (1007, 1)]));
    });
}

#[test]
fn close_cuts_its_reason_and_lingers() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        rig.net.send(id, false, b"first", None);
        rig.net.close(id, Some(4000), &"é".repeat(100));
        rig.net.send(id, false, b"late", None);
        rig.net.abort(id);
        rig.advance(LINGER_MS - 1000);
        client.send(rig, &frame(FIN | TEXT, b"unheard"));
        assert_eq!(client.frame(rig), (FIN | TEXT, b"first".to_vec()));
        client.expect_close(rig, 4000, &"é".repeat(61));
        assert_eq!(rig.net.sockets(), 1);
        rig.advance(1000);
        assert_eq!((rig.net.sockets(), rig.closes(id)), (0, 1));
    });
}

#[test]
fn a_stale_id_does_not_reach_the_next_connection() {
    with_rig(|rig| {
        let (old, mut client) = rig.open();
        rig.net.abort(old);
        assert_eq!(client.rest(rig), b"");
        let (new, mut client) = rig.open();
        assert_eq!(new.index, old.index);
        rig.net.send(old, false, b"old", None);
        rig.net.close(old, None, "");
        rig.net.send(new, false, b"new", None);
        assert_eq!(client.frame(rig), (FIN | TEXT, b"new".to_vec()));
        assert_eq!((rig.net.peer(old), rig.closes(old)), (None, 1));
    });
}

#[test]
fn deflates_only_where_it_pays() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        let (plain_id, mut plain) = rig.open_with(Upgrade { deflate: false, ..terms() });
        let [one, two] = ["one ", "two "].map(|word| word.repeat(500).into_bytes());
        for (text, share) in [(&one, Some(1)), (&two, None), (&two, Some(2)), (&one, Some(1)), (&one, None)] {
            rig.net.send(id, false, text, share);
        }
        rig.net.send(plain_id, false, &one, Some(1));
        rig.net.flush();
        rig.net.send(id, false, &two, Some(1));
        for text in [&one, &two, &two, &one, &one, &two] {
            let (first, payload) = client.frame(rig);
            assert_eq!((first, &inflate(&payload)), (FIN | DEFLATED | TEXT, text));
        }
        assert_eq!(plain.frame(rig), (FIN | TEXT, one.clone()));
        let dense: Vec<u8> = noise(1, 2000).iter().map(|byte| byte & 0x7f).collect();
        for (opcode, payload) in [(TEXT, &one[..100]), (TEXT, &dense), (BINARY, &one)] {
            rig.net.send(id, opcode == BINARY, payload, None);
            assert_eq!(client.frame(rig), (FIN | opcode, payload.to_vec()));
        }
    });
}

#[test]
fn one_huge_frame_passes_and_drains() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        let (view, before) = (noise(2, 8 << 20), rig.net.counters().bytes_out);
        rig.net.send(id, true, &view, None);
        rig.net.ping(id, b"after");
        rig.net.watch_drain(id);
        rig.turn();
        assert!(rig.net.has_unsent() && rig.take_event(|event| matches!(event, Event::Drained(_))).is_none());
        assert!(client.frame(rig) == (FIN | BINARY, view));
        assert_eq!(client.frame(rig), (FIN | PING, b"after".to_vec()));
        rig.until(|rig| rig.take_event(|event| matches!(event, Event::Drained(_))));
        assert_eq!((rig.net.backlog_bytes(id), rig.net.counters().bytes_out - before), (0, (8 << 20) + 10 + 7));
    });
}

#[test]
fn a_full_write_queue_closes_after_whole_frames() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        let mut sent = 0;
        while rig.closes(id) == 0 {
            assert!(rig.net.backlog_bytes(id) <= Unsent::MAX_BYTES + 100_010);
            rig.net.send(id, true, &[sent; 100_000], None);
            rig.turn();
            sent += 1;
        }
        for n in 0..sent - 1 {
            assert!(client.frame(rig) == (FIN | BINARY, vec![n; 100_000]));
        }
        client.expect_close(rig, 1013, "slow_reader");
    });
}

#[test]
fn a_policy_can_allow_a_longer_write_queue() {
    with_rig(|rig| {
        let (id, _client) = rig.open_stalled();
        rig.net.set_close_policy(id, ClosePolicy { max_unsent_bytes: 2 * Unsent::MAX_BYTES, ..ClosePolicy::default() });
        for closes in [0, 1] {
            (0..60).for_each(|_| rig.net.send(id, true, &[0; 100_000], None));
            rig.turn();
            assert_eq!(rig.closes(id), closes);
        }
    });
}

#[test]
fn unread_pongs_are_bounded() {
    with_rig(|rig| {
        let (id, mut client) = rig.open_stalled();
        client.send(rig, &frame(FIN | PING, &[0; 125]).repeat(600));
        rig.until(|rig| {
            while rig.net.read_message(id, &mut Vec::new()).is_some() {}
            (rig.closes(id) > 0).then_some(())
        });
        assert_eq!(rig.net.counters().closes, BTreeMap::from([(1013, 1)]));
    });
}

#[test]
fn a_stalled_write_closes_and_a_reader_who_resumes_sees_why() {
    with_rig(|rig| {
        let (id, mut client) = rig.open_stalled();
        rig.net.set_close_policy(
            id,
            ClosePolicy { stall_ms: 3000, slow_reader: (4002, "slow"), ..ClosePolicy::default() },
        );
        rig.advance(2500);
        assert_eq!(rig.closes(id), 0);
        rig.until(|rig| {
            rig.advance(500);
            (rig.closes(id) > 0).then_some(())
        });
        assert!(client.frame(rig) == (FIN | BINARY, noise(0, 1 << 20)));
        client.expect_close(rig, 4002, "slow");
    });
}

#[test]
fn a_stalled_reader_that_stops_sending_is_dropped_without_spinning() {
    with_rig(|rig| {
        let (id, client) = rig.open_stalled();
        client.socket.shutdown(Shutdown::Write).unwrap();
        rig.read_to_close(id);
        rig.until(|rig| (!rig.net.driver.has_work() && !rig.net.behind).then_some(()));
        rig.until(|rig| {
            rig.advance(1000);
            (rig.net.sockets() == 0).then_some(())
        });
        assert!(!rig.net.has_unsent());
    });
}

#[test]
fn a_peer_that_resets_is_closed() {
    with_rig(|rig| {
        let (id, client) = rig.open_stalled();
        drop(client);
        rig.read_to_close(id);
        rig.until(|rig| (rig.net.sockets() == 0).then_some(()));
    });
}

#[test]
fn a_paused_flood_is_bounded_and_loses_nothing() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        rig.net.pause(id);
        let flood: Vec<u8> = (0..800).flat_map(|n| frame(FIN | BINARY, &noise(n, 16 << 10))).collect();
        let mut rest = &flood[..];
        for _ in 0..200 {
            rest = &rest[client.offer(rest)..];
            rig.turn();
        }
        assert!(!rest.is_empty(), "the sender is held back");
        let unread = rig.net.conns.stream(id).unwrap().unread.bytes().len();
        let burst_kib = if matches!(&rig.net.driver, Driver::Ring(ring) if !ring.caps_receives) { 4096 } else { 68 };
        assert!(unread <= (128 + burst_kib) << 10, "{unread} bytes are unread");
        assert_eq!(rig.net.read_message(id, &mut Vec::new()), None);
        rig.events.clear();
        rig.net.resume(id);
        assert!(matches!(rig.net.next_event(), Some(Event::Readable(readable)) if readable == id));
        for n in 0..800 {
            let mut payload = Vec::new();
            rig.until(|rig| {
                rest = &rest[client.offer(rest)..];
                rig.net.read_message(id, &mut payload)
            });
            assert!(payload == noise(n, 16 << 10));
        }
    });
}

#[test]
fn a_turn_gives_one_connection_only_its_share() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        let (flood, before) = (frame(FIN | TEXT, b"").repeat(200), rig.net.counters().bytes_in);
        client.send(rig, &flood);
        rig.until(|rig| (rig.net.counters().bytes_in == before + flood.len() as u64).then_some(()));
        for share in [64, 64, 64, 8] {
            assert!(rig.take_event(|event| matches!(event, Event::Readable(_))).is_some());
            assert_eq!(std::iter::from_fn(|| rig.net.read_message(id, &mut Vec::new())).count(), share);
            rig.events.clear();
            rig.turn();
        }
        assert!(rig.events.is_empty());
    });
}

#[test]
fn more_input_at_once_than_the_ring_has_buffers() {
    with_rig(|rig| {
        let mut clients: Vec<_> = (0..300).map(|_| rig.open()).collect();
        let payload = noise(3, 60_000);
        let message = frame(FIN | BINARY, &payload);
        let offered: Vec<_> = clients.iter_mut().map(|(_, client)| client.offer(&message)).collect();
        for ((id, client), offered) in clients.iter_mut().zip(offered) {
            client.send(rig, &message[offered..]);
            assert!(rig.message(*id).1 == payload);
        }
        clients.iter().for_each(|(id, _)| rig.net.send(*id, false, b"all", None));
        rig.net.flush();
        assert!(!rig.net.has_unsent());
        for (id, client) in &mut clients {
            assert_eq!(client.frame(rig), (FIN | TEXT, b"all".to_vec()));
            let unsent = &rig.net.conns.stream(*id).unwrap().unsent;
            assert_eq!((unsent.wire.capacity(), unsent.queued.capacity()), (0, 0));
        }
    });
}

#[test]
fn hand_off_carries_half_a_message_and_waits_for_no_reader() {
    with_rig(|rig| {
        let (old, mut client) = rig.open_stalled();
        client.send(rig, &[frame(TEXT, b"half "), frame(FIN | PONG, b"")].concat());
        assert_eq!(rig.message(old).0, Incoming::Pong);
        rig.net.detach(old);
        rig.net.send(old, false, b"carried", None);
        client.offer(&frame(FIN, b"and half"));
        let detached = rig.until(|rig| rig.take_event(|event| matches!(event, Event::Detached(..))));
        let Event::Detached(_, transport) = detached else { unreachable!() };
        let new = rig.net.attach(transport);
        assert_eq!(rig.message(new), (Incoming::Text, b"half and half".to_vec()));
        assert!(client.frame(rig) == (FIN | BINARY, noise(0, 1 << 20)));
        assert_eq!(client.frame(rig), (FIN | TEXT, b"carried".to_vec()));
        assert_eq!(rig.closes(old), 0);

        rig.net.detach(new);
        // On epoll a flush completes the detach. On io_uring it only begins to cancel the receive.
        if matches!(rig.net.driver, Driver::Ring(_)) {
            rig.net.flush();
        }
        rig.net.close(new, Some(1001), "");
        client.expect_close(rig, 1001, "");
        assert!(rig.closes(new) == 1 && rig.take_event(|event| matches!(event, Event::Detached(..))).is_none());
    });
}

#[test]
fn a_taken_port_says_what_to_do() {
    let first = loopback();
    let error = bind(first.local_addr().unwrap()).unwrap_err();
    assert!(error.to_string().contains("choose another port"), "{error}");
}

#[test]
fn stopping_frees_the_port_and_keeps_connections() {
    with_rig(|rig| {
        let (id, mut client) = rig.open();
        rig.net.stop_accepting();
        rig.net.send(id, false, b"still here", None);
        assert_eq!(client.frame(rig), (FIN | TEXT, b"still here".to_vec()));
        rig.turn();
        bind(rig.addr).unwrap();
    });
}

#[test]
fn completions_that_overflow_their_queue_still_come() {
    const SENDS: usize = 5000;
    let (socket, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut ring = driver::Ring::new(Waker::new().unwrap()).unwrap();
    (0..SENDS).for_each(|_| ring.send(0, socket.as_raw_fd(), vec![0], 0));
    while ring.has_queued() {
        ring.submit();
    }
    let mut reaped = ring.reap(|_| {});
    assert!(reaped < SENDS);
    while ring.has_work() {
        ring.run();
        reaped += ring.reap(|_| {});
    }
    assert_eq!(reaped, SENDS);
}

#[test]
fn the_port_of_a_server_that_has_just_ended_can_be_taken() {
    on_each_driver(|io| {
        let listener = loopback();
        let addr = listener.local_addr().unwrap();
        with_net(io, listener, Waker::new().unwrap(), |mut net| {
            net.poll(0);
            net.flush();
        });
        bind(addr).unwrap();
    });
}

/// epoll reports these with one event, and nothing after it.
#[test]
fn all_that_arrived_before_a_turn_is_read_with_the_end_behind_it() {
    with_rig(|rig| {
        for len in [1, 20_000] {
            let (id, mut client) = rig.open();
            let message = frame(FIN | BINARY, &noise(5, len));
            assert_eq!(client.offer(&message), message.len());
            client.socket.shutdown(Shutdown::Write).unwrap();
            assert!(rig.message(id).1 == noise(5, len));
            rig.read_to_close(id);
        }
    });
}
