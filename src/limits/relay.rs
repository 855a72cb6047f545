//! The relay's own caps. Its config has the numbers, and it tells its clients of a refusal in its own words.

use std::num::NonZeroU32;

use super::tally::{Allowance, Counted};
use super::{Admission, Client, Permit};

impl Admission {
    /// Admits a relay connection, unless there are `max` already, or `max_own` from this client.
    pub fn relay_connection(&self, client: Client, max: u32, max_own: u32) -> Option<Permit> {
        let mut permit = Permit::new(Counted::RelayConnection);
        (permit.try_count(self.own(client), max_own) && permit.try_count(Some(&self.total), max)).then_some(permit)
    }

    /// The relay's connections on all cores and between them.
    pub fn relay_connections(&self) -> u32 {
        self.total.count(Counted::RelayConnection)
    }

    /// Admits a lobby. `max` is the most that there may be in all, of this game, and of this app.
    pub fn lobby(&self, game: &str, app: Option<&str>, max: [u32; 3]) -> Option<Permit> {
        let mut permit = Permit::new(Counted::Lobby);
        let tallies =
            [Some(&self.total), Some(self.tally_of(("game", game))), app.map(|app| self.tally_of(("app", app)))];
        tallies.into_iter().zip(max).all(|(tally, max)| permit.try_count(tally, max)).then_some(permit)
    }

    /// Admits an `Authenticate` for this app. One client gets half of the app's rate.
    pub fn app_handshake(&self, app: &str, client: Client, per_minute: u32, now_ms: u64) -> bool {
        let Some(per_minute) = NonZeroU32::new(per_minute) else { return false };
        let half = per_minute.div_ceil(NonZeroU32::MIN.saturating_add(1));
        let own = client.map(|address| (self.tally_of((app, self.subscriber(address))), half));
        let rates = own.into_iter().chain([(self.tally_of(("app", app)), per_minute)]);
        let rates = rates.map(|(tally, amount)| (&tally.app_handshakes, Allowance::per_minute(amount)));
        let admitted = rates.clone().all(|(rate, allowance)| rate.has_capacity(allowance, now_ms));
        if admitted {
            rates.for_each(|(rate, allowance)| rate.charge(1, allowance, now_ms));
        }
        admitted
    }
}
