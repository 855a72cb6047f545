use hyper::HeaderMap;

use super::access::{Access, Tokens, check_config};
use super::exposition::Exposition;
use super::rooms::state_as_json;
use crate::ConnId;
use crate::host::stats::{Stats, Timings};
use crate::prelude::*;
use crate::room::names::Address;
use crate::room::{Connect, GameKind, Input, Output, Room, Start, Viewpoint};
use crate::sync::Encoding;

const TOKEN: &str = "sixteen-or-more-characters";

fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
    lines.iter().map(|&(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn admin(admin: Option<&str>) -> Tokens<'_> {
    Tokens { admin, backend: None }
}

#[test]
fn a_backend_token_must_limit_something() {
    let check = |admin, backend| check_config("127.0.0.1:1".parse().unwrap(), Tokens { admin, backend: Some(backend) });
    assert_eq!(check(Some(TOKEN), &TOKEN[1..]), Ok(()));
    assert!(check(Some(TOKEN), "hunter2").unwrap_err().starts_with("backend_token must be at least"));
    assert!(check(Some(TOKEN), TOKEN).unwrap_err().starts_with("backend_token must differ"));
    assert!(check(None, TOKEN).unwrap_err().starts_with("backend_token needs"));
}

#[test]
fn open_only_on_loopback() {
    for (listen, is_private) in [("127.0.0.1:1", true), ("[::1]:1", true), ("0.0.0.0:1", false), ("[::]:1", false)] {
        assert_eq!(check_config(listen.parse().unwrap(), admin(None)).is_ok(), is_private, "{listen}");
        assert_eq!(check_config(listen.parse().unwrap(), admin(Some(TOKEN))), Ok(()));
    }
    for weak in ["", "hunter2", "sixteen or more characters", "sixteen-or-more-characters\n"] {
        assert!(
            check_config("127.0.0.1:1".parse().unwrap(), admin(Some(weak)))
                .unwrap_err()
                .starts_with("admin_token must")
        );
    }
}

#[test]
fn hosts() {
    let (open, locked) = (Access::new(admin(None), "key"), Access::new(admin(Some(TOKEN)), "key"));
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:3537", "[::1]:3537"] {
        assert!(open.check_host(&headers(&[("host", host)])).is_ok(), "{host}");
        for mark in ["x-forwarded-for", "via", "cf-connecting-ip"] {
            assert!(open.check_host(&headers(&[("host", host), (mark, "192.0.2.1")])).is_err());
        }
    }
    for host in ["", "example.test", "localhost.example.test", "127.0.0.1.example.test:3537", "0.0.0.0:3537"] {
        assert!(open.check_host(&headers(&[("host", host)])).is_err(), "{host}");
        assert!(locked.check_host(&headers(&[("host", host)])).is_ok());
    }
    assert!(open.check_host(&HeaderMap::new()).is_err());
}

#[test]
fn sites() {
    let allows =
        |header| Access::new(admin(None), "key").check_api(&headers(&[("host", "localhost:1"), header])).is_ok();
    assert!(allows(("sec-fetch-site", "same-origin")) && allows(("sec-fetch-site", "none")));
    assert!(!allows(("sec-fetch-site", "same-site")) && !allows(("sec-fetch-site", "cross-site")));
    assert!(allows(("origin", "http://localhost:1")));
    assert!(!allows(("origin", "http://localhost:2")) && !allows(("origin", "null")));
}

#[test]
fn the_backup_key_opens_only_backups() {
    let (open, locked) = (Access::new(admin(None), "key"), Access::new(admin(Some(TOKEN)), "key"));
    let bearing = |secret: &str| headers(&[("authorization", &format!("bearer {secret}"))]);
    assert!(locked.check_api(&bearing(TOKEN)).is_ok() && locked.check_backup(&bearing(TOKEN)).is_ok());
    assert!(locked.check_api(&bearing("key")).is_err() && locked.check_backup(&bearing("key")).is_ok());
    assert!(locked.check_api(&bearing(&TOKEN[1..])).is_err() && locked.check_api(&HeaderMap::new()).is_err());
    assert!(open.check_backup(&bearing("key")).is_ok());
    assert!(open.check_backup(&bearing("")).is_err() && open.check_backup(&HeaderMap::new()).is_err());
}

