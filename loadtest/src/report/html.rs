//! One page that needs no other file and runs no script. maud escapes every value.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Chart, Point};
use super::units::{count, figure};
use super::{Report, SPREAD_HEADINGS, step_verdict};
use crate::capacity::Capacity;
use crate::meter::Times;
use crate::outcome::{Outcome, latency_name};
use crate::run::{Phase, Sample};

pub fn page(report: &Report) -> Markup {
    let run = report.run;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (run.scenario.game.0) ": " (report.headline) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header class=(report.verdict.word()) {
                    p { "tickshard load test" }
                    h1 { (report.headline) }
                    p { (report.subject()) }
                    ul { @for finding in &report.findings { li { (finding) } } }
                }
                @for note in &run.notes { p.note { (note) } }
                (tiles(run))
                @if let Some(search) = report.search { (search_section(search)) }
                h2 { "The run with " (count(run.scenario.players.0 as f64)) " players" }
                .charts { (spread_chart(run)) (timeline_charts(run)) }
                h2 { "Figures" }
                .card {
                    table.numbers {
                        tr { th { "ms" } @for heading in SPREAD_HEADINGS { th { (heading) } } }
                        @for (name, cells) in report.spreads() {
                            tr { th { (name) } @for cell in cells { td { (cell) } } }
                        }
                    }
                }
                .card { table { @for (name, fact) in report.facts() { tr { th { (name) } td { (fact) } } } } }
                details.card {
                    summary { "Settings" }
                    pre { (toml::to_string(&run.scenario).unwrap_or_default()) }
                }
            }
        }
    }
}

fn tiles(run: &Outcome) -> Markup {
    let latency = format!("{}, p{}", latency_name(&run.scenario), run.scenario.goal.percentile.0);
    let server = run.server.as_ref();
    let tiles = [
        (&*latency, run.goal_latency_ms, "ms"),
        ("Tick jitter, p99", run.tick_jitter_ms.as_ref().map(|spread| spread.p99), "ms"),
        ("Server CPU", server.map(|server| server.cpu_percent), "% of a core"),
        ("Server memory", server.map(|server| server.memory_peak_mb), "MB"),
        ("Bandwidth out", Some(run.traffic.down_mbit_s), "Mbit/s"),
    ];
    html! {
        .tiles {
            @for (name, value, unit) in tiles {
                @if let Some(value) = value { .card { (name) b { (figure(value)) " " small { (unit) } } } }
            }
        }
    }
}

fn search_section(search: &Capacity) -> Markup {
    let mut runs: Vec<&Outcome> = search.runs.iter().collect();
    runs.sort_by_key(|run| run.scenario.players.0);
    let line = |value: fn(&Outcome) -> Option<f64>| -> Vec<Point> {
        runs.iter().filter_map(|run| Some((run.scenario.players.0 as f64, value(run)?))).collect()
    };
    let server_cpu = |run: &Outcome| run.server.as_ref().map(|server| server.cpu_percent);
    let scenario = &search.telling_run().scenario;
    let percentile = format!("p{}", scenario.goal.percentile.0);
    let by_players =
        |title, unit, lines, goal| Chart { title, unit, lines, goal, x_title: "players", ..Chart::default() };
    let latency = vec![(&*percentile, line(|run| run.goal_latency_ms))];
    let cpu = vec![("server", line(server_cpu)), ("generator", line(|run| Some(run.generator.cpu_percent)))];
    html! {
        h2 { "The search" }
        .charts {
            (by_players(latency_name(scenario), "ms", latency, Some(scenario.goal.latency_ms.0)).draw())
            (by_players("CPU", "% of a core", cpu, None).draw())
        }
        .card {
            table.numbers {
                tr { th { "Players" } th { "Goal" } th { (percentile) " ms" } th { "Server CPU %" } th { "Mbit/s" } }
                @for run in &runs {
                    tr {
                        th { (count(run.scenario.players.0 as f64)) }
                        td class=(run.verdict().word()) { (step_verdict(run)) }
                        @for value in [run.goal_latency_ms, server_cpu(run), Some(run.traffic.down_mbit_s)] {
                            td { (value.map_or("unknown".into(), figure)) }
                        }
                    }
                    @for miss in &run.misses { tr.reason { td colspan="5" { (miss) } } }
                }
            }
        }
    }
}

fn spread_chart(run: &Outcome) -> Markup {
    // Each whole x is one more nine.
    let line = |times: &Times| -> Vec<Point> {
        let nines = (0..=80).map(|step| f64::from(step) / 20.0);
        nines.filter_map(|nines| Some((nines, times.percentile_ms(100.0 - 100.0 / 10_f64.powf(nines))?))).collect()
    };
    Chart {
        title: "Percentiles",
        unit: "ms",
        x_title: "percentile",
        x_names: &["0", "90", "99", "99.9", "99.99"],
        lines: vec![
            (latency_name(&run.scenario), line(&run.tally.latency)),
            ("Tick jitter", line(&run.tally.tick_jitter)),
        ],
        goal: Some(run.scenario.goal.latency_ms.0),
        band: None,
    }
    .draw()
}

fn timeline_charts(run: &Outcome) -> Markup {
    let line = |value: fn(&Sample) -> Option<f64>| -> Vec<Point> {
        run.timeline.iter().filter_map(|sample| Some((sample.at_s, value(sample)?))).collect()
    };
    let measured: Vec<f64> = run.timeline.iter().filter(|at| at.phase == Phase::Measure).map(|at| at.at_s).collect();
    let band = measured.first().zip(measured.last()).map(|(first, last)| (first - 1.0, *last));
    let x_title = "seconds (shaded: measured)";
    let draw = |title, unit, lines, goal| Chart { title, unit, lines, goal, band, x_title, x_names: &[] }.draw();
    let goal = &run.scenario.goal;
    let latency = vec![("p99", line(|at| at.latency_p99_ms)), ("p50", line(|at| at.latency_p50_ms))];
    let jitter = vec![("p99", line(|at| at.tick_jitter_p99_ms))];
    let cpu = vec![("server", line(|at| at.server_cpu_percent)), ("generator", line(|at| at.generator_cpu_percent))];
    html! {
        (draw(latency_name(&run.scenario), "ms", latency, Some(goal.latency_ms.0)))
        (draw("Tick jitter", "ms", jitter, goal.tick_jitter_ms.map(|limit_ms| limit_ms.0)))
        (draw("CPU", "% of a core", cpu, None))
        (draw("Memory", "MB", vec![("server", line(|at| at.server_memory_mb))], None))
        (draw("Players", "", vec![("seated", line(|at| Some(at.players as f64)))], None))
    }
}
