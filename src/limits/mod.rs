//! Admission: the limits of the whole server, of each address, and of the relay's games and apps.
//!
//! All cores count in the same atomics. They do so when a connection or a room begins or ends, and when a save grows,
//! but never for a message.

mod config;
mod network;
mod reached;
mod relay;
mod tally;
#[cfg(test)]
mod tests;
mod throttle;
mod turns;

use std::hash::Hash;
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

pub(crate) use self::config::Limits;
pub(crate) use self::network::{Network, is_among};
pub(crate) use self::reached::LimitReached;
pub(crate) use self::tally::Permit;
use self::tally::{Allowance, Counted, Tally};
pub(crate) use self::throttle::LogThrottle;
pub(crate) use self::turns::SlowTurns;

/// Addresses, games and apps share this many tallies by a secret hash, so no number of them can use more memory.
const TALLIES: usize = 1 << 17;
/// File descriptors that are kept for the store, the admin address and a game's own use, and those for each core.
const RESERVED_FILES: u64 = 96;
const RESERVED_FILES_PER_CORE: u64 = 16;

/// The address that limits apply to. It is `None` for one that is exempt.
pub(crate) type Client = Option<IpAddr>;

/// Decides who and what gets in. A server has one, for all its cores.
pub struct Admission {
    /// The `[limits]` table of the config.
    pub limits: Limits,
    max_sockets: u32,
    total: Arc<Tally>,
    tallies: OnceLock<Box<[OnceLock<Arc<Tally>>]>>,
    hasher: ahash::RandomState,
    is_past_stored_mb: AtomicBool,
    is_past_free_disk_mb: AtomicBool,
    /// Set by the store while its disk is so full that no room may grow.
    store_is_full: OnceLock<Arc<AtomicBool>>,
    /// Whether each core is overloaded.
    overloaded: Box<[AtomicBool]>,
    refusals: [Refusals; LimitReached::KEYS.len()],
}

/// How often one limit has kept someone out, and when the log last said so.
#[derive(Default)]
struct Refusals {
    count: AtomicU64,
    log: LogThrottle,
}

impl Admission {
    /// `max_files` is the process's limit on open files.
    pub fn new(limits: Limits, max_files: u64, cores: usize) -> Self {
        let max_sockets = max_files.saturating_sub(RESERVED_FILES + RESERVED_FILES_PER_CORE * cores as u64);
        Self {
            limits,
            max_sockets: max_sockets.try_into().unwrap_or(u32::MAX),
            total: Arc::default(),
            tallies: OnceLock::new(),
            hasher: ahash::RandomState::new(),
            is_past_stored_mb: false.into(),
            is_past_free_disk_mb: false.into(),
            store_is_full: OnceLock::new(),
            overloaded: (0..cores).map(|_| false.into()).collect(),
            refusals: Default::default(),
        }
    }

    /// The most WebSockets. Some descriptors are left for handshakes, so that a full server can still say so.
    pub fn max_connections(&self) -> u32 {
        self.limits.connections.get().min(self.max_sockets - self.max_sockets / 8)
    }

    /// The open sockets on all cores and between them, closing ones included.
    pub fn sockets(&self) -> u32 {
        [Counted::Handshake, Counted::Connection, Counted::Download].map(|each| self.total.count(each)).iter().sum()
    }

    /// How often each key of `[limits]` has kept someone out.
    pub fn refusals(&self) -> impl Iterator<Item = (&'static str, u64)> {
        LimitReached::KEYS.into_iter().zip(self.refusals.iter().map(|refusals| refusals.count.load(Relaxed)))
    }

    /// Takes the size of all rooms, and the free space on their disk.
    pub fn update_disk(&self, stored_bytes: u64, free_bytes: u64) {
        self.is_past_stored_mb.store(stored_bytes >> 20 >= self.limits.stored_mb.get().into(), Relaxed);
        self.is_past_free_disk_mb.store(free_bytes >> 20 < self.limits.free_disk_mb.into(), Relaxed);
    }

    /// Takes the store's [flag](crate::store::Store::full_flag), which changes faster than the disk's figures come.
    pub fn watch_store(&self, is_full: Arc<AtomicBool>) {
        self.store_is_full.get_or_init(|| is_full);
    }

    /// The limit for which new rooms are refused for lack of space, if they are.
    pub fn disk_limit(&self) -> Option<LimitReached> {
        if self.is_past_free_disk_mb.load(Relaxed) || self.is_store_full() {
            return Some(LimitReached::FreeDisk);
        }
        self.is_past_stored_mb.load(Relaxed).then_some(LimitReached::Stored)
    }

    /// Whether the disk is so full that no room may grow.
    pub(crate) fn is_store_full(&self) -> bool {
        self.store_is_full.get().is_some_and(|is_full| is_full.load(Relaxed))
    }

