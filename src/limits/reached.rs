/// The limit that kept someone out. Those named `Own` are the limits of one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitReached {
    Connections,
    Handshakes,
    Downloads,
    Guests,
    NewRooms,
    Rooms,
    Stored,
    FreeDisk,
    Overloaded,
    OwnConnections,
    OwnHandshakes,
    OwnDownloads,
    OwnRequests,
    OwnGuests,
    OwnNewRooms,
    OwnReservations,
    OwnWrongCodes,
    OwnRooms,
    OwnStorage,
}

impl LimitReached {
    /// The key in `[limits]` of each, in the same order.
    pub const KEYS: [&str; 19] = [
        "connections",
        "handshakes",
        "downloads",
        "guests_per_minute",
        "new_rooms_per_minute",
        "rooms_in_memory",
        "stored_mb",
        "free_disk_mb",
        "slow_turn_ms",
        "connections_per_address",
        "handshakes_per_address",
        "downloads_per_address",
        "requests_per_address_per_minute",
        "guests_per_address_per_hour",
        "new_rooms_per_address_per_hour",
        "reservations_per_address_per_minute",
        "wrong_codes_per_address_per_hour",
        "rooms_in_memory_per_address",
        "stored_mb_per_address_per_day",
    ];

    pub fn key(self) -> &'static str {
        Self::KEYS[self as usize]
    }

    /// Whether the client is at its own limit, rather than the server.
    pub fn is_own(self) -> bool {
        self as usize >= Self::OwnConnections as usize
    }

    /// The HTTP status that says so.
    pub fn status(self) -> u16 {
        if self.is_own() { 429 } else { 503 }
    }

    /// The `error` of an answer in JSON.
    pub(crate) fn code(self) -> &'static str {
        if self.is_own() { "rate_limited" } else { "unavailable" }
    }

    pub fn message(self) -> String {
        let who = if self.is_own() { "your address" } else { "the server" };
        format!("{who} is at its limit ({}); try again later", self.key())
    }
}
