//! The load tester. `docs/load-testing.md` is its manual.
//!
//! A `scenario` says what `bots` do to a `target`. One `run` fills their `meter`s and gives an `outcome`, which
//! gets a `verdict`; `capacity` searches by making several; `report` writes them down.

mod bots;
mod capacity;
mod cli;
mod interrupt;
mod meter;
mod outcome;
mod report;
mod run;
mod scenario;
mod target;
mod verdict;

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use capacity::Capacity;
use clap::Parser;
use cli::{Cli, Test};
use report::{Outputs, Report};
use scenario::Scenario;
use target::Rig;
use verdict::Verdict;

const EXAMPLES_SHOWN: usize = 8;

fn main() -> ExitCode {
    let status = match Cli::parse() {
        Cli::Run(options) => test(options, None).map(exit_status),
        Cli::Capacity { test: options, search } => test(options, Some(search)).map(exit_status),
        Cli::Show { name } => print(scenario::built_in(&name).unwrap_or_default()).map(|()| 0),
        Cli::Check(choice) => choice.load().and_then(|scenario| explain(&scenario)).map(|()| 0),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        eprintln!("error: {}", format!("{error:#}").trim_end());
        if interrupt::is_interrupted() { interrupt::exit_status() } else { 2 }
    }))
}

fn exit_status(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Met => 0,
        Verdict::Missed => 1,
        Verdict::Interrupted => interrupt::exit_status(),
    }
}

fn test(options: Test, search: Option<capacity::Options>) -> Result<Verdict> {
    let outputs = Outputs::new(options.json, options.html, options.choice.file())?;
    let scenario = options.choice.load()?;
    interrupt::listen()?;
    let rig = Rig::new(options.target);
    if let Some(search) = search {
        let capacity = Capacity::find(&rig, &scenario, &search)?;
        outputs.write(&capacity, &Report::of_search(&capacity)).map(|()| capacity.verdict())
    } else {
        let outcome = run::run(&rig, &scenario)?;
        outputs.write(&outcome, &Report::of_run(&outcome)).map(|()| outcome.verdict())
    }
}

fn explain(scenario: &Scenario) -> Result<()> {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut text = toml::to_string(scenario)? + "\n";
    text.extend(scenario.find.options.iter().map(|options| format!("# options: {}\n", options.render(rng))));
    text.extend(scenario.input.iter().map(|input| format!("# an input: {}\n", input.data.render(rng))));
    text.extend(scenario.on_join.iter().map(|command| format!("# on joining: {}\n", command.render(rng))));
    text.extend((0..EXAMPLES_SHOWN).filter_map(|_| scenario.draw_command(rng)).map(|data| format!("# {data}\n")));
    print(&text)
}

/// `print!` would panic on a closed pipe.
fn print(text: &str) -> Result<()> {
    Ok(stdout().write_all(text.as_bytes())?)
}
