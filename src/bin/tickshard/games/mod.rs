mod arena;
mod cards;
mod inputs;
mod near;
mod ranked;
mod swarm;
#[cfg(test)]
mod tests;
mod tic_tac_toe;

use serde_json::{Value, json};
use tickshard::prelude::*;

pub use arena::Arena;
pub use cards::Cards;
pub use inputs::InputArena;
pub use near::NearArena;
pub use ranked::Ranked;
pub use swarm::Swarm;
pub use tic_tac_toe::TicTacToe;

/// Anyone can make a room by naming it, so rooms that nobody plays in must go.
const EMPTY_LIFETIME_MS: u64 = 60_000;

/// Tells the list of tables who sits here, each with their id and name, and closes the table while a newcomer could not
/// play. A table that was made by its address is in no list, and stays open.
fn list_table(cx: &mut Cx, seated: &[(&str, &str)], is_playing: bool) {
    if cx.code().is_none() {
        return;
    }
    let is_here = |id: &str| cx.players().any(|player| player.id == id && player.connected);
    // Someone who invites a friend may leave the page to send the link.
    let is_for_friends = cx.options::<Value>().is_some_and(|options| options["friends"] == true);
    let is_deserted = !seated.is_empty() && !seated.iter().any(|(id, _)| is_here(id));
    cx.set_open(!is_playing && (is_for_friends || !is_deserted));
    cx.set_info(&json!({ "names": Vec::from_iter(seated.iter().map(|(_, name)| name)) }));
}

/// Whether a player may call themselves this.
fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count()) && !name.chars().any(char::is_control)
}
