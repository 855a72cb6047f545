//! Hidden hands. Play a card of the top card's suit or rank, or draw one; the first empty hand wins.

use tickshard::Features;
use tickshard::prelude::*;

const HAND_SIZE: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cards {
    seats: Vec<Seat>,
    deck: Vec<Card>,
    pile: Vec<Card>,
    /// An index of `seats`, during a round.
    turn: Option<usize>,
    winner: Option<String>,
    /// The winner's name, kept here once they have given up their seat.
    departed_winner: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Seat {
    id: String,
    name: String,
    hand: Vec<Card>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Card {
    suit: Suit,
    rank: u8,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Suit {
    Clubs,
    Diamonds,
    Hearts,
    Spades,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Input {
    Deal,
    Play { card: Card },
    Draw,
    Name { name: String },
}

/// Of the deck and the other hands, a player learns only the size.
#[derive(Serialize)]
struct View<'a> {
    hand: &'a [Card],
    players: Vec<Opponent<'a>>,
    top: Option<&'a Card>,
    deck: usize,
    turn: Option<&'a str>,
    winner: Option<&'a str>,
    departed_winner: Option<&'a str>,
}

#[derive(Serialize)]
struct Opponent<'a> {
    id: &'a str,
    name: &'a str,
    cards: usize,
}

impl Game for Cards {
    type Command = Input;
    const SETTINGS: Settings =
        Settings::events().max_players(4).seat_timeout_ms(60_000).empty_lifetime_ms(super::EMPTY_LIFETIME_MS);

    fn features(features: Features<Self>) -> Features<Self> {
        features.findable()
    }

    fn join(room: Ask<Self>, who: &Player) -> Verdict {
        if room.turn.is_some() {
            return room.refuse("in_progress");
        }
        let name = who.name.clone().unwrap_or_else(|| room.unused_name());
        room.accept(|game, cx| {
            game.seats.push(Seat { id: who.id.clone(), name, hand: Vec::new() });
            game.list(cx);
        })
    }

    fn command(room: Ask<Self>, who: &Player, input: Input) -> Verdict {
        let seat = room.seat_of(who);
        match input {
            Input::Name { name } if !super::is_name(&name) => room.refuse("bad_name"),
            Input::Name { name } => room.accept(|game, cx| {
                game.seats[seat].name = name;
                game.list(cx);
            }),
            Input::Deal if room.turn.is_some() => room.refuse("in_progress"),
            Input::Deal if room.seats.len() < 2 => room.refuse("need_two_players"),
            Input::Deal => room.accept(Self::deal),
            _ if room.turn != Some(seat) => room.refuse("not_your_turn"),
            Input::Draw => room.accept(|game, cx| game.draw(cx, seat)),
            Input::Play { card } if !room.seats[seat].hand.contains(&card) => room.refuse("not_in_hand"),
            Input::Play { card } if !room.pile.last().is_some_and(|top| top.matches(card)) => room.refuse("no_match"),
            Input::Play { card } => room.accept(|game, cx| game.play(cx, seat, card)),
        }
    }

    fn leave(&mut self, cx: &mut Cx, who: &Player) {
        let seat = self.seat_of(who);
        let Seat { id, name, hand } = self.seats.remove(seat);
        self.deck.splice(..0, hand);
        if self.winner == Some(id) {
            self.departed_winner.get_or_insert(name);
        }
        match (self.turn, &self.seats[..]) {
            (Some(_), [last]) => (self.turn, self.winner) = (None, Some(last.id.clone())),
            (Some(turn), seats) => self.turn = Some((turn - usize::from(seat < turn)) % seats.len()),
            (None, _) => {}
        }
        self.list(cx);
    }

    fn disconnect(&mut self, cx: &mut Cx, _: &Player) {
        self.list(cx);
    }

    fn reconnect(&mut self, cx: &mut Cx, _: &Player) {
        self.list(cx);
    }

    fn view(see: See<Self>, who: &Player) -> impl Serialize {
        let game = see.game;
        View {
            hand: &game.seats[game.seat_of(who)].hand,
            players: game
                .seats
                .iter()
                .map(|Seat { id, name, hand }| Opponent { id, name, cards: hand.len() })
                .collect(),
            top: game.pile.last(),
            deck: game.deck.len(),
            turn: game.turn.map(|seat| game.seats[seat].id.as_str()),
            winner: game.winner.as_deref(),
            departed_winner: game.departed_winner.as_deref(),
        }
    }
}

impl Cards {
    fn list(&self, cx: &mut Cx) {
        let seated = Vec::from_iter(self.seats.iter().map(|seat| (seat.id.as_str(), seat.name.as_str())));
        super::list_table(cx, &seated, self.turn.is_some());
    }

    fn seat_of(&self, who: &Player) -> usize {
        self.seats.iter().position(|seat| seat.id == who.id).expect("joining gave them a seat")
    }

    /// The first "Player N" that the table does not show already.
    fn unused_name(&self) -> String {
        let shown = || self.seats.iter().map(|seat| &seat.name).chain(&self.departed_winner);
        let mut names = (1..).map(|number| format!("Player {number}"));
        names.find(|name| shown().all(|taken| taken != name)).expect("there are more numbers than seats")
    }

    fn deal(&mut self, cx: &mut Cx) {
        let suits = [Suit::Clubs, Suit::Diamonds, Suit::Hearts, Suit::Spades];
        self.deck = suits.into_iter().flat_map(|suit| (1..=13).map(move |rank| Card { suit, rank })).collect();
        cx.dice().shuffle(&mut self.deck);
        for seat in &mut self.seats {
            seat.hand = self.deck.drain(..HAND_SIZE).collect();
        }
        self.pile = self.deck.drain(..1).collect();
        (self.turn, self.winner, self.departed_winner) = (Some(0), None, None);
        self.list(cx);
    }

    fn draw(&mut self, cx: &mut Cx, seat: usize) {
        if self.deck.is_empty() {
            self.deck.extend(self.pile.drain(..self.pile.len() - 1));
            cx.dice().shuffle(&mut self.deck);
        }
        self.seats[seat].hand.extend(self.deck.pop());
        self.turn = Some((seat + 1) % self.seats.len());
    }

    fn play(&mut self, cx: &mut Cx, seat: usize, card: Card) {
        self.pile.push(card);
        self.turn = Some((seat + 1) % self.seats.len());
        let player = &mut self.seats[seat];
        player.hand.retain(|held| *held != card);
        if player.hand.is_empty() {
            (self.turn, self.winner) = (None, Some(player.id.clone()));
            self.list(cx);
        }
    }
}

impl Card {
    fn matches(self, other: Self) -> bool {
        self.suit == other.suit || self.rank == other.rank
    }
}
