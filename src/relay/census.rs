//! The server-wide caps. Their lock is taken when a connection or a room begins or ends, never for a message in play.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ahash::AHashMap;

/// Something of which there may be only so many.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Counted {
    Connections,
    ConnectionsFrom(IpAddr),
    Rooms,
    RoomsOfGame(String),
    RoomsOfApp(String),
}

#[derive(Default)]
struct Counts {
    live: AHashMap<Counted, u32>,
    minute: u64,
    /// By app, and by app and address.
    handshakes: AHashMap<(String, Option<IpAddr>), u32>,
}

#[derive(Clone, Default)]
pub struct Census(Arc<Mutex<Counts>>);

/// A place under some caps, which is given back on drop.
pub struct Permit {
    census: Census,
    held: Vec<Counted>,
}

impl Census {
    fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self, counted: &Counted) -> u32 {
        self.lock().live.get(counted).copied().unwrap_or(0)
    }

    /// Takes a place under every one of the caps, or under none.
    pub fn admit(&self, caps: impl IntoIterator<Item = (Counted, u32)>) -> Option<Permit> {
        let caps: Vec<_> = caps.into_iter().collect();
        let mut counts = self.lock();
        if caps.iter().any(|(counted, cap)| counts.live.get(counted).unwrap_or(&0) >= cap) {
            return None;
        }
        let held: Vec<_> = caps.into_iter().map(|(counted, _)| counted).collect();
        for counted in &held {
            *counts.live.entry(counted.clone()).or_default() += 1;
        }
        Some(Permit { census: self.clone(), held })
    }

    /// Counts a handshake, unless the app or the address has had its share of this minute.
    pub fn admit_handshake(&self, app: &str, address: Option<IpAddr>, per_minute: u32, now_ms: u64) -> bool {
        let mut caps = vec![((app.to_owned(), None), per_minute)];
        caps.extend(address.map(|address| ((app.to_owned(), Some(address)), per_minute.div_ceil(2))));
        let mut counts = self.lock();
        if now_ms / 60_000 > counts.minute {
            counts.minute = now_ms / 60_000;
            counts.handshakes.clear();
        }
        if caps.iter().any(|(key, cap)| counts.handshakes.get(key).unwrap_or(&0) >= cap) {
            return false;
        }
        for (key, _) in caps {
            *counts.handshakes.entry(key).or_default() += 1;
        }
        true
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = self.census.lock();
        for counted in &self.held {
            match counts.live.get_mut(counted) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(counts.live.remove(counted)),
            }
        }
    }
}

/// What limits per address count by: an IPv6 subscriber has a whole /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
