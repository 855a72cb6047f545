use super::*;

const NOW_MS: u64 = 1_800_000_000_000;

fn door(limits: &str) -> Door {
    let proxies = ["10.0.0.0/8", "127.0.0.2"].map(|text| Network::try_from(text.to_owned()).unwrap());
    Door::new(toml::from_str(limits).unwrap(), proxies.into(), 1 << 20, 2)
}

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

fn request(headers: &str) -> Request {
    Request::parse(format!("GET / HTTP/1.1\r\n{headers}\r\n").as_bytes()).unwrap().unwrap().0
}

#[test]
fn only_proxies_are_believed() {
    let door = door(r#"exempt_addresses = ["192.0.2.99"]"#);
    for (peer, forwarded, client) in [
        ("192.0.2.1", "198.51.100.1", Some("192.0.2.1")),
        ("127.0.0.1", "198.51.100.1", None),
        ("192.0.2.99", "198.51.100.1", None),
        ("10.0.0.1", "192.0.2.99", None),
        ("127.0.0.2", "198.51.100.1", Some("198.51.100.1")),
        ("10.0.0.1", "192.0.2.99, 198.51.100.1 , 10.0.0.2", Some("198.51.100.1")),
        ("10.0.0.1", "192.0.2.99\r\nX-Forwarded-For: 198.51.100.1:443", Some("198.51.100.1")),
        ("10.0.0.1", "[2001:db8::1]:80", Some("2001:db8::1")),
        ("10.0.0.1", "::ffff:198.51.100.1", Some("198.51.100.1")),
        ("10.0.0.1", "127.0.0.1", Some("127.0.0.1")),
        ("10.0.0.1", "192.0.2.99, unknown", Some("10.0.0.1")),
    ] {
        let found = door.identify(&request(&format!("X-Forwarded-For: {forwarded}\r\n")), ip(peer), NOW_MS);
        assert_eq!(found, Ok(client.map(ip)), "{peer} for {forwarded}");
    }
}

#[test]
fn ipv6_counts_by_prefix() {
    let door = door("connections_per_address = 1");
    let first = door.connect(Some(ip("2001:db8:0:100::1")), NOW_MS).unwrap();
    let neighbour = Some(ip("2001:db8:0:ffff::2"));
    assert_eq!(door.connect(neighbour, NOW_MS).err(), Some(Refusal::OwnConnections));
    // Two addresses share a tally once in 131,072 times.
    assert!(["2001:db8:1::1", "2001:db8:2::1"].iter().any(|far| door.connect(Some(ip(far)), NOW_MS).is_ok()));
    drop(first);
    assert!(door.connect(neighbour, NOW_MS).is_ok());
}

#[test]
fn handshakes_of_one_address() {
    let door = door("handshakes_per_address = 2\nrequests_per_address_per_minute = 3");
    let accept = |peer| door.accept(ip(peer), NOW_MS, || false);
    let held = [accept("192.0.2.1").unwrap(), accept("192.0.2.1").unwrap()];
    assert_eq!(accept("192.0.2.1").err(), Some(Refusal::OwnHandshakes));
    drop(held);
    assert_eq!([(); 2].map(|()| accept("192.0.2.1").err()), [None, Some(Refusal::OwnRequests)]);
    for unlimited in ["127.0.0.1", "::1", "10.0.0.1"] {
        assert!([(); 9].map(|()| accept(unlimited)).iter().all(Result::is_ok));
    }
}

#[test]
fn allowance_comes_back_evenly() {
    let (door, client) = (door("guests_per_address_per_hour = 60"), Some(ip("192.0.2.1")));
    let granted = |now_ms| (0..100).filter(|_| door.make_guest(client, now_ms).is_ok()).count();
    assert_eq!([0, 59_999, 60_000, 180_000, 86_400_000].map(|ms| granted(NOW_MS + ms)), [60, 0, 1, 2, 60]);
    assert!(door.refusals().any(|refused| refused == ("guests_per_address_per_hour", 377)));
}

#[test]
fn last_tenth_is_for_the_seated() {
    let door = door("connections = 20\nrooms_in_memory = 10");
    let mut held: Vec<_> = (0..18).map(|_| door.connect(None, NOW_MS).unwrap()).collect();
    assert_eq!(door.admit_newcomer(None, 0, NOW_MS), Ok(()));
    held.extend([(); 2].map(|()| door.connect(None, NOW_MS).unwrap()));
    assert_eq!(door.admit_newcomer(None, 0, NOW_MS), Err(Refusal::Connections));
    assert_eq!(door.connect(None, NOW_MS).err(), Some(Refusal::Connections));

    held = (0..10).map(|_| door.hold_room(None)).collect();
    assert_eq!([door.admit_newcomer(None, 0, NOW_MS), door.wake_room(None, NOW_MS)], [Err(Refusal::Rooms); 2]);
    held.pop();
    assert_eq!(door.wake_room(None, NOW_MS), Ok(()));
}

#[test]
fn storage_debt_is_paid_off_in_time() {
    let (door, client) = (door("stored_mb_per_address_per_day = 1"), Some(ip("192.0.2.1")));
    door.charge_storage(client, 2 << 20, NOW_MS);
    assert_eq!(door.wake_room(client, NOW_MS + 86_000_000), Err(Refusal::OwnStorage));
    assert_eq!(door.admit_newcomer(client, 0, NOW_MS), Err(Refusal::OwnStorage));
    assert_eq!(door.wake_room(client, NOW_MS + 86_401_000), Ok(()));
}

#[test]
fn storage_debt_is_capped() {
    let (door, client) = (door("stored_mb_per_address_per_day = 1"), Some(ip("192.0.2.1")));
    door.charge_storage(client, 1 << 30, NOW_MS);
    assert_eq!(door.keep_seat(client, NOW_MS + 86_399_000), Err(Refusal::OwnStorage));
    assert_eq!(door.keep_seat(client, NOW_MS + 86_400_000), Ok(()));
    assert_eq!(door.wake_room(client, NOW_MS + 2 * 86_401_000), Ok(()));
}

#[test]
fn full_disk_stops_only_new_rooms() {
    let door = door("stored_mb = 10\nfree_disk_mb = 100");
    for (stored_mb, free_mb, verdict) in [(10, 100, Err(Refusal::Disk)), (9, 100, Ok(())), (0, 99, Err(Refusal::Disk))]
    {
        assert_eq!(door.note_disk(stored_mb << 20, free_mb << 20), Some(verdict.is_ok()));
        assert_eq!((door.make_room(None, NOW_MS), door.admit_newcomer(None, 0, NOW_MS)), (verdict, Ok(())));
    }
}

#[test]
fn only_lasting_slowness_is_overload() {
    let (door, mut porch, mut now_ms) = (door(""), Porch::default(), NOW_MS);
    let mut run = |turns, turn_ms| {
        for _ in 0..turns {
            porch.note_turn(&door, 1, now_ms, now_ms + turn_ms);
            now_ms += turn_ms;
        }
        let stranger = Some(ip("192.0.2.1"));
        assert_eq!([door.admit_newcomer(stranger, 0, now_ms), door.admit_newcomer(None, 1, now_ms)], [Ok(()); 2]);
        door.admit_newcomer(stranger, 1, now_ms)
    };
    assert_eq!(run(1_000, 50), Ok(()), "busy");
    assert_eq!(run(1, 60_000), Ok(()), "paused");
    assert_eq!(run(100, 80), Err(Refusal::Overloaded));
    assert_eq!(run(100, 10), Ok(()));
}
