//! A match that a studio's backend sets up and ends. `docs/backend.md` drives it.

use std::collections::BTreeMap;

use serde_json::Value;
use tickshard::prelude::*;
use tickshard::{Award, Features};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Skirmish {
    map: String,
    fighters: BTreeMap<String, Fighter>,
    winner: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fighter {
    team: Option<usize>,
    skin: Option<String>,
}

#[derive(Deserialize)]
struct Options {
    map: String,
}

/// What the backend puts in a player's token.
#[derive(Deserialize)]
struct Claims {
    skin: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Call {
    Finish { winner: String, trophy: Option<Value> },
}

impl Game for Skirmish {
    type Command = ();

    const SETTINGS: Settings = Settings::events().max_players(4).empty_lifetime_ms(60_000);

    fn features(features: Features<Self>) -> Features<Self> {
        features.create(create).call(call).findable().leaderboard("wins")
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        room.accept(|game, cx| {
            let skin = cx.claims::<Claims>(&who.id).map(|claims| claims.skin);
            game.fighters.insert(who.id.clone(), Fighter { team: cx.team(&who.id), skin });
        })
    }

    fn command(room: Ask<Self>, _: &Player, (): ()) -> Verdict {
        room.refuse("nothing_to_do")
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }
}

fn create(room: Ask<Skirmish>, Options { map }: Options) -> Verdict {
    if !["canyon", "harbour"].contains(&map.as_str()) {
        return room.refuse("unknown_map");
    }
    room.accept(|game, _| game.map = map)
}

fn call(room: Ask<Skirmish>, Call::Finish { winner, trophy }: Call) -> Verdict {
    if room.winner.is_some() {
        return room.refuse("finished");
    }
    room.accept(|game, cx| {
        cx.award(&winner, Award::new().add("wins", 1).data("trophy", &trophy));
        game.winner = Some(winner);
        cx.reply(game);
    })
}

fn main() -> std::process::ExitCode {
    tickshard::Server::new().game::<Skirmish>("skirmish").run()
}
