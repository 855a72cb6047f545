//! `GET /api/status`: each core over the last second or so.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Admin;
use super::metrics::resident_bytes;
use super::reply::{self, Response};
use crate::host::stats::{GameStats, Timings};
use crate::shard::node::Node;
use crate::shard::queries::Report;

/// An answer is given again for this long, so many dashboards cost the cores no more than one.
const SHORTEST_WINDOW: Duration = Duration::from_millis(500);
/// Reports older than this say nothing of the present.
const LONGEST_WINDOW: Duration = Duration::from_secs(5);
const MAX_FAULTS: usize = 50;

pub struct Sample {
    taken: Instant,
    reports: Vec<Option<Report>>,
    answer: Value,
}

pub(super) async fn get(admin: &Admin) -> Response {
    let mut latest = admin.sample.lock().await;
    let earlier = match latest.take_if(|sample| sample.taken.elapsed() >= SHORTEST_WINDOW) {
        None if latest.is_some() => return reply::json(&latest.as_ref().map(|sample| &sample.answer)),
        Some(sample) if sample.taken.elapsed() <= LONGEST_WINDOW => sample.reports,
        _ => {
            let reports = admin.cores.reports().await;
            tokio::time::sleep(SHORTEST_WINDOW).await;
            reports
        }
    };
    let reports = admin.cores.reports().await;
    let answer = describe(&admin.node, &earlier, &reports);
    reply::json(&latest.insert(Sample { taken: Instant::now(), reports, answer }).answer)
}

fn describe(node: &Node, earlier: &[Option<Report>], reports: &[Option<Report>]) -> Value {
    let cores = earlier
        .iter()
        .zip(reports)
        .map(|(then, now)| now.as_ref().map(|now| describe_core(then.as_ref().unwrap_or(now), now)));
    let mut faults: Vec<_> = reports.iter().flatten().flat_map(|report| &report.host.stats.faults).collect();
    faults.sort_by_key(|fault| Reverse(fault.last_ms));
    faults.truncate(MAX_FAULTS);
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "startedAt": node.clock.boot_ms,
        "now": node.clock.now_ms(),
        "unready": node.health().unready,
        "memoryBytes": resident_bytes(),
        "cores": cores.collect::<Vec<_>>(),
        "cluster": node.cluster.as_ref().map(|cluster| json!({ "nodes": cluster.nodes() })),
        "faults": faults,
    })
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
