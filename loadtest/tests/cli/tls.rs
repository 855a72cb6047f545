//! Bots that speak TLS.

use std::fs;

use tempfile::TempDir;

use crate::support::{EASY, Server, tester};

#[test]
fn a_server_that_is_started_gets_a_certificate() {
    for scenario in ["ticking", "quick-join", "relay"] {
        let run = tester(&format!("run {scenario} --tls --players 8 --rate 5 --checkers 1 {EASY}"));
        assert!(run.own_server().exits_with(0).number("/traffic/answered") > 0.0, "{scenario}");
    }
}

#[test]
fn a_running_server_must_show_a_trusted_certificate() {
    let (dir, made) = (TempDir::new().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let file = dir.path().join("both.pem");
    fs::write(&file, made.cert.pem() + &made.signing_key.serialize_pem()).unwrap();
    let names = ["TICKSHARD_TLS__CERTIFICATE_FILE", "TICKSHARD_TLS__KEY_FILE"];
    let server = Server::with_variables(names.map(|name| (name, file.to_str().unwrap())));
    let run = |options| tester(&format!("run --url wss://{} --players 4 {options} {EASY}", server.address));

    let saved_on_windows = format!("\u{feff}{}", made.cert.pem().replace('\n', "\r\n"));
    let trusting = run("--ca-file ca.pem").file("ca.pem", &saved_on_windows).start().exits_with(0);
    assert!(trusting.number("/traffic/answered") > 0.0);
    run("").start().exits_with(2).assert_says("invalid peer certificate");
    run("--ca-file ca.pem").file("ca.pem", "hello").start().exits_with(2).assert_says("it has no PEM certificate");
}