    /// The client that `address` counts as.
    pub fn client(&self, address: IpAddr) -> Client {
        (!is_among(&self.limits.exempt_addresses, address)).then_some(address)
    }

    /// Admits a new socket. If the server is full, `evict` may close a stalled handshake in its favour.
    pub fn handshake(&self, client: Client, now_ms: u64, evict: impl FnOnce() -> bool) -> Result<Permit, LimitReached> {
        let mut permit = Permit::new(Counted::Handshake);
        let has_capacity = permit.try_count(self.own(client), self.limits.handshakes_per_address.get());
        self.require(has_capacity, LimitReached::OwnHandshakes, client, now_ms)?;
        self.request(client, now_ms)?;
        let has_capacity =
            self.total.count(Counted::Handshake) < self.limits.handshakes.get() && self.sockets() < self.max_sockets;
        self.require(has_capacity || evict(), LimitReached::Handshakes, client, now_ms)?;
        permit.count(Some(&self.total));
        Ok(permit)
    }

    /// Admits an HTTP request.
    pub fn request(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let allowance = Allowance::per_minute(self.limits.requests_per_address_per_minute);
        let has_capacity = self.own(client).is_none_or(|own| own.requests.spend(allowance, now_ms));
        self.require(has_capacity, LimitReached::OwnRequests, client, now_ms)
    }

    /// Admits a WebSocket.
    pub fn connection(&self, client: Client, now_ms: u64) -> Result<Permit, LimitReached> {
        let mut permit = Permit::new(Counted::Connection);
        let has_capacity = permit.try_count(self.own(client), self.limits.connections_per_address.get());
        self.require(has_capacity, LimitReached::OwnConnections, client, now_ms)?;
        let has_capacity = permit.try_count(Some(&self.total), self.max_connections());
        self.require(has_capacity, LimitReached::Connections, client, now_ms).map(|()| permit)
    }

    /// Admits a request for a file. Each holds two descriptors, and together they get an eighth of them at most.
    pub fn download(&self, client: Client, now_ms: u64) -> Result<Permit, LimitReached> {
        let mut permit = Permit::new(Counted::Download);
        let has_capacity = permit.try_count(self.own(client), self.limits.downloads_per_address.get());
        self.require(has_capacity, LimitReached::OwnDownloads, client, now_ms)?;
        let limit = self.limits.downloads.get().min(self.max_sockets.div_ceil(16));
        let has_capacity = permit.try_count(Some(&self.total), limit);
        self.require(has_capacity, LimitReached::Downloads, client, now_ms).map(|()| permit)
    }

    /// Admits a guest token, new or renewed.
    pub fn guest(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let allowance = Allowance::per_hour(self.limits.guests_per_address_per_hour);
        let has_capacity = self.own(client).is_none_or(|own| own.guests.spend(allowance, now_ms));
        self.require(has_capacity, LimitReached::OwnGuests, client, now_ms)?;
        let has_capacity = self.total.guests.spend(Allowance::per_minute(self.limits.guests_per_minute), now_ms);
        self.require(has_capacity, LimitReached::Guests, client, now_ms)
    }

    /// Admits someone who has no seat yet. The last tenth of the server is kept for those who have one.
    pub fn newcomer(&self, client: Client, core: usize, now_ms: u64) -> Result<(), LimitReached> {
        // Exempt addresses pass, because a load test or a developer's busy laptop should get all that there is.
        let is_calm = client.is_none() || !self.overloaded[core].load(Relaxed);
        self.require(is_calm, LimitReached::Overloaded, client, now_ms)?;
        for (counted, limit, reached) in [
            (Counted::Connection, self.max_connections(), LimitReached::Connections),
            (Counted::Room, self.limits.rooms_in_memory.get(), LimitReached::Rooms),
        ] {
            self.require(self.total.count(counted) <= limit - limit / 10, reached, client, now_ms)?;
        }
        self.check_storage(client, now_ms)
    }

    /// Admits a player to a seat that they have. Seated players are exempt from every limit except the daily storage
    /// quota, of which they may use twice as much, and a full disk. Both are checked again whenever their room grows.
    pub fn seated_player(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        self.require(!self.is_store_full(), LimitReached::FreeDisk, client, now_ms)?;
        let has_capacity = self.own(client).is_none_or(|own| !own.stored.is_overdrawn(self.storage(), now_ms));
        self.require(has_capacity, LimitReached::OwnStorage, client, now_ms)
    }

    /// Admits a room or a lobby that does not exist yet.
    pub fn new_room(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        self.disk_limit().map_or(Ok(()), |reached| self.require(false, reached, client, now_ms))?;
        let allowance = Allowance::per_hour(self.limits.new_rooms_per_address_per_hour);
        let has_capacity = self.own(client).is_none_or(|own| own.new_rooms.spend(allowance, now_ms));
        self.require(has_capacity, LimitReached::OwnNewRooms, client, now_ms)?;
        let has_capacity = self.total.new_rooms.spend(Allowance::per_minute(self.limits.new_rooms_per_minute), now_ms);
        self.require(has_capacity, LimitReached::NewRooms, client, now_ms)
    }

