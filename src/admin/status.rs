//! `GET /api/status`: each core over the last second or so, and what has gone wrong.

use std::cmp::Reverse;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};

use super::metrics::resident_bytes;
use super::reply::{self, Response};
use super::stuck::{Progress, StuckHook};
use super::{Admin, problems, services};
use crate::host::stats::{GameStats, Timings};
use crate::set_aside;
use crate::shard::node::Node;
use crate::shard::queries::Report;

/// An answer is given again for this long, so many dashboards cost the cores no more than one.
const SHORTEST_WINDOW: Duration = Duration::from_millis(500);
/// Reports older than this say nothing of the present.
const LONGEST_WINDOW: Duration = Duration::from_secs(5);
const MAX_FAULTS: usize = 50;

/// What earlier requests have learnt.
pub(super) struct History {
    /// The last report of each core, however old. A core that is stuck still has the faults that it had then.
    reports: Vec<Option<Report>>,
    answer: Option<(Instant, Value)>,
    /// The faults that set rooms aside, in earlier runs of the server.
    set_aside: Vec<Fault>,
}

/// One row of the list of faults.
#[derive(Clone, Serialize)]
struct Fault {
    #[serde(rename = "at")]
    last_ms: u64,
    room: String,
    hook: String,
    message: String,
    count: u64,
}

pub(super) async fn get(admin: &Admin) -> Response {
    let (node, mut history) = (&*admin.node, admin.history.lock().await);
    match &history.answer {
        Some((given, answer)) if given.elapsed() < SHORTEST_WINDOW => return reply::json(answer),
        Some((given, _)) if given.elapsed() <= LONGEST_WINDOW => {}
        _ => {
            history.keep(admin.cores.reports().await);
            tokio::time::sleep(SHORTEST_WINDOW).await;
        }
    }
    let progress = Progress::of(node);
    let reports = admin.cores.reports().await;
    let windows = history.reports.iter().zip(&reports);
    let cores: Vec<_> = windows.map(|(then, now)| Some(describe_core(then.as_ref()?, now.as_ref()?))).collect();
    history.keep(reports);

    let silent = (0..cores.len()).filter(|&core| cores[core].is_none());
    let silent: Vec<_> = silent.map(|core| (core, progress.stuck_hook(node, core))).collect();
    let games = history.reports.iter().flatten().flat_map(|report| &report.host.stats.games);
    let lost_timers = history.reports.iter().flatten().flat_map(|report| &report.host.stats.lost_timers);
    let stuck_hooks = silent.iter().filter(|(_, stuck)| stuck.is_some()).count() as u64;
    let answer = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "startedAt": node.clock.boot_ms,
        "now": node.clock.now_ms(),
        "unready": node.health().unready,
        "problems": problems::list(node, &silent, lost_timers.collect()),
        "memoryBytes": resident_bytes(),
        "cores": cores,
        "services": services::sum(node, history.reports.iter().flatten()),
        "cluster": node.cluster.as_ref().map(|cluster| json!({ "nodes": cluster.nodes() })),
        "faults": history.faults(&silent, node.clock.now_ms()),
        "faultCount": games.map(|game| game.faults).sum::<u64>() + stuck_hooks,
    });
    reply::json(&history.answer.insert((Instant::now(), answer)).1)
}

impl History {
    pub(super) fn new(node: &Node, data_dir: &Path) -> Self {
        let fault = |room| {
            let (hook, last_ms) = set_aside::cause(data_dir, room).unwrap_or(("unknown".into(), node.clock.boot_ms));
            let message = "it never returned, so the server stopped and set the room aside".into();
            Fault { last_ms, room: room.to_string(), hook, message, count: 1 }
        };
        let reports = node.mailboxes.iter().map(|_| None).collect();
        Self { reports, answer: None, set_aside: node.setup.set_aside.iter().map(fault).collect() }
    }

    fn keep(&mut self, reports: Vec<Option<Report>>) {
        self.reports.iter_mut().zip(reports).filter(|(_, new)| new.is_some()).for_each(|(old, new)| *old = new);
    }

    /// The newest is first.
    fn faults(&self, silent: &[(usize, Option<StuckHook>)], now_ms: u64) -> Vec<Fault> {
        let stuck = silent.iter().filter_map(|(_, stuck)| stuck.as_ref()).map(|StuckHook { room, hook }| Fault {
            last_ms: now_ms,
            room: room.clone(),
            hook: hook.clone(),
            message: "it has not returned".into(),
            count: 1,
        });
        let reported = self.reports.iter().flatten().flat_map(|report| &report.host.stats.faults).map(|fault| Fault {
            last_ms: fault.last_ms,
            room: fault.room.clone(),
            hook: fault.hook.into(),
            message: fault.message.clone(),
            count: fault.count,
        });
        let mut faults: Vec<_> = stuck.chain(reported).chain(self.set_aside.iter().cloned()).collect();
        faults.sort_by_key(|fault| Reverse(fault.last_ms));
        faults.truncate(MAX_FAULTS);
        faults
    }
}

fn describe_core(then: &Report, now: &Report) -> Value {
    let window_s = (now.at_us - then.at_us).max(1) as f64 / 1e6;
    let rate = |count: fn(&Report) -> u64| ((count(now) - count(then)) as f64 / window_s).round();
    let spread = |timings: fn(&GameStats) -> &Timings| {
        let mut window_us = Timings::default().histogram_us;
        for (then, now) in then.host.stats.games.iter().zip(&now.host.stats.games) {
            window_us += &timings(now).histogram_us;
            window_us -= &timings(then).histogram_us;
        }
        let ms = |quantile| window_us.value_at_quantile(quantile) as f64 / 1e3;
        (!window_us.is_empty()).then(|| json!({ "p50": ms(0.5), "p99": ms(0.99), "max": ms(1.0) }))
    };
    json!({
        "load": rate(|report| report.cpu_time.as_micros() as u64) / 1e6,
        "rooms": now.host.rooms.iter().map(|game| game.ticking + game.awake).sum::<usize>() + now.host.relay_rooms,
        "connections": now.host.rooms.iter().map(|game| game.connections).sum::<usize>() + now.host.relay_connections,
        "bytesInPerSecond": rate(|report| report.net.bytes_in),
        "bytesOutPerSecond": rate(|report| report.net.bytes_out),
        "tickMs": spread(|game| &game.tick_time),
        "latenessMs": spread(|game| &game.tick_lateness),
    })
}
