//! Event mode: every move is saved before it is shown, and the turn timer waits while the server is down.

use std::collections::BTreeMap;

use tickshard::Features;
use tickshard::prelude::*;

const TURN_MS: u64 = 30_000;
const LINES: [[usize; 3]; 8] = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TicTacToe {
    board: [Option<Mark>; 9],
    marks: BTreeMap<String, Mark>,
    names: BTreeMap<String, String>,
    turn: Option<Mark>,
    deadline: Option<u64>,
    winner: Option<Outcome>,
    /// Who won, kept here once they have given up their seat.
    departed_winner: Option<Departed>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Departed {
    id: String,
    name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Mark {
    X,
    O,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Outcome {
    #[serde(rename = "draw")]
    Draw,
    #[serde(untagged)]
    Win(Mark),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Input {
    Play { cell: usize },
    Again,
    Name { name: String },
}

impl Game for TicTacToe {
    type Command = Input;
    const SETTINGS: Settings = Settings::events()
        .max_players(2)
        .max_spectators(50)
        .seat_timeout_ms(60_000)
        .empty_lifetime_ms(super::EMPTY_LIFETIME_MS);

    fn features(features: Features<Self>) -> Features<Self> {
        features.findable()
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        let mark = room.marks.values().next().map_or(Mark::X, |taken| taken.other());
        room.accept(|game, cx| {
            game.marks.insert(who.id.clone(), mark);
            game.names.extend(who.name.clone().map(|name| (who.id.clone(), name)));
            game.start(cx);
            game.list(cx);
        })
    }

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        let mark = room.marks[&who.id];
        match input {
            Input::Play { .. } if room.turn != Some(mark) => room.refuse("not_your_turn"),
            Input::Play { cell } => match room.board.get(cell) {
                None => room.refuse("no_such_cell"),
                Some(Some(_)) => room.refuse("cell_taken"),
                Some(None) => room.accept(|game, cx| game.play(cx, cell, mark)),
            },
            Input::Again if room.winner.is_none() => room.refuse("not_over"),
            Input::Again => room.accept(Self::start),
            Input::Name { name } if !super::is_name(&name) => room.refuse("bad_name"),
            Input::Name { name } => room.accept(|game, cx| {
                game.names.insert(who.id.clone(), name);
                game.list(cx);
            }),
        }
    }

    fn timer(&mut self, cx: &mut Cx, _: &str) {
        if let Some(late) = self.turn {
            self.end(cx, Outcome::Win(late.other()));
        }
    }

    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        let name = self.names.remove(&who.id);
        let Some(mark) = self.marks.remove(&who.id) else { return };
        if self.turn.is_some() {
            self.end(cx, Outcome::Win(mark.other()));
        } else if self.winner == Some(Outcome::Win(mark)) {
            self.departed_winner = Some(Departed { id: who.id.clone(), name });
        }
        self.list(cx);
    }

    fn disconnect(&mut self, cx: &mut Cx, _: &Player) {
        self.list(cx);
    }

    fn reconnect(&mut self, cx: &mut Cx, _: &Player) {
        self.list(cx);
    }

    fn restore(&mut self, cx: &mut Cx) {
        self.deadline = cx.timer_due_ms("turn");
        // Version 0.1 saved a timer that runs on while the server is down. Such a turn begins again.
        if let Some(turn) = self.turn.filter(|_| self.deadline <= Some(cx.now_ms())) {
            self.pass_turn(cx, turn);
        }
    }

    fn view(see: See<Self>, _: &Player) -> impl Serialize {
        see.share(see.game)
    }

    fn spectator_view(see: See<Self>) -> Option<impl Serialize> {
        Some(see.share(see.game))
    }
}

impl TicTacToe {
    /// During a game both seats are taken, which keeps newcomers out by itself.
    fn list(&self, cx: &mut Cx) {
        let name = |id| self.names.get(id).map_or("Guest", String::as_str);
        super::list_table(cx, &Vec::from_iter(self.marks.keys().map(|id| (id.as_str(), name(id)))), false);
    }

    fn start(&mut self, cx: &mut Cx) {
        (self.board, self.winner, self.departed_winner) = Default::default();
        if self.marks.len() == 2 {
            self.pass_turn(cx, Mark::X);
        }
    }

    fn play(&mut self, cx: &mut Cx, cell: usize, mark: Mark) {
        self.board[cell] = Some(mark);
        if LINES.iter().any(|line| line.iter().all(|&cell| self.board[cell] == Some(mark))) {
            self.end(cx, Outcome::Win(mark));
        } else if self.board.iter().all(Option::is_some) {
            self.end(cx, Outcome::Draw);
        } else {
            self.pass_turn(cx, mark.other());
        }
    }

    fn pass_turn(&mut self, cx: &mut Cx, to: Mark) {
        (self.turn, self.deadline) = (Some(to), Some(cx.set_uptime_timer("turn", TURN_MS)));
    }

    fn end(&mut self, cx: &mut Cx, outcome: Outcome) {
        (self.turn, self.deadline, self.winner) = (None, None, Some(outcome));
        cx.clear_timer("turn");
    }
}

impl Mark {
    fn other(self) -> Self {
        if self == Self::X { Self::O } else { Self::X }
    }
}
