//! A benchmark: 1,000 units that all move, of which each player sees those near a fixed point.

use tickshard::Area;
use tickshard::prelude::*;

const WORLD: u16 = 1_000;
/// A player sees what is less than 100 away on both axes, and positions are whole numbers.
const SIGHT: f64 = 99.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Swarm {
    units: Vec<Unit>,
    moves: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Unit {
    x: u16,
    y: u16,
    hp: u16,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Input {
    Move,
}

#[derive(Serialize)]
struct View<Units> {
    units: Units,
    moves: u64,
}

impl Default for Swarm {
    fn default() -> Self {
        Self { units: (0..1_000).map(|i| Unit { x: wrap(i, 37), y: wrap(i, 91), hp: 100 }).collect(), moves: 0 }
    }
}

impl Game for Swarm {
    type Command = Input;
    /// With thousands of players, their list would be far larger than anyone's view.
    const SETTINGS: Settings =
        Settings::ticking(10).list_players(false).seat_timeout_ms(30_000).empty_lifetime_ms(super::EMPTY_LIFETIME_MS);

    fn command(room: Ask<Self>, _: &Player, Input::Move: Input) -> Verdict {
        room.accept(|game, _| game.moves += 1)
    }

    fn tick(&mut self, _: &mut Cx, _: f64) {
        for unit in &mut self.units {
            (unit.x, unit.y) = ((unit.x + 3) % WORLD, (unit.y + 1) % WORLD);
        }
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let number = who.id.strip_prefix('p').and_then(|number| number.parse().ok()).unwrap_or(0);
        let area = Area::rect(wrap(number, 173).into(), wrap(number, 61).into(), SIGHT, SIGHT);
        let units = see.near(&see.game.units, |unit| (unit.x.into(), unit.y.into()), area);
        View { units: as_map(units.map(move |(id, unit)| (id, see.share(unit)))), moves: see.game.moves }
    }
}

fn wrap(number: u64, factor: u64) -> u16 {
    (number % u64::from(WORLD) * factor % u64::from(WORLD)) as u16
}

#[cfg(test)]
mod tests {
    use tickshard::testing::{TestRoom, json};

    use super::*;

    #[test]
    fn a_player_sees_the_units_less_than_100_away_on_both_axes() {
        let mut room = TestRoom::<Swarm>::new();
        let players = [("ann", 0, 0), ("p1", 173, 61), ("p23", 979, 403)];
        players.iter().for_each(|(id, ..)| room.join(id).unwrap());
        for _ in 0..20 {
            room.advance_ms(100);
            for (id, x, y) in players {
                let units = room.state().units.iter().enumerate();
                let seen = units.filter(|(_, unit)| unit.x.abs_diff(x) < 100 && unit.y.abs_diff(y) < 100);
                assert_eq!(*room.view(id), json!({ "units": as_map(seen), "moves": 0 }));
            }
        }
    }
}
