//! Who gets in: the limits of the whole server, and of each address.
//!
//! Work is done when a connection or a room begins or ends, and when a save grows; never for a message. A check and its
//! count are two steps, so racing cores may pass a limit by one each.

mod address;
mod limits;
mod porch;
mod refusal;
mod tally;
#[cfg(test)]
mod tests;

use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

pub use self::address::{FORWARDING_HEADERS, Network};
pub use self::limits::Limits;
pub use self::porch::Porch;
pub use self::refusal::Refusal;
use self::tally::{Allowance, Held, Place, Tally};
use crate::net::Request;

/// Addresses share this many tallies by a secret hash, so no number of them can use more memory.
const TALLIES: usize = 1 << 17;
/// Descriptors kept for the store, the admin address and a game's own use, and those of each core.
const RESERVED_FILES: u64 = 96;
const RESERVED_FILES_PER_CORE: u64 = 16;
const LOG_INTERVAL_MS: u64 = 10_000;

/// Who may use a feature that is not for every server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Nobody,
    /// The server listens on loopback, and no proxy has handled the request.
    ThisMachine,
    Everyone,
}

impl Audience {
    pub fn includes(self, request: &Request) -> bool {
        self == Self::Everyone || (self == Self::ThisMachine && !address::is_forwarded(request))
    }
}

pub struct Exposure {
    /// The binary's own games and pages.
    pub games: Audience,
    pub guests: Audience,
    pub relay: Audience,
}

/// The address that limits apply to. `None` for one that is exempt.
pub type Client = Option<IpAddr>;

/// A socket's or a room's place in the counts, which it gives back when it is dropped.
pub struct Pass {
    pub client: Client,
    _total: Place,
    _own: Option<Place>,
}

pub struct Door {
    pub limits: Limits,
    proxies: Vec<Network>,
    max_sockets: u32,
    total: Arc<Tally>,
    by_address: OnceLock<Box<[OnceLock<Arc<Tally>>]>>,
    hasher: ahash::RandomState,
    warned_of_proxy: AtomicBool,
    disk_is_full: AtomicBool,
    overloaded: Box<[AtomicBool]>,
    refused: [Refused; Refusal::KEYS.len()],
}

#[derive(Default)]
struct Refused {
    count: AtomicU64,
    logged_ms: AtomicU64,
}

impl Door {
    pub fn new(limits: Limits, proxies: Vec<Network>, max_files: u64, cores: usize) -> Self {
        let max_sockets = max_files.saturating_sub(RESERVED_FILES + RESERVED_FILES_PER_CORE * cores as u64);
        Self {
            limits,
            proxies,
            max_sockets: max_sockets.try_into().unwrap_or(u32::MAX),
            total: Arc::default(),
            by_address: OnceLock::new(),
            hasher: ahash::RandomState::new(),
            warned_of_proxy: false.into(),
            disk_is_full: false.into(),
            overloaded: (0..cores).map(|_| false.into()).collect(),
            refused: Default::default(),
        }
    }

    /// Some descriptors are left for handshakes, so that a full server can still say so.
    pub fn max_connections(&self) -> u32 {
        self.limits.connections.get().min(self.max_sockets - self.max_sockets / 8)
    }

    /// On all cores and between them, closing ones included.
    pub fn sockets(&self) -> u32 {
        self.total.count(Held::Handshake) + self.total.count(Held::Connection)
    }

    /// How often each key of `[limits]` has kept someone out.
    pub fn refusals(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Refusal::KEYS.into_iter().zip(self.refused.iter().map(|refused| refused.count.load(Relaxed)))
    }

    /// Returns whether the answer to "may new rooms be stored?" has changed, and if so the new one.
    pub fn note_disk(&self, stored_bytes: u64, free_bytes: u64) -> Option<bool> {
        let Limits { stored_mb, free_disk_mb, .. } = self.limits;
        let is_full = stored_bytes >> 20 >= stored_mb.get().into() || free_bytes >> 20 < free_disk_mb.into();
        (self.disk_is_full.swap(is_full, Relaxed) != is_full).then_some(!is_full)
    }

    /// For a new socket. `make_room` may drop a stalled handshake in its favour. A proxy's clients are not known yet.
    fn accept(&self, peer: IpAddr, now_ms: u64, make_room: impl FnOnce() -> bool) -> Result<Pass, Refusal> {
        let client = self.limited(peer).filter(|_| !peer.is_loopback() && !address::is_among(&self.proxies, peer));
        let has_room =
            self.own(client).is_none_or(|own| own.count(Held::Handshake) < self.limits.handshakes_per_address.get());
        self.require(has_room, Refusal::OwnHandshakes, client, now_ms)?;
        self.spend_request(client, now_ms)?;
        let has_room =
            self.total.count(Held::Handshake) < self.limits.handshakes.get() && self.sockets() < self.max_sockets;
        self.require(has_room || make_room(), Refusal::Handshakes, client, now_ms)?;
        Ok(self.pass(client, Held::Handshake))
    }

    /// Whose request this is.
    pub fn identify(&self, request: &Request, peer: IpAddr, now_ms: u64) -> Result<Client, Refusal> {
        if !address::is_among(&self.proxies, peer) {
            if peer.is_loopback() && address::is_forwarded(request) && !self.warned_of_proxy.swap(true, Relaxed) {
                tracing::warn!(%peer, "a proxy is not in trusted_proxies, so no limit per address applies behind it");
            }
            return Ok(self.limited(peer).filter(|_| !peer.is_loopback()));
        }
        let client = self.limited(address::client(request, peer, &self.proxies));
        self.spend_request(client, now_ms).map(|()| client)
    }

