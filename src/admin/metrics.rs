//! `GET /metrics`. `docs/metrics.md` lists them all.

use std::fs;

use rustix::process::{Resource, getrlimit};
use rustix::time::ClockId;

use super::exposition::Exposition;
use super::reply::{self, Response};
use super::{Admin, services};
use crate::cluster::NodeReport;
use crate::host::stats::GameStats;
use crate::host::{HostReport, RoomCounts};
use crate::shard::node::Node;
use crate::shard::queries::{Report, cpu_time};
use crate::{log, service};

pub(super) async fn scrape(admin: &Admin) -> Response {
    let mut out = Exposition::default();
    for (core, report) in admin.cores.reports().await.iter().enumerate() {
        let core = core.to_string();
        out.gauge("tickshard_core_up", "Whether the core answered.", &[("core", &core)], report.is_some().into());
        let Some(report) = report else { continue };
        of_core(&mut out, &core, report);
        of_relay(&mut out, &core, report);
        of_services(&mut out, &core, &services::sum(&admin.node, [report]));
        if admin.node.cluster.is_some() {
            let help = "Clients whose rooms are on other nodes.";
            out.gauge("tickshard_cluster_forwarded", help, &[("core", &core)], report.forwarded as f64);
        }
        let (kinds, HostReport { stats, rooms, .. }) = (admin.node.setup.games.load(), &report.host);
        for ((kind, stats), rooms) in kinds.iter().zip(&stats.games).zip(rooms) {
            of_game(&mut out, &core, kind.name, stats, rooms);
        }
    }
    of_server(&mut out, &admin.node);
    if let Some(cluster) = &admin.node.cluster {
        of_cluster(&mut out, &cluster.nodes());
        of_dropped_messages(&mut out, "links", cluster.dropped_messages());
    }
    of_process(&mut out, &admin.node);
    reply::whole("text/plain; version=0.0.4; charset=utf-8", out.into_text())
}

fn of_core(out: &mut Exposition, core: &str, report: &Report) {
    let (labels, Report { net, host: HostReport { stats, .. }, .. }) = ([("core", core)], report);
    let with = |name, value| [("core", core), (name, value)];
    out.counter("tickshard_core_cpu_seconds_total", "CPU time of the core.", &labels, report.cpu_time.as_secs_f64());
    out.gauge("tickshard_sockets", "Open sockets of every kind.", &labels, report.sockets as f64);
    out.counter("tickshard_accepted_total", "Connections accepted.", &labels, net.accepted as f64);
    for (direction, bytes, frames) in [("in", net.bytes_in, net.frames_in), ("out", net.bytes_out, net.frames_out)] {
        let labels = with("direction", direction);
        out.counter("tickshard_network_bytes_total", "Bytes that crossed sockets.", &labels, bytes as f64);
        out.counter("tickshard_network_messages_total", "WebSocket messages, pings and pongs.", &labels, frames as f64);
    }
    for (code, &count) in &net.closes {
        let labels = [("core", core), ("code", &code.to_string())];
        out.counter("tickshard_closes_total", "WebSocket closes that the server began.", &labels, count as f64);
    }
    let own =
        [("file_descriptors", net.refused), ("mailbox", stats.full_mailboxes), ("room_inbox", stats.full_inboxes)];
    own.into_iter().for_each(|(limit, count)| of_limit(out, &with("limit", limit), count));
    of_dropped_messages(out, core, stats.dropped_messages);
    for &(queue, length) in &report.queues {
        out.gauge("tickshard_queue_length", "Items that wait in a queue.", &with("queue", queue), length as f64);
    }
}

/// Clients choose the names of relay games, so those are no label.
fn of_relay(out: &mut Exposition, core: &str, report: &Report) {
    let labels = [("core", core)];
    out.gauge("tickshard_relay_rooms", "Relay rooms.", &labels, report.host.relay_rooms as f64);
    out.gauge(
        "tickshard_relay_connections",
        "Connections to the relay.",
        &labels,
        report.host.relay_connections as f64,
    );
    for (direction, traffic) in [("in", report.host.stats.relay_in), ("out", report.host.stats.relay_out)] {
        let labels = [("core", core), ("direction", direction)];
        out.counter("tickshard_relay_messages_total", "The relay's messages.", &labels, traffic.messages as f64);
        out.counter("tickshard_relay_bytes_total", "Bytes of the relay's messages.", &labels, traffic.bytes as f64);
    }
}

fn of_services(out: &mut Exposition, core: &str, report: &service::Report) {
    let labels = [("core", core)];
    let with = |name, value| [("core", core), (name, value)];
    for (name, queue) in &report.queues {
        let (labels, waited_s) = (with("queue", name.as_str()), queue.waited_ms as f64 / 1e3);
        out.gauge("tickshard_waiting_players", "Players who wait for a match.", &labels, queue.waiting as f64);
        out.counter("tickshard_matches_total", "Matches that a queue made.", &labels, queue.matches as f64);
        out.counter("tickshard_matched_players_total", "Players matched.", &labels, queue.matched_players as f64);
        out.counter("tickshard_match_wait_seconds_total", "How long matched players waited.", &labels, waited_s);
    }
    for (game, &rooms) in &report.findable_rooms {
        out.gauge("tickshard_findable_rooms", "Rooms that have a code.", &with("game", game), rooms as f64);
    }
    for (stat, &players) in &report.leaderboards {
        out.gauge("tickshard_ranked_players", "Players on a leaderboard.", &with("stat", stat), players as f64);
    }
    out.gauge("tickshard_parties", "Parties that players have formed.", &labels, report.parties as f64);
    out.gauge("tickshard_profiles", "Profiles in memory.", &labels, report.profiles as f64);
    out.gauge("tickshard_bans", "Players on the list of bans.", &labels, report.bans as f64);
}

