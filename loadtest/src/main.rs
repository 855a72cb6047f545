//! The load tester. `docs/load-testing.md` is its manual.
//!
//! A `scenario` says what `bots` do to a `target`. One `run` fills their `meter`s and gives an `outcome`; `capacity`
//! searches by making several; `report` writes them down.

mod bots;
mod capacity;
mod cli;
mod meter;
mod outcome;
mod report;
mod run;
mod scenario;
mod target;

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use capacity::Capacity;
use clap::Parser;
use cli::{Cli, Test};
use report::{Outputs, Report};
use scenario::Scenario;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use target::Rig;

const EXAMPLES_SHOWN: usize = 8;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

fn main() -> ExitCode {
    let met = match Cli::parse() {
        Cli::Run(options) => test(options, None),
        Cli::Capacity { test: options, search } => test(options, Some(search)),
        Cli::Show { name } => print(scenario::built_in(&name).unwrap_or_default()).map(|()| true),
        Cli::Check(choice) => choice.load().and_then(|scenario| explain(&scenario)).map(|()| true),
    };
    match met {
        Ok(met) => ExitCode::from(u8::from(!met)),
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").trim_end());
            ExitCode::from(2)
        }
    }
}

/// Returns whether the goal was met.
fn test(options: Test, search: Option<capacity::Options>) -> Result<bool> {
    let scenario = options.choice.load()?;
    let outputs = Outputs::new(options.json, options.html)?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
    }
    let rig = Rig::new(options.target);
    if let Some(search) = search {
        let capacity = Capacity::find(&rig, &scenario, &search)?;
        outputs.write(&capacity, &Report::of_search(&capacity)).map(|()| capacity.met)
    } else {
        let outcome = run::run(&rig, &scenario)?;
        outputs.write(&outcome, &Report::of_run(&outcome)).map(|()| outcome.met)
    }
}

fn explain(scenario: &Scenario) -> Result<()> {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut text = toml::to_string(scenario)? + "\n";
    text.extend(scenario.on_join.iter().map(|command| format!("# on joining: {}\n", command.render(rng))));
    text.extend((0..EXAMPLES_SHOWN).filter_map(|_| scenario.draw_command(rng)).map(|data| format!("# {data}\n")));
    print(&text)
}

/// `print!` would panic on a closed pipe.
fn print(text: &str) -> Result<()> {
    Ok(stdout().write_all(text.as_bytes())?)
}
