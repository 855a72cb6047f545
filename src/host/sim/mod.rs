//! A simulation of whole servers in one thread, with virtual time.
//!
//! One seed decides how many machines, cores, players and lobbies there are, and then everything that happens to them:
//! slow and failing disks, lost, late and repeated messages, broken links, corrected clocks, crashes, deploys, reloaded rules
//! and slots that move. The hosts are the real ones. [`audit`] says what must hold.
//!
//! `scripts/simulate` runs more seeds than the tests do, or one that has failed.

mod audit;
mod contest;
mod disk;
mod games;
mod io;
mod line;
mod machine;
mod network;
mod party;
mod plan;
mod player;
mod scenarios;
mod seeker;
mod steering;
mod world;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::world::World;

/// In the first, memory filled with rooms that all waited for handovers to rooms which could not be loaded.
const SEEDS_THAT_FAILED: [u64; 1] = [104];

/// How often each thing has happened. It shows that a run has not passed by doing nothing.
#[derive(Debug, Default, PartialEq)]
struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    fn add(&mut self, what: &'static str, times: u64) {
        *self.0.entry(what).or_default() += times;
    }
}

fn run(seed: u64) -> Counts {
    catch_unwind(AssertUnwindSafe(|| World::new(seed).run()))
        .unwrap_or_else(|_| panic!("seed {seed} failed; `scripts/simulate {seed}` runs it again"))
}

#[test]
fn nothing_confirmed_is_lost_and_nothing_happens_twice() {
    let seed = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a seed is a whole number"));
    let (first, last) = (seed("FIRST_SEED"), seed("LAST_SEED"));
    let mut total = Counts::default();
    let regressions = SEEDS_THAT_FAILED.into_iter().filter(|_| first.is_none());
    for seed in (first.unwrap_or(0)..=last.or(first).unwrap_or(15)).chain(regressions) {
        run(seed).0.into_iter().for_each(|(what, times)| total.add(what, times));
    }
    total.0.remove("digest");
    println!("{total:#?}");
    if first.is_none() {
        for what in audit::MUST_HAPPEN {
            assert!(total.0.get(what).is_some_and(|&times| times > 0), "no run had any {what}");
        }
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    for seed in [2, 3] {
        assert_eq!(run(seed), run(seed));
    }
}
