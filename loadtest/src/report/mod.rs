//! Results in words. The terminal and the HTML page show the same [`Report`].

mod chart;
mod html;
mod outputs;
pub mod progress;
pub mod units;

use std::fmt;

pub use outputs::Outputs;
use units::{count, figure, ms, plural};

use crate::capacity::Capacity;
use crate::outcome::{Outcome, Spread, latency_name};
use crate::scenario::{Protocol, Scenario};
use crate::verdict::{Limit, Verdict};

const SPREAD_HEADINGS: [&str; 5] = ["p50", "p90", "p99", "p99.9", "max"];

pub struct Report<'a> {
    verdict: Verdict,
    headline: String,
    /// What follows from the headline, or explains it.
    findings: Vec<String>,
    run: &'a Outcome,
    search: Option<&'a Capacity>,
}

impl<'a> Report<'a> {
    pub fn of_run(run: &'a Outcome) -> Self {
        let players = plural(run.scenario.players.0, "player");
        let headline = match run.verdict() {
            Verdict::Interrupted => format!("Interrupted with {players}"),
            verdict => format!("Goal {} with {players}", verdict.word()),
        };
        let findings = run.misses.iter().cloned().chain(refusal_finding(run)).collect();
        Self { verdict: run.verdict(), headline, findings, run, search: None }
    }

    pub fn of_search(search: &'a Capacity) -> Self {
        let players = plural(search.players, "player");
        let headline = match (search.players, search.limit) {
            (0, _) if search.interrupted => "Interrupted before any run met the goal".into(),
            (0, _) => "No run met the goal".into(),
            (_, Limit::Server) => format!("The server holds {players}"),
            _ => format!("The server holds at least {players}"),
        };
        let findings = [
            (!search.met && search.need > 1).then(|| format!("{} are needed", count(search.need as f64))),
            search.players_per_core.map(|players| format!("{} players per core", count(players))),
            search.down_mbit_s.zip(search.up_mbit_s).map(|(down, up)| {
                format!("they need {} Mbit/s from the server and {} Mbit/s to it", figure(down), figure(up))
            }),
            refusal_finding(search.telling_run()),
            Some(search.limit_detail.clone()),
        ];
        let findings = findings.into_iter().flatten().collect();
        Self { verdict: search.verdict(), headline, findings, run: search.telling_run(), search: Some(search) }
    }

    fn subject(&self) -> String {
        let scenario = &self.run.scenario;
        let seated = self.run.players_seated.round();
        let is_short = self.run.measured_s > 0.0 && seated < scenario.players.0 as f64;
        let shortfall = if is_short { format!(", with {} seated on average", count(seated)) } else { String::new() };
        format!(
            "{}: {} in {}, measured for {:.0} s{shortfall}",
            scenario.game.0,
            plural(scenario.players.0, "player"),
            plural(scenario.rooms(), if scenario.protocol == Protocol::Relay { "relay room" } else { "room" }),
            self.run.measured_s
        )
    }

    fn spreads(&self) -> impl Iterator<Item = (&'static str, [String; 5])> {
        let run = self.run;
        let all = [(latency_name(&run.scenario), &run.latency_ms), ("Tick jitter", &run.tick_jitter_ms)];
        all.into_iter().chain([("Find a room", &run.find_ms), ("Join", &run.join_ms)]).filter_map(|(name, spread)| {
            let &Spread { p50, p90, p99, p99_9, max, .. } = spread.as_ref()?;
            Some((name, [p50, p90, p99, p99_9, max].map(figure)))
        })
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Outcome { scenario, traffic, generator, .. } = self.run;
        let (sent, answered) = (count(traffic.sent_per_s), count(traffic.answered_per_s));
        let mut facts = vec![("Goal", goal(scenario))];
        facts.push(match scenario.protocol {
            Protocol::Rooms => ("Commands", format!("{sent} sent and {answered} acked a second")),
            Protocol::Relay => ("Messages", format!("{sent} sent and {answered} timed deliveries a second")),
        });
        if scenario.input.is_some() {
            let (inputs, paces) = (count(traffic.inputs_per_s), plural(traffic.paces as usize, "correction"));
            facts.push(("Inputs", format!("{inputs} sent a second, with {paces} of their pace")));
        }
        let refusals = self.run.refusals.commonest_first().into_iter();
        facts.extend(refusals.map(|(reason, times)| ("Refused", format!("{} × {reason}", count(times as f64)))));
        let (checked, compared) = (count(traffic.checked as f64), count(traffic.compared as f64));
        let each_player = traffic.down_bytes_per_player_s.zip(traffic.up_bytes_per_player_s);
        let each_player =
            each_player.map(|(down, up)| format!("gets {} and sends {} bytes a second", count(down), count(up)));
        let (down_mbit, up_mbit) = (figure(traffic.down_mbit_s), figure(traffic.up_mbit_s));
        facts.extend([
            ("Frames", format!("{} a second", count(traffic.frames_per_s))),
            ("Checked", format!("{checked} messages decoded, {compared} compared")),
            ("Each player", each_player.unwrap_or("unknown".into())),
            ("Bandwidth", format!("{down_mbit} Mbit/s from the server and {up_mbit} to it, with TCP/IP headers")),
        ]);
        let turnover = [
            ("Churn", traffic.players_replaced, "replaced"),
            ("Sent away", traffic.players_sent_away, "dismissed by the game"),
            ("Slow readers", traffic.slow_readers_dropped, "dropped by the server"),
        ];
        for (name, players, fate) in turnover.into_iter().filter(|(_, players, _)| *players > 0) {
            facts.push((name, format!("{} {fate}", plural(players as usize, "player"))));
        }
        facts.extend(self.server_facts());
        let (threads, lag) = (plural(generator.threads, "thread"), ms(generator.lag_ms));
        facts.push(("Generator", format!("{threads}, {:.0}% of a core, {lag} behind", generator.cpu_percent)));
        facts
    }

