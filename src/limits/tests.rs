use super::*;

const NOW_MS: u64 = 1_800_000_000_000;

fn admission(limits: &str) -> Admission {
    Admission::new(toml::from_str(limits).unwrap(), 1 << 20, 2)
}

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn ipv6_counts_by_prefix() {
    let admission = admission("connections_per_address = 1");
    let first = admission.connection(Some(ip("2001:db8:0:100::1")), NOW_MS).unwrap();
    let neighbour = Some(ip("2001:db8:0:ffff::2"));
    assert_eq!(admission.connection(neighbour, NOW_MS).err(), Some(LimitReached::OwnConnections));
    // Two addresses share a tally once in 131,072 times.
    assert!(["2001:db8:1::1", "2001:db8:2::1"].iter().any(|far| admission.connection(Some(ip(far)), NOW_MS).is_ok()));
    drop(first);
    assert!(admission.connection(neighbour, NOW_MS).is_ok());
}

#[test]
fn handshakes_of_one_address() {
    let admission = admission("handshakes_per_address = 2\nrequests_per_address_per_minute = 3");
    let accept = |peer| admission.handshake(Some(ip(peer)), NOW_MS, || false);
    let held = [accept("192.0.2.1").unwrap(), accept("192.0.2.1").unwrap()];
    assert_eq!(accept("192.0.2.1").err(), Some(LimitReached::OwnHandshakes));
    drop(held);
    assert_eq!([(); 2].map(|()| accept("192.0.2.1").err()), [None, Some(LimitReached::OwnRequests)]);
    assert!([(); 9].map(|()| admission.handshake(None, NOW_MS, || false)).iter().all(Result::is_ok));
}

#[test]
fn allowance_comes_back_evenly() {
    let (admission, client) = (admission("guests_per_address_per_hour = 60"), Some(ip("192.0.2.1")));
    let granted = |now_ms| (0..100).filter(|_| admission.guest(client, now_ms).is_ok()).count();
    assert_eq!([0, 59_999, 60_000, 180_000, 86_400_000].map(|ms| granted(NOW_MS + ms)), [60, 0, 1, 2, 60]);
    assert!(admission.refusals().any(|refused| refused == ("guests_per_address_per_hour", 377)));
}

#[test]
fn last_tenth_is_for_the_seated() {
    let admission = admission("connections = 20\nrooms_in_memory = 10");
    let mut held: Vec<_> = (0..18).map(|_| admission.connection(None, NOW_MS).unwrap()).collect();
    assert_eq!(admission.newcomer(None, 0, NOW_MS), Ok(()));
    held.extend([(); 2].map(|()| admission.connection(None, NOW_MS).unwrap()));
    assert_eq!(admission.newcomer(None, 0, NOW_MS), Err(LimitReached::Connections));
    assert_eq!(admission.connection(None, NOW_MS).err(), Some(LimitReached::Connections));

    held = (0..9).map(|_| admission.room_in_memory(None, NOW_MS).unwrap()).collect();
    assert!(admission.room_in_memory(None, NOW_MS).is_err(), "the last place is for messages");
    held.extend(admission.room_for_message());
    assert!(admission.room_for_message().is_none());
    assert_eq!(
        [admission.newcomer(None, 0, NOW_MS), admission.room_in_memory(None, NOW_MS).map(drop)],
        [Err(LimitReached::Rooms); 2]
    );
    held.truncate(8);
    assert_eq!(admission.room_in_memory(None, NOW_MS).map(drop), Ok(()));
}

#[test]
fn storage_debt_is_paid_off_in_time() {
    let (admission, client) = (admission("stored_mb_per_address_per_day = 1"), Some(ip("192.0.2.1")));
    admission.charge_storage(client, 2 << 20, NOW_MS);
    assert_eq!(admission.room_in_memory(client, NOW_MS + 86_000_000).map(drop), Err(LimitReached::OwnStorage));
    assert_eq!(admission.newcomer(client, 0, NOW_MS), Err(LimitReached::OwnStorage));
    assert_eq!(admission.room_in_memory(client, NOW_MS + 86_401_000).map(drop), Ok(()));
}

#[test]
fn storage_debt_is_capped() {
    let (admission, client) = (admission("stored_mb_per_address_per_day = 1"), Some(ip("192.0.2.1")));
    admission.charge_storage(client, 1 << 30, NOW_MS);
    assert_eq!(admission.seated_player(client, NOW_MS + 86_399_000), Err(LimitReached::OwnStorage));
    assert_eq!(admission.seated_player(client, NOW_MS + 86_400_000), Ok(()));
    assert_eq!(admission.room_in_memory(client, NOW_MS + 2 * 86_401_000).map(drop), Ok(()));
}

#[test]
fn full_disk_stops_only_new_rooms() {
    let admission = admission("stored_mb = 10\nfree_disk_mb = 100");
    for (stored_mb, free_mb, verdict) in
        [(10, 100, Err(LimitReached::Stored)), (9, 100, Ok(())), (0, 99, Err(LimitReached::FreeDisk))]
    {
        admission.update_disk(stored_mb << 20, free_mb << 20);
        assert_eq!((admission.new_room(None, NOW_MS), admission.newcomer(None, 0, NOW_MS)), (verdict, Ok(())));
    }
}

#[test]
fn only_lasting_slowness_is_overload() {
    let (admission, mut slow_turns, mut now_ms) = (admission(""), SlowTurns::default(), NOW_MS);
    let mut run = |turns, turn_ms| {
        for _ in 0..turns {
            slow_turns.record(&admission, 1, now_ms, now_ms + turn_ms);
            now_ms += turn_ms;
        }
        let stranger = Some(ip("192.0.2.1"));
        assert_eq!([admission.newcomer(stranger, 0, now_ms), admission.newcomer(None, 1, now_ms)], [Ok(()); 2]);
        admission.newcomer(stranger, 1, now_ms)
    };
    assert_eq!(run(1_000, 50), Ok(()), "busy");
    assert_eq!(run(1, 60_000), Ok(()), "paused");
    assert_eq!(run(100, 80), Err(LimitReached::Overloaded));
    assert_eq!(run(100, 10), Ok(()));
}

#[test]
fn the_relay_counts_an_ipv6_subscriber_as_rooms_do() {
    let admission = admission("");
    let connect = |address| admission.relay_connection(Some(ip(address)), 10, 1);
    let first = connect("2001:db8:0:100::1").unwrap();
    assert!(connect("2001:db8:0:ffff::2").is_none());
    assert_eq!(admission.relay_connections(), 1);
    drop(first);
    assert!(connect("2001:db8:0:ffff::2").is_some());
}

#[test]
fn a_refused_lobby_is_counted_nowhere() {
    let admission = admission("");
    let _first = admission.lobby("chess", Some("app"), [2, 2, 1]).unwrap();
    assert!(admission.lobby("chess", Some("app"), [2, 2, 1]).is_none());
    let _second = admission.lobby("chess", None, [2, 2, 1]).unwrap();
    assert!(admission.lobby("go", None, [2, 2, 1]).is_none());
}

#[test]
fn a_network_that_could_match_nobody_is_mended_or_refused() {
    let parse = |text: &str| Network::try_from(text.to_owned());
    for text in ["::ffff:10.0.0.0/104", "::ffff:10.0.0.1", "10.0.0.9/8", "0.0.0.0/0"] {
        assert!(is_among(&[parse(text).unwrap()], ip("10.0.0.1")), "{text}");
    }
    assert!(parse("0.0.0.0").is_err() && parse("::").is_err());
}
