//! What a seed decides before the run begins.

use fastrand::Rng;

#[derive(Debug)]
pub(crate) struct Plan {
    /// More than one make a cluster.
    pub machines: usize,
    pub players: usize,
    pub parties: usize,
    /// Those who find contests.
    pub seekers: usize,
    /// The contest's rules are in TypeScript.
    pub has_typescript: bool,
    /// The limit on each machine.
    pub rooms_in_memory: u32,
    /// How long faults go on.
    pub faults_ms: u64,
    /// The mean times between two commands of a player, and between two faults.
    pub command_ms: u64,
    pub fault_ms: u64,
    /// The chance that a message is lost, and also that it is repeated, and that it is very late.
    pub message_faults: f64,
    /// As soon as everyone is in, the disks get slow, and they all move to one room. Other faults begin only then.
    pub stampede: bool,
}

impl Plan {
    pub(crate) fn new(seed: u64, random: &mut Rng) -> Self {
        let plan = Self {
            machines: if seed.is_multiple_of(2) { 1 } else { random.usize(2..=3) },
            players: random.usize(4..=16),
            parties: random.usize(1..=2),
            rooms_in_memory: [6, 1_000, 1_000][random.usize(..3)],
            faults_ms: 90_000,
            command_ms: [200, 600, 3_000][random.usize(..3)],
            fault_ms: [2_000, 6_000, 20_000][random.usize(..3)],
            message_faults: [0.0, 0.05, 0.2][random.usize(..3)],
            stampede: false,
            has_typescript: seed % 4 >= 2,
            seekers: random.usize(6..=12),
        };
        if seed % 32 < 2 {
            Self { players: 300, stampede: true, rooms_in_memory: 1_000, faults_ms: 20_000, command_ms: 60_000, ..plan }
        } else {
            plan
        }
    }
}