fn of_game(out: &mut Exposition, core: &str, game: &str, stats: &GameStats, counts: &RoomCounts) {
    let labels = [("core", core), ("game", game)];
    let with = |name, value| [("core", core), ("game", game), (name, value)];
    for (status, rooms) in [("ticking", counts.ticking), ("awake", counts.awake)] {
        out.gauge("tickshard_rooms", "Rooms in memory.", &with("status", status), rooms as f64);
    }
    out.gauge("tickshard_connections", "Players and spectators in rooms.", &labels, counts.connections as f64);
    out.histogram("tickshard_tick_seconds", "How long a tick and its patches took.", &labels, &stats.tick_time);
    out.histogram("tickshard_tick_lateness_seconds", "How late a tick began.", &labels, &stats.tick_lateness);
    out.histogram("tickshard_save_seconds", "How long a save took to be confirmed.", &labels, &stats.save_time);
    out.counter("tickshard_saved_bytes_total", "Bytes of rooms saved.", &labels, stats.saved_bytes as f64);
    out.counter("tickshard_sent_bytes_total", "Bytes sent, before compression.", &labels, stats.bytes_out as f64);
    out.counter("tickshard_commands_total", "Commands applied.", &labels, stats.commands.applied as f64);
    for (cause, count) in stats.commands.refusals() {
        out.counter("tickshard_refusals_total", "Commands refused.", &with("cause", cause), count as f64);
    }
    out.counter("tickshard_faults_total", "Hooks, loads and saves that failed.", &labels, stats.faults as f64);
    out.counter("tickshard_lost_timers_total", "Timers whose hooks failed.", &labels, stats.lost_timers as f64);
}

fn of_dropped_messages(out: &mut Exposition, core: &str, count: u64) {
    let help = "Messages between rooms that were dropped. Their senders repeat them.";
    out.counter("tickshard_dropped_messages_total", help, &[("core", core)], count as f64);
}

fn of_limit(out: &mut Exposition, labels: &[(&'static str, &str)], count: u64) {
    out.counter("tickshard_limit_refusals_total", "Connections and requests turned away.", labels, count as f64);
}

fn of_server(out: &mut Exposition, node: &Node) {
    out.gauge("tickshard_build_info", "Always 1.", &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    out.gauge("tickshard_ready", "Whether newcomers are served.", &[], node.health().unready.is_none().into());
    out.gauge("tickshard_store_healthy", "Whether the store can write.", &[], node.store.is_healthy().into());
    out.gauge("tickshard_store_bytes", "The size of all saved records.", &[], node.store.size_bytes() as f64);
    let written = node.store.written();
    out.counter("tickshard_store_written_bytes_total", "Bytes that the store wrote.", &[], written.bytes as f64);
    out.counter("tickshard_store_syncs_total", "Writes that the store waited for.", &[], written.syncs as f64);
    out.gauge("tickshard_rooms_set_aside", "Rooms that hung a core.", &[], node.setup.set_aside.len() as f64);
    out.counter("tickshard_log_lines_dropped_total", "Lines that the log lost.", &[], log::dropped_lines() as f64);
    node.setup.admission.refusals().for_each(|(limit, count)| of_limit(out, &[("limit", limit)], count));
}

fn of_cluster(out: &mut Exposition, nodes: &[NodeReport]) {
    out.gauge("tickshard_cluster_nodes", "Nodes that hold a lease.", &[], nodes.len() as f64);
    for NodeReport { address, slots, .. } in nodes {
        out.gauge(
            "tickshard_cluster_slots",
            "Slots that a node owns.",
            &[("node", &address.to_string())],
            *slots as f64,
        );
    }
}

fn of_process(out: &mut Exposition, node: &Node) {
    let cpu_s = cpu_time(ClockId::ProcessCPUTime).as_secs_f64();
    out.counter("process_cpu_seconds_total", "CPU time of all threads.", &[], cpu_s);
    out.gauge("process_start_time_seconds", "When it started, in Unix time.", &[], node.clock.boot_ms as f64 / 1e3);
    let most = getrlimit(Resource::Nofile).current.map_or(f64::INFINITY, |most| most as f64);
    out.gauge("process_max_fds", "The limit on open file descriptors.", &[], most);
    if let Ok(descriptors) = fs::read_dir("/proc/self/fd") {
        out.gauge("process_open_fds", "Open file descriptors.", &[], descriptors.count() as f64);
    }
    if let Some(bytes) = resident_bytes() {
        out.gauge("process_resident_memory_bytes", "Resident memory.", &[], bytes as f64);
    }
}

pub(crate) fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1)?;
    kib.parse::<u64>().ok().map(|kib| kib << 10)
}
