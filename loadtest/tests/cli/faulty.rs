//! Stand-ins for a server with a bug, which the tester must catch.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use async_tungstenite::tungstenite::protocol::{CloseFrame, Role};
use async_tungstenite::tungstenite::{Message, WebSocket, accept};
use serde_json::{Value, json};

use crate::support::{EASY, SECRET_VARIABLE, Tester, tester};

/// To whom an answer goes.
enum Say {
    Back(Message),
    Others(Message),
}

fn text(value: Value) -> Message {
    Message::text(value.to_string())
}

/// One room. `greeting` is given the number of the connection.
fn serve(greeting: fn(usize) -> Option<Value>, answer: fn(&Value) -> Vec<Say>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let writers = Arc::new(Mutex::new(Vec::<WebSocket<TcpStream>>::new()));
    thread::spawn(move || {
        for (own, mut socket) in listener.incoming().filter_map(|stream| accept(stream.unwrap()).ok()).enumerate() {
            greeting(own).into_iter().for_each(|frame| _ = socket.send(text(frame)));
            let writer = WebSocket::from_raw_socket(socket.get_ref().try_clone().unwrap(), Role::Server, None);
            writers.lock().unwrap().push(writer);
            let writers = writers.clone();
            thread::spawn(move || {
                while let Ok(Message::Text(request)) = socket.read() {
                    for say in answer(&serde_json::from_str(&request).unwrap()) {
                        let (Say::Back(message) | Say::Others(message)) = &say;
                        let mut writers = writers.lock().unwrap();
                        let all = writers.iter_mut().enumerate();
                        let chosen = all.filter(|(number, _)| (*number == own) == matches!(say, Say::Back(_)));
                        chosen.for_each(|(_, writer)| _ = writer.send(message.clone()));
                    }
                }
            });
        }
    });
    address
}

fn welcome(connection: usize) -> Option<Value> {
    Some(json!({ "t": "welcome", "seq": 0, "tick": 0, "tickRate": 0, "state": { "own": connection } }))
}

/// Sends `frames` for each command, and closes on a leave.
fn room(request: &Value, frames: &[Message]) -> Vec<Say> {
    let frames = if request["t"] == "leave" { &[Message::Close(None)] } else { frames };
    frames.iter().cloned().map(Say::Back).collect()
}

fn relay(request: &Value, forward: fn(Value) -> Option<Value>) -> Vec<Say> {
    match request["type"].as_str() {
        Some("JoinRoom") => vec![Say::Back(text(json!({ "type": "RoomJoined", "data": {} })))],
        Some("LeaveRoom") => vec![Say::Back(text(json!({ "type": "RoomLeft" })))],
        Some("GameData") => Vec::from_iter(forward(request.clone()).map(text).map(Say::Others)),
        _ => vec![],
    }
}

fn two_checkers(arguments: &str) -> Tester {
    let mut tester = tester(&format!("run {arguments} --players 2 --rate 10 --checkers 1"));
    tester.command.env(SECRET_VARIABLE, "a secret for tests");
    tester
}

#[test]
fn an_undecodable_patch() {
    let server = serve(welcome, |request| room(request, &[Message::binary(vec![0xb2, 0, 1, 1, 0xff])]));
    two_checkers(EASY).against(server).exits_with(1).assert_says("lost a connection: malformed frame");
}

#[test]
fn views_that_should_be_the_same() {
    let server = serve(welcome, |request| {
        let patch = json!({ "t": "patch", "seq": request["id"], "tick": 0, "p": { "n": [request["id"]] } });
        room(request, &[text(patch), text(json!({ "t": "ack", "id": request["id"] }))])
    });
    two_checkers(EASY).against(server).exits_with(1).assert_says("two players held different views");
}

#[test]
fn a_changed_and_misnumbered_message() {
    let server = serve(
        |_| None,
        |request| {
            relay(request, |mut message| {
                message["data"]["data"]["d"]["hp"] = 0.into();
                Some(message)
            })
        },
    );
    let run = two_checkers(&format!("relay {EASY}")).against(server).exits_with(1);
    run.assert_says("a relayed message was changed");
    run.assert_says("skipped, repeated or out of order");
}

#[test]
fn lost_messages() {
    let server = serve(|_| None, |request| relay(request, |_| None));
    let run = two_checkers("relay --ramp-up 0 --warm-up 0 --duration 2 --timeout 4 --json -");
    let run = run.against(server).exits_with(1);
    assert!(run.number("/traffic/unanswered") > 0.0 && run.number("/traffic/answered") == 0.0);
    run.assert_says("deliveries never came");
}

#[test]
fn a_game_that_sends_everyone_away() {
    let server = serve(welcome, |request| {
        let dismissal = Message::Close(Some(CloseFrame { code: 4003.into(), reason: "match_over".into() }));
        room(request, &[text(json!({ "t": "ack", "id": request["id"] })), dismissal])
    });
    two_checkers(EASY).against(server).exits_with(1).assert_says("fewer than half were seated");
}

#[test]
fn the_servers_words_stay_text() {
    let server = serve(welcome, |request| {
        let reason = "<script>alert(1)</script>\u{1b}[2J";
        room(request, &[text(json!({ "t": "reject", "id": request["id"], "reason": reason }))])
    });
    let run = two_checkers("--ramp-up 0 --warm-up 0 --duration 1 --html report.html").against(server).exits_with(1);
    run.assert_says("<script>alert(1)</script> [2J");
    run.assert_says("nothing was acked");
    let page = run.file("report.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"));
}
