mod arena;
mod cards;
mod near;
mod ranked;
mod swarm;
#[cfg(test)]
mod tests;
mod tic_tac_toe;

pub use arena::Arena;
pub use cards::Cards;
pub use near::NearArena;
pub use ranked::Ranked;
pub use swarm::Swarm;
pub use tic_tac_toe::TicTacToe;

/// Anyone can make a room by naming it, so rooms that nobody plays in must go.
const EMPTY_LIFETIME_MS: u64 = 60_000;

/// Whether a player may call themselves this.
fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count()) && !name.chars().any(char::is_control)
}
