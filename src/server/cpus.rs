//! How many shards run, and on which CPUs.

use std::num::NonZeroUsize;
use std::{io, thread};

use rustix::thread::{CpuSet, sched_getaffinity};

/// One entry for each shard: the CPU to pin it to, if any. `cores` is the setting.
pub(crate) fn assign(cores: Option<NonZeroUsize>) -> io::Result<Vec<Option<usize>>> {
    let allowed = sched_getaffinity(None)?;
    let cpus: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect();
    Ok(spread(&cpus, thread::available_parallelism()?.get(), cores))
}

/// `usable` is less than the number of `cpus` under a cgroup's CPU quota. Nothing is pinned then, since the CPUs are
/// shared with other containers, and each server among those would choose the same first few.
fn spread(cpus: &[usize], usable: usize, cores: Option<NonZeroUsize>) -> Vec<Option<usize>> {
    let has_quota = usable < cpus.len();
    cpus.iter().cycle().take(cores.map_or(usable, Into::into)).map(|&cpu| (!has_quota).then_some(cpu)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_take_the_cpus_in_turn() {
        assert_eq!(spread(&[2, 5], 2, None), [Some(2), Some(5)]);
        assert_eq!(spread(&[2, 5], 2, NonZeroUsize::new(3)), [Some(2), Some(5), Some(2)]);
    }

    #[test]
    fn a_quota_sets_the_default_and_pins_nothing() {
        assert_eq!(spread(&[0, 1, 2, 3], 2, None), [None, None]);
        assert_eq!(spread(&[0, 1, 2, 3], 2, NonZeroUsize::new(1)), [None]);
    }
}