    /// For a request that is to become a WebSocket.
    pub fn connect(&self, client: Client, now_ms: u64) -> Result<Pass, Refusal> {
        let limit = self.limits.connections_per_address.get();
        let has_room = self.own(client).is_none_or(|own| own.count(Held::Connection) < limit);
        self.require(has_room, Refusal::OwnConnections, client, now_ms)?;
        let has_room = self.total.count(Held::Connection) < self.max_connections();
        self.require(has_room, Refusal::Connections, client, now_ms)?;
        Ok(self.pass(client, Held::Connection))
    }

    pub fn make_guest(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        let allowance = Allowance::per_hour(self.limits.guests_per_address_per_hour);
        let has_room = self.own(client).is_none_or(|own| own.guests.spend(allowance, now_ms));
        self.require(has_room, Refusal::OwnGuests, client, now_ms)?;
        let has_room = self.total.guests.spend(Allowance::per_minute(self.limits.guests_per_minute), now_ms);
        self.require(has_room, Refusal::Guests, client, now_ms)
    }

    /// For someone who has no seat yet. The last tenth of the server is kept for those who have one.
    pub fn admit_newcomer(&self, client: Client, core: usize, now_ms: u64) -> Result<(), Refusal> {
        let has_room = |held, limit: u32| self.total.count(held) <= limit - limit / 10;
        // Load tests and a developer's busy laptop are meant to get all that the server can give.
        self.require(client.is_none() || !self.overloaded[core].load(Relaxed), Refusal::Overloaded, client, now_ms)?;
        self.require(has_room(Held::Connection, self.max_connections()), Refusal::Connections, client, now_ms)?;
        self.require(has_room(Held::Room, self.limits.rooms_in_memory.get()), Refusal::Rooms, client, now_ms)?;
        self.check_storage(client, now_ms)
    }

    /// For a room or a lobby that does not exist yet.
    pub fn make_room(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        self.require(!self.disk_is_full.load(Relaxed), Refusal::Disk, client, now_ms)?;
        let allowance = Allowance::per_hour(self.limits.new_rooms_per_address_per_hour);
        let has_room = self.own(client).is_none_or(|own| own.new_rooms.spend(allowance, now_ms));
        self.require(has_room, Refusal::OwnNewRooms, client, now_ms)?;
        let has_room = self.total.new_rooms.spend(Allowance::per_minute(self.limits.new_rooms_per_minute), now_ms);
        self.require(has_room, Refusal::NewRooms, client, now_ms)
    }

    /// For a room that is not in memory.
    pub fn wake_room(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        let limit = self.limits.rooms_in_memory_per_address.get();
        let has_room = self.own(client).is_none_or(|own| own.count(Held::Room) < limit);
        self.require(has_room, Refusal::OwnRooms, client, now_ms)?;
        let has_room = self.total.count(Held::Room) < self.limits.rooms_in_memory.get();
        self.require(has_room, Refusal::Rooms, client, now_ms)?;
        self.check_storage(client, now_ms)
    }

    /// Counts a room in memory, as this client's.
    pub fn hold_room(&self, client: Client) -> Pass {
        self.pass(client, Held::Room)
    }

    pub fn charge_storage(&self, client: Client, bytes: usize, now_ms: u64) {
        if let Some(own) = self.own(client) {
            own.stored.charge(bytes as u64, self.storage(), now_ms);
        }
    }

    /// A seat outlasts every other limit, but not the right to grow rooms without end.
    pub fn keep_seat(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        let has_room = self.own(client).is_none_or(|own| !own.stored.is_overdrawn(self.storage(), now_ms));
        self.require(has_room, Refusal::OwnStorage, client, now_ms)
    }

    fn check_storage(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        let has_room = self.own(client).is_none_or(|own| own.stored.has_room(self.storage(), now_ms));
        self.require(has_room, Refusal::OwnStorage, client, now_ms)
    }

    fn storage(&self) -> Allowance {
        Allowance::megabytes_per_day(self.limits.stored_mb_per_address_per_day)
    }

    fn spend_request(&self, client: Client, now_ms: u64) -> Result<(), Refusal> {
        let allowance = Allowance::per_minute(self.limits.requests_per_address_per_minute);
        let has_room = self.own(client).is_none_or(|own| own.requests.spend(allowance, now_ms));
        self.require(has_room, Refusal::OwnRequests, client, now_ms)
    }

    fn limited(&self, address: IpAddr) -> Client {
        (!address::is_among(&self.limits.exempt_addresses, address)).then_some(address)
    }

    fn own(&self, client: Client) -> Option<&Arc<Tally>> {
        let hash = self.hasher.hash_one(address::subscriber(client?, self.limits.ipv6_prefix_bits));
        let tallies = self.by_address.get_or_init(|| (0..TALLIES).map(|_| OnceLock::new()).collect());
        Some(tallies[hash as usize % TALLIES].get_or_init(Arc::default))
    }

    fn pass(&self, client: Client, held: Held) -> Pass {
        Pass {
            client,
            _total: Place::take(&self.total, held),
            _own: self.own(client).map(|own| Place::take(own, held)),
        }
    }

    fn require(&self, has_room: bool, refusal: Refusal, client: Client, now_ms: u64) -> Result<(), Refusal> {
        if has_room {
            return Ok(());
        }
        let Refused { count, logged_ms } = &self.refused[refusal as usize];
        let so_far = count.fetch_add(1, Relaxed) + 1;
        if logged_ms.try_update(Relaxed, Relaxed, |ms| (ms + LOG_INTERVAL_MS <= now_ms).then_some(now_ms)).is_ok() {
            let address = client.map(tracing::field::display);
            tracing::warn!(limit = refusal.key(), address, so_far, "a limit has refused someone");
        }
        Err(refusal)
    }
}
