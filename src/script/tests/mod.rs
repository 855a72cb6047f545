mod guarantees;
mod limits;
mod loading;
mod members;
mod values;

use super::from_sources;
use crate::room::GameKind;
use crate::testing::TestRoom;

/// A game with `top` before its class, and `members` in it. A command is the name of a method to call, or an array of that
/// and an argument. The state begins as `{ n: 0 }`, unless a member says otherwise.
fn try_game(top: &str, members: &str) -> Result<GameKind, String> {
    let source = format!(
        "import {{ Room, reject, parseWith, seededRandom }} from 'tickshard/room'; {top}
        export class Game extends Base {{ {members} }}"
    );
    let base = "import { Room } from 'tickshard/room';
        export class Base extends Room<any, any> {
          initialState() { return { n: 0 }; }
          parseCommand(raw: unknown) { return [raw].flat(); }
          onCommand(player, [method, argument]) { this[method](argument, player); }
          add() { this.state.n++; }
        }";
    from_sources(
        "game",
        &[("game.ts", &format!("import {{ Base }} from './lib/base.ts'; {source}")), ("lib/base.ts", base)],
    )
}

fn game(top: &str, members: &str) -> GameKind {
    try_game(top, members).unwrap_or_else(|why| panic!("{why}"))
}

/// A room of that game, which `ann` has joined.
fn room(top: &str, members: &str) -> TestRoom<()> {
    let mut room = TestRoom::of(game(top, members), 0);
    room.join("ann").unwrap();
    room
}

/// Sends a command that must fail, and gives the fault. The player then connects again, to be rid of the strike.
#[track_caller]
fn fault(room: &mut TestRoom<()>, command: &str) -> String {
    room.allow_panics();
    room.advance_ms(1_000);
    let before = room.saved_state().unwrap();
    assert_eq!(room.send("ann", command), Err("internal_error".into()), "{command}");
    assert_eq!(room.saved_state().unwrap(), before, "{command}");
    room.join("ann").unwrap();
    room.panics().last().unwrap().clone()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}