    fn server_facts(&self) -> Vec<(&'static str, String)> {
        let Some(server) = &self.run.server else { return vec![("Server", "CPU and memory unknown".into())] };
        let per_frame = server.cpu_us_per_frame.map(|us| format!(", {} µs a frame", figure(us))).unwrap_or_default();
        let [empty, start, end, peak] =
            [server.memory_empty_mb, server.memory_start_mb, server.memory_end_mb, server.memory_peak_mb].map(figure);
        let per_player =
            server.memory_per_player_kb.map(|kb| format!("; {} KB a player", figure(kb))).unwrap_or_default();
        vec![
            ("Server", format!("{}, on {}", server.process, plural(server.cores, "core"))),
            ("CPU", format!("{}% of a core{per_frame}", figure(server.cpu_percent))),
            ("Memory", format!("{empty} MB empty, {start} to {end} measured, {peak} peak{per_player}")),
        ]
    }
}

fn goal(scenario: &Scenario) -> String {
    let goal = &scenario.goal;
    let within = |name: &str, limit_ms: f64| format!("p{} {name} within {limit_ms} ms", goal.percentile.0);
    let parts = [
        (scenario.rate.0 > 0.0).then(|| within(&latency_name(scenario).to_lowercase(), goal.latency_ms.0)),
        goal.tick_jitter_ms.map(|limit_ms| within("tick jitter", limit_ms.0)),
        goal.find_ms.map(|limit_ms| within("time to find a room", limit_ms.0)),
        Some("nothing lost".into()),
        (scenario.rate.0 > 0.0 && scenario.protocol == Protocol::Rooms)
            .then(|| format!("at most {}% refused", count(goal.refused.0 * 100.0))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// One run of a search, in a word or three.
fn step_verdict(run: &Outcome) -> &'static str {
    match (run.verdict(), run.limit()) {
        (Verdict::Missed, Limit::Generator) => "missed (generator)",
        (Verdict::Missed, Limit::OtherWork) => "missed (other work)",
        (verdict, _) => verdict.word(),
    }
}

/// A goal that was met says less about the server when part of the load was refused.
fn refusal_finding(run: &Outcome) -> Option<String> {
    let share = run.tally.refused_share();
    let finding = format!("the game refused {}% of the commands, which were not timed", figure(share * 100.0));
    (run.met && share > 0.0).then_some(finding)
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cells = |cells: [String; 5]| cells.map(|cell| format!("{cell:>9}")).concat();
        writeln!(out, "\n{}\n\n  {:16}{}", self.subject(), "ms", cells(SPREAD_HEADINGS.map(String::from)))?;
        self.spreads().try_for_each(|(name, spread)| writeln!(out, "  {name:16}{}", cells(spread)))?;
        writeln!(out)?;
        self.facts().iter().try_for_each(|(name, fact)| writeln!(out, "  {name:16}{fact}"))?;
        writeln!(out)?;
        self.run.notes.iter().try_for_each(|note| writeln!(out, "{note}\n"))?;
        writeln!(out, "{}", self.headline)?;
        self.findings.iter().try_for_each(|finding| writeln!(out, "  - {finding}"))
    }
}
