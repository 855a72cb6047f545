//! Reading all saved rooms without joining the cluster.

use std::time::Duration;

use super::{Database, DatabaseError, Target};
use crate::store::{Key, LoadError, Space};

const PAGE_KEYS: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(15);

/// Gives `visit` each room's latest save. It writes nothing, and holds no snapshot open between rooms.
pub(crate) fn visit_rooms(
    url: &str,
    mut visit: impl FnMut(Key, Result<Vec<u8>, LoadError>),
) -> Result<(), DatabaseError> {
    let mut database = Database::new(&Target::parse(url)?, "check", TIMEOUT)?;
    let mut after = None;
    loop {
        let keys = database.list(Space::Room, after.as_ref(), PAGE_KEYS)?;
        let Some(last) = keys.last() else { return Ok(()) };
        after = Some(last.clone());
        for key in keys {
            // A room may have been deleted since it was listed.
            if let Some(record) = database.load(std::slice::from_ref(&key))?.pop().and_then(Result::transpose) {
                visit(key, record);
            }
        }
    }
}
