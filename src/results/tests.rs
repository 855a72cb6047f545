use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use uuid::Uuid;

use super::outbox::{Cursor, Delivery, Prefix};
use super::page::{ListedResult, MAX_PAGE_RESULTS};
use super::sender::{MAX_PARALLEL_REQUESTS, Timing};
use super::webhook::Endpoint;
use super::*;
use crate::store::{Change, Request, Store};

/// Long enough for a loaded machine. No passing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);
const QUICK: Timing = Timing { timeout: Duration::from_secs(3600), first_backoff: Duration::from_millis(4) };
const SECRET: &str = "whsec_YSBrZXkgb2YgZXhhY3RseSB0aGlydHktdHdvIGJ5dGU=";

/// A webhook on loopback, which leaves each request for the test to answer.
struct Mock {
    webhook: Webhook,
    posts: Receiver<Post>,
}

struct Post {
    stream: TcpStream,
    first_line: String,
    headers: HashMap<String, String>,
    body: Vec<u8>,
}

impl Mock {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (sender, posts) = mpsc::channel();
        thread::spawn(move || {
            listener
                .incoming()
                .filter_map(|stream| Post::read(stream.ok()?))
                .try_for_each(|post| sender.send(post).ok())
        });
        Self { webhook: Webhook { url, secret: SECRET.into() }, posts }
    }

    fn next(&self) -> Post {
        self.posts.recv_timeout(PATIENCE).expect("nothing was posted")
    }
}

impl Post {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = (&mut reader).lines().map_while(Result::ok);
        let first_line = lines.next()?;
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()));
        let headers: HashMap<_, String> = lines.map_while(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Self { stream: reader.into_inner(), first_line, headers, body })
    }

    fn number(&self) -> u64 {
        self.headers["webhook-id"].parse::<Uuid>().unwrap().as_u128() as u64
    }

    fn answer(mut self, status: u16) -> u64 {
        let head = format!("HTTP/1.1 {status} X\r\nlocation: /moved\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
        self.stream.write_all(head.as_bytes()).unwrap();
        self.number()
    }
}

fn id(number: u64) -> Uuid {
    Uuid::from_u128(number.into())
}