#[test]
fn histograms_resolve_microseconds() {
    let mut timings = Timings::default();
    [0, 40, 90, 110, 3_600_000_000].into_iter().for_each(|duration_us| timings.record(duration_us));
    let mut out = Exposition::default();
    out.histogram("t", "Help.", &[("game", "a\"b")], &timings);
    let text = out.into_text();
    for (bound, count) in [("0.00005", 2), ("0.0001", 3), ("0.00025", 4), ("5", 4), ("+Inf", 5)] {
        assert!(text.contains(&format!("t_bucket{{game=\"a\\\"b\",le=\"{bound}\"}} {count}\n")), "{text}");
    }
    assert!(text.contains("} 3600.00024\n"), "{text}");
}

#[test]
fn a_repeated_fault_keeps_one_entry() {
    let (mut stats, room) = (Stats::new(1), Address { game: "game", id: "a".parse().unwrap() });
    stats.record_fault(0, &room, "join", "rare", 0);
    (1..=500).for_each(|now_ms| stats.record_fault(0, &room, "tick", "often", now_ms));
    let faults: Vec<_> = stats.faults.iter().map(|fault| (fault.hook, fault.count, fault.last_ms)).collect();
    assert_eq!(faults, [("join", 1, 0), ("tick", 500, 500)]);
    (0..500).for_each(|number| stats.record_fault(0, &room, "tick", &number.to_string(), 501));
    assert_eq!((stats.faults.len(), stats.games[0].faults), (50, 1_001));
}

#[test]
fn any_state_shows_as_json() {
    #[derive(Serialize)]
    struct State {
        numbers: (f64, f32, u64, i64),
        cells: std::collections::BTreeMap<(u8, u8), Option<char>>,
    }
    let state = State { numbers: (f64::NAN, 0.1, u64::MAX, -1), cells: [((1, 2), Some('x')), ((3, 4), None)].into() };
    assert_eq!(
        state_as_json(&rmp_serde::to_vec_named(&state).unwrap()).unwrap().get(),
        r#"{"numbers":["NaN",0.1,18446744073709551615,-1],"cells":{"[1, 2]":"x","[3, 4]":null}}"#
    );
}

#[test]
fn a_kick_frees_the_seat_even_if_the_leave_hook_panics() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Clingy;

    impl Game for Clingy {
        type Command = ();

        fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
            room.refuse("no")
        }

        fn leave(&mut self, _: &mut Cx, _: &Player) {
            panic!("stay")
        }

        fn view(_: See<Self>, _: &Player) -> impl Serialize {}
    }

    let start = |record| {
        let (kind, id) = (GameKind::of::<Clingy>("clingy"), "a".parse().unwrap());
        Room::start(Start { kind, id, record, parked: Default::default(), seed: 0, boot_ms: 0, now_ms: 0 }).unwrap()
    };
    let mut room = start(None);
    let (player, encoding) = ("ann".to_owned(), Encoding::Json);
    let ann = Connect {
        player,
        name: None,
        version: 5,
        encoding,
        client: None,
        spectate: false,
        identity: Default::default(),
    };
    room.handle(Input::Connect(ConnId { index: 0, generation: 0 }, ann), 0);
    room.poll_save().unwrap();
    room.confirm_save();

    room.handle(Input::Kick("ann".into()), 0);
    let has_receipt = |room: &mut Room| {
        let mut found = false;
        room.release(|outbox| found |= outbox.items.iter().any(|output| matches!(output, Output::Kicked(true))));
        found
    };
    let save = room.poll_save().unwrap().unwrap();
    assert!(!has_receipt(&mut room));
    room.confirm_save();
    assert!(has_receipt(&mut room));
    assert!(start(save.record).inspect(&Viewpoint::Operator).seats.is_empty());
}
