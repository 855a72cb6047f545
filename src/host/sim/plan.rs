//! What a seed decides before the run begins.

use fastrand::Rng;

#[derive(Debug)]
pub struct Plan {
    /// More than one make a cluster.
    pub machines: usize,
    pub players: usize,
    pub parties: usize,
    /// The limit on each machine.
    pub rooms_in_memory: u32,
    /// How long faults go on.
    pub faults_ms: u64,
    /// The mean times between two commands of a player, and between two faults.
    pub command_ms: u64,
    pub fault_ms: u64,
    /// The chance that a message is lost, and also that it is repeated, and that it is very late.
    pub message_faults: f64,
    /// At this time the disks get slow, and everyone moves to one room.
    pub stampede_ms: Option<u64>,
}

impl Plan {
    pub fn new(seed: u64, random: &mut Rng) -> Self {
        let plan = Self {
            machines: if seed.is_multiple_of(2) { 1 } else { random.usize(2..=3) },
            players: random.usize(4..=16),
            parties: random.usize(1..=2),
            rooms_in_memory: [6, 1_000, 1_000][random.usize(..3)],
            faults_ms: 90_000,
            command_ms: [200, 600, 3_000][random.usize(..3)],
            fault_ms: [2_000, 6_000, 20_000][random.usize(..3)],
            message_faults: [0.0, 0.05, 0.2][random.usize(..3)],
            stampede_ms: None,
        };
        if seed % 32 >= 30 || seed == 0 {
            let (players, stampede_ms) = (300, Some(3_000));
            Self { players, stampede_ms, rooms_in_memory: 1_000, faults_ms: 15_000, command_ms: 60_000, ..plan }
        } else {
            plan
        }
    }
}