fn body(number: u64) -> Vec<u8> {
    format!(r#"{{"n":{number}}}"#).into()
}

/// Pairs of matches end in the same millisecond.
fn finish(store: &Store, numbers: impl IntoIterator<Item = u64>) {
    let results = numbers.into_iter().map(|number| record(id(number), number / 2, body(number)));
    store.call(Request::Commit(results.collect())).unwrap();
}

fn store_with(numbers: impl IntoIterator<Item = u64>) -> (TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    finish(&store, numbers);
    (dir, store)
}

fn await_results(store: &Store, is_done: impl Fn(&[ListedResult]) -> bool) -> Vec<ListedResult> {
    let start = Instant::now();
    loop {
        let results = list(store, None, MAX_PAGE_RESULTS).unwrap().results;
        if is_done(&results) {
            return results;
        }
        assert!(start.elapsed() < PATIENCE, "{results:?}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn all_delivered(results: &[ListedResult]) -> bool {
    results.iter().all(|entry| entry.delivered)
}

/// The expected values come from the `standardwebhooks` package on npm.
#[test]
fn signs_like_the_reference_library() {
    let sign = |secret: &str| {
        let webhook = Webhook { url: "http://127.0.0.1/".into(), secret: secret.into() };
        Endpoint::new(&webhook, PATIENCE).unwrap().signature("m1", 1_700_000_000, &body(1))
    };
    for secret in [SECRET, SECRET.trim_end_matches('='), &format!("{SECRET}\r\n")] {
        assert_eq!(sign(secret), "v1,l2o6qYjWLzzUxdUqaLtNBC+flME3a1CaYH1Ty5sxOqg=");
    }
    assert_eq!(sign("plain text"), "v1,YAR6aa22l0t2uf1wFxDlY0imX6fK35UqNYGCJ5bKTyU=");
}

#[test]
fn a_bad_webhook_names_its_fault_and_no_secret() {
    let webhook = |url: &str, secret: &str| Webhook { url: url.into(), secret: secret.into() };
    for url in
        ["", "localhost/hook", "ftp://localhost/", "http://", "http://local host/", "https://a:99999/", "http://a:0/"]
    {
        assert_eq!(webhook(url, SECRET).check(), Err(BadWebhook::Url), "{url}");
    }
    assert_eq!(webhook("https://user:pass@[::1]:8443/", SECRET).check(), Ok(()));
    assert_eq!(webhook("https://localhost/", " ").check(), Err(BadWebhook::EmptySecret));
    assert_eq!(webhook("https://localhost/", "whsec_").check(), Err(BadWebhook::EmptySecret));
    assert_eq!(webhook("https://localhost/", "whsec_!").check(), Err(BadWebhook::SecretNotBase64));
    assert_eq!(format!("{:?}", webhook("https://localhost/?key=1", SECRET)), "Webhook { .. }");
}

#[test]
fn backoff_doubles_up_to_a_quarter_of_an_hour() {
    let seconds = [1, 2, 3, 10, 11, u32::MAX].map(|attempts| Timing::DEFAULT.backoff(attempts, 0.0).as_secs());
    assert_eq!(seconds, [1, 2, 4, 512, 900, 900]);
    assert_eq!(Timing::DEFAULT.backoff(3, 1.0).as_secs(), 3);
}

#[test]
fn waking_delivers_a_signed_result() {
    let (mock, (_dir, store)) = (Mock::new(), store_with([1]));
    let sender = ResultSender::start(&store, Some(mock.webhook.clone()));
    assert_eq!(mock.next().answer(200), 1);
    await_results(&store, all_delivered);

    finish(&store, [2]);
    sender.wake();
    let post = mock.next();
    assert_eq!((&post.first_line[..], &post.body), ("POST /hook HTTP/1.1", &body(2)));
    assert_eq!(post.headers["content-type"], "application/json");
    let sent_s: u64 = post.headers["webhook-timestamp"].parse().unwrap();
    assert!(sent_s.abs_diff(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()) < PATIENCE.as_secs());
    let signature = Endpoint::new(&mock.webhook, PATIENCE).unwrap().signature(&id(2).to_string(), sent_s, &body(2));
    assert_eq!(post.headers["webhook-signature"], signature);
}

#[test]
fn errors_redirects_and_hang_ups_are_retried() {
    let (mock, (_dir, store)) = (Mock::new(), store_with([1]));
    let _sender = ResultSender::with_timing(&store, &mock.webhook, QUICK);
    drop(mock.next());
    for status in [500, 404, 302, 307, 204] {
        let post = mock.next();
        assert_eq!((&post.first_line[..], &post.body), ("POST /hook HTTP/1.1", &body(1)));
        assert_eq!(post.answer(status), 1);
    }
    assert_eq!(await_results(&store, all_delivered)[0].attempts, 6);
    assert!(Delivery::retries(&store, 1).unwrap().is_empty());
}

#[test]
fn a_request_times_out() {
    let (mock, (_dir, store)) = (Mock::new(), store_with([1]));
    let _sender =
        ResultSender::with_timing(&store, &mock.webhook, Timing { timeout: Duration::from_millis(200), ..QUICK });
    let unanswered = [mock.next(), mock.next()];
    assert_eq!(unanswered.each_ref().map(Post::number), [1, 1]);
}

#[test]
fn results_that_hang_hold_up_no_other() {
    let (mock, (_dir, store)) = (Mock::new(), store_with(0..MAX_PARALLEL_REQUESTS as u64));
    let sender = ResultSender::with_timing(&store, &mock.webhook, QUICK);
    let first_attempts: Vec<_> = (0..MAX_PARALLEL_REQUESTS).map(|_| mock.next()).collect();
    drop(first_attempts);
    let _hanging_retries: Vec<_> = (0..MAX_PARALLEL_REQUESTS).map(|_| mock.next()).collect();

    finish(&store, 100..300);
    sender.wake();
    let _hanging = mock.next();
    let delivered: HashSet<_> = (101..300).map(|_| mock.next().answer(200)).collect();
    assert_eq!(delivered.len(), 199);
}

#[test]
fn delivery_resumes_after_a_restart() {
    let (mock, (dir, store)) = (Mock::new(), store_with(1..=3));
    let sender = ResultSender::with_timing(&store, &mock.webhook, QUICK);
    let [taken, refused, unanswered] = [mock.next(), mock.next(), mock.next()];
    taken.answer(200);
    let owed = HashSet::from([refused.answer(503), unanswered.number(), 4]);
    let _unanswered_retry = mock.next();
    await_results(&store, |results| results.iter().any(|entry| entry.delivered));
    sender.stop();
    finish(&store, [4]);
    store.close();

    let store = Store::open(dir.path()).unwrap();
    let _sender = ResultSender::with_timing(&store, &mock.webhook, QUICK);
    assert_eq!((0..3).map(|_| mock.next().answer(200)).collect::<HashSet<_>>(), owed);
    await_results(&store, all_delivered);
    assert!(mock.posts.try_recv().is_err());
}

#[test]
fn unreadable_results_are_passed_over() {
    let (mock, (_dir, store)) = (Mock::new(), store_with([]));
    let unreadable = (0..2 * MAX_PARALLEL_REQUESTS as u64).flat_map(|number| {
        let cursor = Cursor { ended_at_ms: 0, id: id(number) };
        let mut changes = Delivery { cursor, retry_at_ms: None }.outcome(&Default::default(), Some(0));
        changes.push(Change::Put { key: Prefix::Tried.key(&cursor.to_bytes()), value: vec![], wake_ms: None });
        changes
    });
    store.call(Request::Commit(unreadable.collect())).unwrap();
    finish(&store, [100]);

    let _sender = ResultSender::with_timing(&store, &mock.webhook, QUICK);
    assert_eq!([mock.next().answer(500), mock.next().answer(200)], [100, 100]);
    let results = await_results(&store, |results| results[0].delivered);
    assert_eq!(results.iter().filter(|entry| entry.body.is_none()).count(), 2 * MAX_PARALLEL_REQUESTS);
}

#[test]
fn pages_run_newest_first_through_delivered_and_waiting_results() {
    let (mock, (_dir, store)) = (Mock::new(), store_with([0, 3, 6]));
    let sender = ResultSender::start(&store, Some(mock.webhook.clone()));
    assert_eq!((0..3).map(|_| mock.next().answer(200)).sum::<u64>(), 9);
    await_results(&store, all_delivered);
    sender.stop();
    finish(&store, [1, 2, 4, 5]);
    ResultSender::start(&store, None).wake();

    for limit in 0..9 {
        let (mut seen, mut before) = (Vec::new(), None);
        loop {
            let page = list(&store, before, limit).unwrap();
            assert!((1..=limit.max(1)).contains(&page.results.len()));
            seen.extend(page.results.iter().map(|entry| (entry.id, entry.delivered)));
            let Some(next) = page.next else { break };
            before = Some(next.to_string().parse().unwrap());
        }
        assert_eq!(seen, [6, 4, 5, 2, 3, 0, 1].map(|number| (id(number), number % 3 == 0)));
    }
    let expected = serde_json::json!({
        "results": [{ "id": id(6), "endedAt": 3, "delivered": true, "attempts": 1, "body": { "n": 6 } }],
        "next": format!("3_{}", id(6)),
    });
    assert_eq!(serde_json::to_value(list(&store, None, 1).unwrap()).unwrap(), expected);
    assert!(["", "3", "x_y", "3_"].iter().all(|text| text.parse::<Cursor>().is_err()));
}

#[test]
fn https_reaches_only_a_trusted_receiver() {
    use std::io::{BufRead, Write};

    use ureq::tls::{Certificate, RootCerts};

    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::try_from(made.signing_key.serialize_der()).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(crate::net::crypto_provider())
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key))
        .map(std::sync::Arc::new)
        .unwrap();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = Webhook { url: format!("https://{}/", listener.local_addr().unwrap()), secret: "secret".into() };
    let receiver = std::thread::spawn(move || {
        let hear = |socket: std::io::Result<std::net::TcpStream>| {
            let tls = rustls::ServerConnection::new(config.clone()).unwrap();
            let (mut stream, mut request) = (rustls::StreamOwned::new(tls, socket.unwrap()), Vec::new());
            stream.read_until(b'}', &mut request).ok()?;
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").ok().map(|()| request.ends_with(b"\r\n\r\n{}"))
        };
        listener.incoming().take(2).map(hear).collect::<Vec<_>>()
    });

    let post =
        |roots| Endpoint::trusting(roots, &webhook, Duration::from_secs(30)).unwrap().post(Uuid::nil(), 0, b"{}");
    assert!(post(RootCerts::WebPki).unwrap_err().contains("UnknownIssuer"));
    assert_eq!(post([Certificate::from_der(made.cert.der()).to_owned()].into()), Ok(()));
    assert_eq!(receiver.join().unwrap(), [None, Some(true)]);
}
