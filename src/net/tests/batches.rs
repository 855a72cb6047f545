//! Frames that go in the core's batch, and all that can take them out of it.

use super::*;

/// What one connection was sent, as its client should see it: first byte and payload.
type Sent = Vec<(u8, Vec<u8>)>;

#[test]
fn a_frame_for_many_is_stored_once_and_needs_no_buffers() {
    with_rig(|rig| {
        let mut clients: Vec<_> = (0..5).map(|_| rig.open()).collect();
        clients.iter().for_each(|(id, _)| rig.net.send(*id, true, b"to all", Some(1)));
        assert_eq!(rig.net.core.batch.bytes.len(), 8);
        for (id, _) in &clients {
            assert_eq!(rig.net.backlog_bytes(*id), 8);
            assert_eq!(rig.net.conns.stream(*id).unwrap().unsent.queued.capacity(), 0);
        }
        for (_, client) in &mut clients {
            assert_eq!(client.frame(rig), (FIN | BINARY, b"to all".to_vec()));
        }
    });
}

#[test]
fn frames_that_alternate_between_connections_need_no_buffers() {
    with_rig(|rig| {
        let mut clients: Vec<_> = (0..3).map(|_| rig.open()).collect();
        for (payload, share) in [(b"patch", Some(1)), (b"owned", None)] {
            clients.iter().for_each(|(id, _)| rig.net.send(*id, true, payload, share));
        }
        assert!(clients.iter().all(|(id, _)| rig.net.conns.stream(*id).unwrap().unsent.queued.capacity() == 0));
        for (_, client) in &mut clients {
            assert_eq!([client.frame(rig).1, client.frame(rig).1], [b"patch", b"owned"]);
        }
    });
}

#[test]
fn encrypted_copies_of_a_frame_count_against_the_batch() {
    with_rig(|rig| {
        rig.use_tls();
        let (mut clients, payload): (Vec<_>, _) = ((0..8).map(|_| rig.open()).collect(), noise(0, 400_000));
        clients.iter().for_each(|(id, _)| rig.net.send(*id, true, &payload, Some(1)));
        assert_eq!(rig.net.core.batch.entries.len(), 2);
        for (_, client) in &mut clients {
            assert!(client.frame(rig) == (FIN | BINARY, payload.clone()));
        }
    });
}

#[test]
fn a_batch_for_a_peer_that_has_reset_harms_no_other() {
    with_rig(|rig| {
        let ((gone, client), (stays, mut other)) = (rig.open(), rig.open());
        socket2::SockRef::from(&client.socket).set_linger(Some(Duration::ZERO)).unwrap();
        drop(client);
        [gone, stays].into_iter().for_each(|id| rig.net.send(id, true, b"to all", Some(1)));
        assert_eq!(other.frame(rig), (FIN | BINARY, b"to all".to_vec()));
        rig.read_to_close(gone);
        rig.until(|rig| (rig.net.sockets() == 1).then_some(()));
    });
}

#[test]
fn a_large_batched_frame_does_not_count_against_the_write_queue() {
    with_rig(|rig| {
        let (id, _client) = rig.open();
        rig.net.send(id, true, &noise(0, 900 << 10), None);
        (0..40).for_each(|_| rig.net.send(id, true, &noise(1, 100 << 10), None));
        rig.turn();
        assert_eq!(rig.closes(id), 0);
    });
}

/// Sends of all sizes, shared and not, between pings, moves, flushes and reads. Half of the sockets are soon full, and
/// half of the clients take compression. Two seeds in three have TLS.
#[test]
fn every_client_gets_its_own_frames_in_order() {
    for seed in 0..18 {
        with_rig(|rig| {
            if seed % 3 > 0 {
                rig.use_tls();
            }
            let mut random = fastrand::Rng::with_seed(seed);
            let open = |n| Upgrade { deflate: n % 2 == 0, send_buffer_bytes: (n < 2).then_some(4 << 10), ..terms() };
            let mut peers: Vec<_> = (0..4).map(|n| (rig.open_with(open(n)), Sent::new())).collect();
            for step in 0..300 {
                let len = [8, 8, 700, 700, 40_000, 400_000][random.usize(..if step % 25 == 0 { 6 } else { 5 })];
                let (binary, payload) = (random.bool(), format!("{step:.>8}").repeat(len / 8).into_bytes());
                let ((id, client), sent) = &mut peers[random.usize(..4)];
                match random.u8(..12) {
                    0 => {
                        rig.net.ping(*id, b"hm");
                        sent.push((FIN | PING, b"hm".to_vec()));
                    }
                    1 => {
                        rig.net.detach(*id);
                        let detached = rig.until(|rig| rig.take_event(|event| matches!(event, Event::Detached(..))));
                        let Event::Detached(_, transport) = detached else { unreachable!() };
                        *id = rig.net.attach(transport);
                    }
                    2 | 3 => expect(rig, client, sent),
                    4 | 5 => rig.turn(),
                    6 => rig.net.poll(rig.now_ms),
                    _ => {
                        let share = random.bool().then_some(step);
                        for ((id, _), sent) in peers.iter_mut().filter(|_| random.bool()) {
                            rig.net.send(*id, binary, &payload, share);
                            sent.push((FIN | if binary { BINARY } else { TEXT }, payload.clone()));
                        }
                    }
                }
            }
            for ((id, client), sent) in &mut peers {
                rig.net.send(*id, true, b"last", None);
                rig.net.close(*id, Some(1000), "");
                sent.push((FIN | BINARY, b"last".to_vec()));
                expect(rig, client, sent);
                client.expect_close(rig, 1000, "");
            }
        });
    }
}

fn expect(rig: &mut Rig, client: &mut Client, sent: &mut Sent) {
    for frame in sent.drain(..) {
        let (first, payload) = client.frame(rig);
        assert!((first & !DEFLATED, if first & DEFLATED == 0 { payload } else { inflate(&payload) }) == frame);
    }
}
