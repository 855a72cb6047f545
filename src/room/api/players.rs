//! What [`Cx`] knows of players beyond this room: their claims, profiles and ratings.

use serde::de::DeserializeOwned;
use serde_json::Value;
use skillratings::MultiTeamOutcome;
use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team};

use super::profile::Edit;
use super::{Award, Cx, Effect, Profile};
use crate::room::names::is_player_id;

/// Where a newcomer's rating begins. Its uncertainty begins at a third of that, as in the library's own scale.
pub(crate) const FIRST_RATING: f64 = 1_000.0;
/// Ratings would stop moving if their uncertainty could fall further.
const LEAST_UNCERTAINTY: f64 = 60.0;

impl<'a> Cx<'a> {
    /// What the studio's backend has put in this player's join token, if that is a `T`. Other players never see it.
    pub fn claims<T: DeserializeOwned>(&self, player_id: &str) -> Option<T> {
        T::deserialize(self.claims_json(player_id)?).ok()
    }

    pub(crate) fn claims_json(&self, player_id: &str) -> Option<&'a Value> {
        match &self.unsaved.spectator {
            Some((id, claims)) if id == player_id => claims.as_ref(),
            _ => self.meta.seats.get(player_id)?.claims.as_ref(),
        }
    }

    /// The player's profile as it was when they last connected, with what earlier hooks of this room have awarded them. The
    /// room also has those of the last 64 who have left. The game must have [profiles](super::Features::profiles).
    pub fn profile(&self, player_id: &str) -> Option<&'a Profile> {
        assert!(self.declared.has_profiles, "profiles must be turned on in the game's features");
        self.meta.profiles.get(player_id)
    }

    /// Changes a player's profile. The award is saved with this hook's change, and applied exactly once, soon after. It
    /// panics if the award would take the profile past its limits.
    #[track_caller]
    pub fn award(&mut self, player_id: &str, award: Award) {
        assert!(is_player_id(player_id), "{player_id:?} is no player's id");
        if let Err(why) = self.profile(player_id).unwrap_or(&Profile::default()).with(&award) {
            panic!("{why}");
        }
        self.effects.list.push(Effect::Award { player: player_id.into(), award });
    }

    /// Awards the changes of a [rating](super::Features::rating) for a match. Each team comes with its place: lower is
    /// better, and equal places are a draw. Someone whose profile the room lacks, such as a bot, counts as a newcomer, and
    /// gets nothing.
    #[track_caller]
    pub fn rate<Id: AsRef<str>>(
        &mut self,
        stat: &str,
        teams: impl IntoIterator<Item = (usize, impl IntoIterator<Item = Id>)>,
    ) {
        assert!(
            self.declared.ratings.iter().any(|rating| rating == stat),
            "the game's features have no rating {stat:?}"
        );
        let uncertainty_stat = format!("{stat}_uncertainty");
        let rating_of = |id: &Id| {
            let read = |stat: &str| self.profile(id.as_ref())?.stats.get(stat).copied();
            let uncertainty = read(&uncertainty_stat).unwrap_or(FIRST_RATING / 3.0).max(LEAST_UNCERTAINTY);
            WengLinRating { rating: read(stat).unwrap_or(FIRST_RATING), uncertainty }
        };
        let teams = teams.into_iter().map(|(place, ids)| (MultiTeamOutcome::new(place), Vec::from_iter(ids)));
        let teams: Vec<_> = teams.filter(|(_, ids)| !ids.is_empty()).collect();
        let before: Vec<Vec<_>> = teams.iter().map(|(_, ids)| ids.iter().map(rating_of).collect()).collect();
        let ranked: Vec<_> = before.iter().zip(&teams).map(|(ratings, (place, _))| (&ratings[..], *place)).collect();
        let after = weng_lin_multi_team(&ranked, &WengLinConfig { beta: FIRST_RATING / 6.0, ..WengLinConfig::new() });

        let ids = teams.iter().flat_map(|(_, ids)| ids).map(AsRef::as_ref);
        for (id, (before, after)) in ids.zip(before.iter().flatten().zip(after.iter().flatten())) {
            if self.profile(id).is_some() {
                // An increment, since another match may have changed the rating meanwhile.
                let change = Edit::Add { stat: stat.into(), by: after.rating - before.rating, from: FIRST_RATING };
                self.award(id, Award::new().with(change).min(&uncertainty_stat, after.uncertainty));
            }
        }
    }
}
