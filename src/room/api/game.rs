use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Ask, Cx, Data, DataError, Features, See, Settings, Verdict};

/// Someone in a room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[non_exhaustive]
pub struct Player {
    /// Comes from the join token, so it can be trusted.
    pub id: String,
    /// The display name in the join token, if it had one.
    pub name: Option<String>,
    /// False while the player is away and the seat is kept.
    pub connected: bool,
}

/// A game's state and rules. A new room starts from [`Default`].
///
/// A room runs one hook at a time. A hook that panics is undone, and the room lives on. Take time and randomness
/// from [`Cx`]: to undo a hook, the room runs the ones since its last send again.
///
/// `Sync` is required so that nothing changes behind a `&`.
#[allow(unused_variables)]
pub trait Game: Default + Clone + Serialize + DeserializeOwned + Sync + 'static {
    /// What a player can ask for. Anything that does not deserialise is refused with `invalid_command`.
    type Command: DeserializeOwned;

    /// Tick rate, seats and limits.
    const SETTINGS: Settings = Settings::events();

    /// Saved with the state, and told to clients. Raise it when an old save no longer deserialises, and write [`Game::migrate`].
    const VERSION: u32 = 1;

    /// Turns on what comes with a type or a hook of its own, such as inputs or a creation hook.
    fn features(features: Features<Self>) -> Features<Self> {
        features
    }

    /// Runs when a command arrives.
    fn command(room: Ask<Self>, who: &Player, command: Self::Command) -> Verdict;

    /// What `who` may see. Whatever it leaves out never reaches them.
    ///
    /// Write it without the lifetime, unless one view type borrows from both arguments.
    fn view<'a>(see: See<'a, Self>, who: &'a Player) -> impl Serialize;

    /// What every spectator sees. With `None`, the default, nobody can watch.
    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        None::<()>
    }

    /// Someone takes a seat. They are already among [`Cx::players`].
    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|_, _| {})
    }

    /// Runs in place of [`Game::join`] for a player whom another room sent here with [`Cx::move_player`].
    fn arrive(room: Ask<Self>, who: &Player, carry: &Data) -> Verdict {
        Self::join(room, who)
    }

    /// Someone asks to watch.
    fn spectate(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|_, _| {})
    }

    /// A player gives up their seat, or has been away for too long.
    fn leave(&mut self, cx: &mut Cx, who: &Player) {}

    /// A player's connection is lost. The seat stays.
    fn disconnect(&mut self, cx: &mut Cx, who: &Player) {}

    /// A player who was away is back.
    fn reconnect(&mut self, cx: &mut Cx, who: &Player) {}

    /// A seat was held for this player, and they have not come in time. It does not run in a room that nobody has come to,
    /// which is deleted instead.
    fn no_show(&mut self, cx: &mut Cx, player_id: &str) {}

    /// Another room has sent a [signal](Cx::signal). `from` is its id, or `game/id` if it is of another game.
    fn signal(&mut self, cx: &mut Cx, from: &str, data: &Data) {}

    /// The last seat has gone.
    fn empty(&mut self, cx: &mut Cx) {}

    /// A timer from [`Cx::set_timer`] is due.
    fn timer(&mut self, cx: &mut Cx, name: &str) {}

    /// The room is back after a restart or a crash. Its players are away until they return, and no `disconnect` has run
    /// for them, so this is the place to let go of the keys that they held.
    ///
    /// In a room with uptime timers it also runs after a correction of the system clock, which moves their due times
    /// too. Players may be connected then, so look at [`Player::connected`].
    fn restore(&mut self, cx: &mut Cx) {}

    /// One step of the simulation. `dt` is always one second divided by the tick rate.
    fn tick(&mut self, cx: &mut Cx, dt: f64) {}

    /// Asked after every hook. While it is false the simulation is stopped, and the room is in event mode.
    fn should_tick(&self) -> bool {
        true
    }

    /// Whether the simulation goes on with nobody connected, and resumes by itself after a restart.
    fn ticks_while_empty(&self) -> bool {
        false
    }

    /// Reads a state that was saved under another [`Game::VERSION`]. On an error the save is kept as it is, and the
    /// room refuses joins.
    fn migrate(version: u32, saved: &Data) -> Result<Self, DataError> {
        Err(format!("the game has no migration from state version {version} to {}", Self::VERSION).into())
    }
}
