//! Queues, quick joins and the list. The first room that either of the two makes is the one under test.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::TestRoom;
use super::backend::options;
use crate::RoomId;
use crate::matchmaking::find_queue;
use crate::room::Ticket;
use crate::room::once::{Asker, Filter, Owner, Question, Search};
use crate::service::{Entrant, Event, Visit};

/// How a player enters a queue, for [`TestRoom::queue_with`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    /// Only those who ask for the same options are matched. Null is none.
    pub options: Value,
    /// The region that their client names.
    pub region: String,
    /// The id and the size of their party.
    pub party: Option<(String, usize)>,
}

impl<G> TestRoom<G> {
    /// The room's id. It is `test`, unless a queue or a quick join has made the room.
    pub fn id(&self) -> &RoomId {
        &self.id
    }

    /// Has a player wait in one of the game's queues. If the room has not been made yet, the first match makes it, and its
    /// players can then [join](Self::join).
    pub fn queue(&mut self, player: &str, queue: &str) -> Result<(), String> {
        self.queue_with(player, queue, Entry::default())
    }

    /// Like [`queue`](Self::queue), with options, a region or a party.
    pub fn queue_with(&mut self, player: &str, queue: &str, entry: Entry) -> Result<(), String> {
        assert!(find_queue(std::slice::from_ref(&self.kind), queue).is_some(), "the game has no queue {queue:?}");
        let (profile, claims) = (self.profile(player), self.others.claims.get(player).cloned().unwrap_or_default());
        let ticket =
            Ticket { player: player.into(), region: entry.region, options: options(entry.options), claims, profile };
        let (conn, entrant) =
            (self.next_conn(), Entrant { queue: queue.into(), ticket, search: None, party: entry.party });
        self.tell(Owner::Queues, Event::Connect(conn, Visit::Queue(entrant.into()).into()));
        self.advance_ms(0);
        self.others.turned_away.take().filter(|(closed, _)| *closed == conn).map_or(Ok(()), |(_, reason)| Err(reason))
    }

    /// The matches that queues have made, backfill included, each as `{game, room, players, teams?}`.
    pub fn matches(&self) -> &[Value] {
        &self.others.matches
    }

    /// Has a seat held for a player, and gives the id of its room. If this room has not been made yet, that makes it.
    pub fn quick_join(&mut self, player: &str, options: impl Serialize) -> Result<String, String> {
        assert!(self.kind.declared.is_findable, "the game is not findable");
        let (who, options) = (Asker { player: player.into(), name: None, address: None }, self::options(options));
        let found = self.ask(self.directory(), Question::Find { who, by: Search::QuickJoin { options } })?;
        Ok(found["room"].as_str().unwrap_or_default().into())
    }

    /// This room as the list shows it, if it does: `{room, code, players, maxPlayers, open, options, info}`.
    pub fn listing(&mut self) -> Option<Value> {
        let page = self.ask(self.directory(), Question::List(Filter { limit: 100, ..Filter::default() })).ok()?;
        page["rooms"].as_array()?.iter().find(|listed| listed["room"] == *self.id).cloned()
    }

    fn directory(&self) -> Owner {
        Owner::Directory(self.kind.name.into())
    }
}
