use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;

const HEAD: &str = "game = \"chess\"\nroom_size = 2\n";

fn parse(rest: &str) -> Result<Scenario, String> {
    toml::from_str(&format!("{HEAD}{rest}")).map_err(|error| error.to_string())
}

fn draw(commands: &str, times: usize) -> Vec<Value> {
    let (scenario, mut rng) = (parse(commands).unwrap(), Rng::with_seed(7));
    (0..times).map(|_| serde_json::from_str(&scenario.draw_command(&mut rng).unwrap()).unwrap()).collect()
}

#[test]
fn built_in_scenarios_are_valid() {
    built_in_names().iter().for_each(|name| Scenario::load(name).unwrap().check().unwrap());
}

#[test]
fn the_manuals_scenarios_are_valid() {
    let manual = include_str!("../../../docs/load-testing.md");
    let examples: Vec<_> = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!examples.is_empty());
    examples.iter().for_each(|text| toml::from_str::<Scenario>(text).unwrap().check().unwrap());
}

#[test]
fn plain_values_stay_as_written() {
    let command = r#"[[command]]
        data = { "a\"b" = [1, -2.5, true, [], {}], price = "$$5", text = "é\n$int(1, 2)", none = "$pick(null)" }"#;
    let expected = json!({ "a\"b": [1, -2.5, true, [], {}], "price": "$5", "text": "é\n$int(1, 2)", "none": null });
    assert_eq!(draw(command, 1), [expected]);
}

#[test]
fn random_values_cover_their_range() {
    let command = r#"[[command]]
        data = ["$int(-1, 1)", "$float(-0.01, 0.01)", '$pick("a, b)", {"c": 1})', "$text(5)"]"#;
    let drawn = draw(command, 200);
    let seen = |at: usize| drawn.iter().map(|data| data[at].to_string()).collect::<BTreeSet<_>>();
    assert_eq!(Vec::from_iter(seen(0)), ["-1", "0", "1"]);
    assert_eq!(Vec::from_iter(seen(1)), ["-0.01", "0", "0.01"]);
    assert_eq!(Vec::from_iter(seen(2)), [r#""a, b)""#, r#"{"c":1}"#]);
    assert!(seen(3).len() > 190 && seen(3).iter().all(|text| text.len() == 7));
}

#[test]
fn weights_decide_the_mix() {
    let drawn = draw("command = [{ data = 0, weight = 0 }, { data = 1 }, { data = 2, weight = 3 }]", 20_000);
    let thousands = |data: i32| (drawn.iter().filter(|found| **found == data).count() + 500) / 1_000;
    assert_eq!([0, 1, 2].map(thousands), [0, 5, 15]);
}

#[test]
fn a_fault_names_its_line() {
    for (rest, line, cause) in [
        ("player = 5", 3, "unknown field `player`"),
        ("players = 0", 3, "a whole number from 1 to 1000000"),
        ("players = 2.5", 3, "a whole number"),
        ("rate = \"fast\"", 3, "a number from 0 to 1000"),
        ("rate = nan", 3, "a number from 0 to 1000"),
        ("slow_readers = 5", 3, "a number from 0 to 1"),
        ("protocol = \"udp\"", 3, "`rooms` or `relay`"),
        ("[find]\nby = \"luck\"", 4, "`quick-join`, `queue`, `setup`"),
        ("[input]\nchanges_per_s = 1", 3, "missing field `data`"),
        ("[goal]\nlatency = 5", 4, "unknown field `latency`"),
        ("[[command]]\ndata = 1\nweight = -1", 5, "a number from 0"),
        ("[[command]]\ndata.a = 1\ndata.b.c = [\n1,\n\"$int(2, 1)\"]", 7, "MIN at most MAX"),
        ("[[command]]\ndata = \"$dice(6)\"", 4, "expected $int"),
        ("[[command]]\ndata = \"$text(9999999999)\"", 4, "expected $int"),
        ("[[command]]\ndata = \"$float(-1e308, 1e308)\"", 4, "expected $int"),
        ("[[command]]\ndata = \"$pick()\"", 4, "expected $int"),
        ("[[command]]\ndata.x = inf", 4, "no inf"),
        ("[[command]]\ndata.day = 2030-01-01", 4, "no dates"),
    ] {
        let error = parse(rest).unwrap_err();
        assert!(error.contains(&format!("line {line},")) && error.contains(cause), "{rest}: {error}");
    }
}

#[test]
fn settings_that_contradict_each_other() {
    let fault = |rest| parse(rest).unwrap().check().unwrap_err().to_string();
    assert!(fault("").contains("nothing to send"));
    assert!(fault("rate = 0\ntimeout_s = 1\ngoal.latency_ms = 1000").contains("below timeout_s"));
    assert!(fault("rate = 0\nprotocol = \"relay\"\ngoal.tick_jitter_ms = 5").contains("do not tick"));
    assert!(fault("rate = 0\nprotocol = \"relay\"\ninput.data.x = 1").contains("neither [find] nor [input]"));
    assert!(fault("rate = 0\nfind.queue = \"duel\"").contains("find.queue needs"));
    assert!(fault("rate = 0\nfind.options.map = 1").contains("need find.by"));
    assert!(fault("rate = 0\ngoal.find_ms = 5").contains("need find.by"));
    assert!(fault("rate = 0\nfind.by = \"queue\"\nshared_view = true").contains("chooses who meets"));
    assert!(fault("rate = 0\nfind = { by = \"setup\", options = [] }").contains("find.options must be a table"));
    assert!(fault("rate = 0\ninput.data = \"{\"").contains("input.data must be a table"));
}

#[test]
fn as_windows_saves_it() {
    let text = built_in("ticking").unwrap();
    let read = |text: &str| format!("{:?}", toml::from_str::<Scenario>(text).unwrap());
    assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), read(text));
}
