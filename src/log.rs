//! The log: one line for each event, on stderr. A thread of its own writes it, so a slow reader holds up no shard.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::Deserialize;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::{self, Targets};
use tracing_subscriber::fmt::{self, MakeWriter};
use tracing_subscriber::prelude::*;

const MAX_WAITING_LINES: usize = 4_096;
const MAX_LINE_BYTES: usize = 8 << 10;
/// How long the exit waits for a reader that takes nothing.
const FLUSH_PATIENCE: Duration = Duration::from_secs(5);
/// Below `info`, these libraries quote URLs, headers and queries.
const INDISCREET: [&str; 5] = ["ureq", "rustls", "tungstenite", "tokio_postgres", "postgres"];

static QUEUE: OnceLock<SyncSender<Entry>> = OnceLock::new();
static DROPPED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// Set on the log's own thread, whose lines must not find the queue full.
    static DIRECT: Cell<bool> = const { Cell::new(false) };
}

/// The `[log]` table.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    level: Threshold,
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Threshold {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json,
}

enum Entry {
    Line(Vec<u8>),
    /// Its sender waits until this is dropped.
    Flush(#[expect(dead_code, reason = "dropping it is the signal")] SyncSender<()>),
}

/// Dropping it waits until every line is written.
pub(crate) struct Log(());

impl Log {
    /// A game's `main` may have set up its own subscriber, which then stays.
    pub(crate) fn start(config: Config) -> io::Result<Self> {
        let (sender, entries) = mpsc::sync_channel(MAX_WAITING_LINES);
        thread::Builder::new().name("log".into()).spawn(move || write_all(&entries))?;

        let journal = is_journal();
        let lines = fmt::layer().with_target(false).with_writer(Queue { sender: sender.clone(), journal });
        let lines = match config.format {
            Format::Json => lines.json().flatten_event(true).boxed(),
            Format::Text if journal => lines.with_ansi(false).without_time().with_level(false).boxed(),
            Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        };
        let asked = env::var("RUST_LOG").ok().and_then(|list| parse_targets(&list));
        let usual = || format!("{:?},glommio=error,sled=warn", config.level).parse().expect("they are all levels");
        let discreet = filter::filter_fn(|event| {
            *event.level() <= Level::INFO || !INDISCREET.iter().any(|name| event.target().starts_with(name))
        });
        let subscriber = tracing_subscriber::registry().with(lines).with(discreet);
        _ = subscriber.with(asked.unwrap_or_else(usual)).try_init();
        _ = QUEUE.set(sender);
        Ok(Self(()))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        flush();
    }
}

/// `Targets` would take an empty item for the level `error`.
fn parse_targets(list: &str) -> Option<Targets> {
    let items: Vec<_> = list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    items.join(",").parse().ok().filter(|_| !items.is_empty())
}

/// Waits until every line is written, before the process ends.
fn flush() {
    let Some(queue) = QUEUE.get() else { return };
    let deadline = Instant::now() + FLUSH_PATIENCE;
    let (signal, flushed) = mpsc::sync_channel(0);
    while queue.try_send(Entry::Flush(signal.clone())).is_err() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    drop(signal);
    _ = flushed.recv_timeout(deadline.saturating_duration_since(Instant::now()));
}

/// Ends the process with status 1. The reason goes straight to stderr, because the log's queue may be full.
pub(crate) fn exit(reason: impl std::fmt::Display) -> ! {
    flush();
    _ = writeln!(io::stderr(), "tickshard: {reason}");
    std::process::exit(1)
}

/// Runs the body of a thread that the server cannot do without, and ends the process if it panics.
pub(crate) fn exit_on_panic<T>(thread: &str, body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| exit(format_args!("{thread} panicked")))
}

/// Keeps a failure that repeats from flooding the log.
pub(crate) struct Throttle {
    interval: Duration,
    last: Option<Instant>,
}

impl Throttle {
    /// Allows one line in each `interval`.
    pub(crate) fn new(interval: Duration) -> Self {
        Self { interval, last: None }
    }

    /// Whether to log now. If so, the next interval begins.
    pub(crate) fn allows(&mut self) -> bool {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= self.interval);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}

/// Lines that found the queue full, since the start.
pub(crate) fn dropped_lines() -> u64 {
    DROPPED.load(Relaxed)
}

fn write_all(entries: &Receiver<Entry>) {
    DIRECT.set(true);
    let mut reported = 0;
    for entry in entries {
        if let Entry::Line(line) = &entry {
            _ = io::stderr().write_all(line);
        }
        let dropped = dropped_lines();
        if dropped > reported {
            tracing::warn!(lines = dropped - reported, "the log was read too slowly, and lost lines");
            reported = dropped;
        }
    }
}

/// systemd names the journal's stream, which a child with another stderr may have inherited.
fn is_journal() -> bool {
    let stderr = rustix::fs::fstat(io::stderr().as_fd()).map(|stat| format!("{}:{}", stat.st_dev, stat.st_ino));
    stderr.is_ok_and(|stderr| env::var("JOURNAL_STREAM") == Ok(stderr))
}

struct Queue {
    sender: SyncSender<Entry>,
    journal: bool,
}

/// Gets one whole event in one write.
struct Line<'a> {
    sender: &'a SyncSender<Entry>,
    prefix: &'static str,
}

impl<'a> MakeWriter<'a> for Queue {
    type Writer = Line<'a>;

    fn make_writer(&'a self) -> Line<'a> {
        Line { sender: &self.sender, prefix: "" }
    }

    /// The journal takes a line's priority from its start.
    fn make_writer_for(&'a self, event: &Metadata) -> Line<'a> {
        let prefix = match *event.level() {
            _ if !self.journal => "",
            Level::ERROR => "<3>",
            Level::WARN => "<4>",
            Level::INFO => "<6>",
            _ => "<7>",
        };
        Line { sender: &self.sender, prefix }
    }
}

impl Write for Line<'_> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.trim_ascii_end());
        // A player's text must not start a line of its own.
        let text = text[..text.floor_char_boundary(MAX_LINE_BYTES)].replace('\n', "\\n").replace('\r', "\\r");
        let line = format!("{}{text}\n", self.prefix).into_bytes();
        if DIRECT.get() {
            io::stderr().write_all(&line)?;
        } else if self.sender.try_send(Entry::Line(line)).is_err() {
            DROPPED.fetch_add(1, Relaxed);
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_empty_items_in_a_list_of_targets_change_nothing() {
        assert_eq!(parse_targets(",info, sled=warn,"), Some("info,sled=warn".parse().unwrap()));
        assert_eq!([parse_targets(" "), parse_targets("sled=loud")], [None, None]);
    }
}