    /// Admits a request for a seat that is held before its player comes: a quick join, a new room, a code or a ticket.
    pub(crate) fn reservation(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let allowance = Allowance::per_minute(self.limits.reservations_per_address_per_minute);
        let has_capacity = self.own(client).is_none_or(|own| own.reservations.spend(allowance, now_ms));
        self.require(has_capacity, LimitReached::OwnReservations, client, now_ms)
    }

    /// Admits a try at a code. Only the wrong ones count.
    pub(crate) fn code(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let allowance = Allowance::per_hour(self.limits.wrong_codes_per_address_per_hour);
        let has_capacity = self.own(client).is_none_or(|own| own.wrong_codes.has_capacity(allowance, now_ms));
        self.require(has_capacity, LimitReached::OwnWrongCodes, client, now_ms)
    }

    pub(crate) fn count_wrong_code(&self, client: Client, now_ms: u64) {
        let allowance = Allowance::per_hour(self.limits.wrong_codes_per_address_per_hour);
        self.own(client).inspect(|own| own.wrong_codes.charge(1, allowance, now_ms));
    }

    /// Admits a room into memory, for this client. The last hundredth is kept for [`Self::room_for_message`].
    pub fn room_in_memory(&self, client: Client, now_ms: u64) -> Result<Permit, LimitReached> {
        let mut permit = Permit::new(Counted::Room);
        let has_capacity = permit.try_count(self.own(client), self.limits.rooms_in_memory_per_address.get());
        self.require(has_capacity, LimitReached::OwnRooms, client, now_ms)?;
        let limit = self.limits.rooms_in_memory.get();
        let has_capacity = permit.try_count(Some(&self.total), limit - limit.div_ceil(100).min(limit - 1));
        self.require(has_capacity, LimitReached::Rooms, client, now_ms)?;
        self.check_storage(client, now_ms).map(|()| permit)
    }

    /// Admits a room into the part of memory that is kept for answering messages. Without that part, memory could fill
    /// with rooms whose players all wait for handovers to rooms that cannot be loaded.
    pub(crate) fn room_for_message(&self) -> Option<Permit> {
        let mut permit = Permit::new(Counted::Room);
        permit.try_count(Some(&self.total), self.limits.rooms_in_memory.get()).then_some(permit)
    }

    /// Counts a room that is in memory already as this client's, unless it counts as another's.
    pub fn attribute_room(&self, permit: &mut Permit, client: Client) {
        if permit.tallies() == 1 {
            permit.count(self.own(client));
        }
    }

    /// Counts stored bytes against a client's daily quota.
    pub fn charge_storage(&self, client: Client, bytes: usize, now_ms: u64) {
        if let Some(own) = self.own(client) {
            own.stored.charge(bytes as u64, self.storage(), now_ms);
        }
    }

    fn check_storage(&self, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let has_capacity = self.own(client).is_none_or(|own| own.stored.has_capacity(self.storage(), now_ms));
        self.require(has_capacity, LimitReached::OwnStorage, client, now_ms)
    }

    fn storage(&self) -> Allowance {
        Allowance::megabytes_per_day(self.limits.stored_mb_per_address_per_day)
    }

    /// The client's own tally, unless it is exempt.
    fn own(&self, client: Client) -> Option<&Arc<Tally>> {
        Some(self.tally_of(self.subscriber(client?)))
    }

    fn subscriber(&self, address: IpAddr) -> IpAddr {
        network::subscriber(address, self.limits.ipv6_prefix_bits)
    }

    fn tally_of(&self, key: impl Hash) -> &Arc<Tally> {
        let tallies = self.tallies.get_or_init(|| (0..TALLIES).map(|_| OnceLock::new()).collect());
        tallies[self.hasher.hash_one(key) as usize % TALLIES].get_or_init(Arc::default)
    }

    /// Counts and logs the refusal, if this is one.
    fn require(&self, admitted: bool, reached: LimitReached, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        if admitted {
            return Ok(());
        }
        let Refusals { count, log } = &self.refusals[reached as usize];
        let so_far = count.fetch_add(1, Relaxed) + 1;
        if log.allows(now_ms) {
            let address = client.map(tracing::field::display);
            tracing::warn!(limit = reached.key(), address, so_far, "a limit has refused someone");
        }
        Err(reached)
    }
}

impl Default for Admission {
    /// The default limits, for one core and any number of files.
    fn default() -> Self {
        Self::new(Limits::default(), u64::MAX, 1)
    }
}
