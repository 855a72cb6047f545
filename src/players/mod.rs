//! Players that last: each one's profile, the leaderboards, and the bans.

mod bans;
mod leaderboard;
mod profile;
#[cfg(test)]
mod tests;

pub(crate) use self::bans::{BanList, Bans};
pub(crate) use self::leaderboard::Leaderboard;
pub(crate) use self::profile::{ProfileOwner, Shown};
