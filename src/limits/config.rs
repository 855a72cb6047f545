//! The `[limits]` table of the config file. `docs/limits.md` describes every key.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::Network;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub connections: NonZeroU32,
    pub connections_per_address: NonZeroU32,
    pub handshakes: NonZeroU32,
    pub handshakes_per_address: NonZeroU32,
    pub downloads: NonZeroU32,
    pub downloads_per_address: NonZeroU32,
    pub requests_per_address_per_minute: NonZeroU32,
    pub guests_per_minute: NonZeroU32,
    pub guests_per_address_per_hour: NonZeroU32,
    pub new_rooms_per_minute: NonZeroU32,
    pub new_rooms_per_address_per_hour: NonZeroU32,
    pub reservations_per_address_per_minute: NonZeroU32,
    pub wrong_codes_per_address_per_hour: NonZeroU32,
    pub rooms_in_memory: NonZeroU32,
    pub rooms_in_memory_per_address: NonZeroU32,
    pub stored_mb: NonZeroU32,
    pub stored_mb_per_address_per_day: NonZeroU32,
    pub free_disk_mb: u32,
    pub slow_turn_ms: NonZeroU32,
    pub stuck_after_ms: NonZeroU32,
    pub ipv6_prefix_bits: u8,
    pub exempt_addresses: Vec<Network>,
}

impl Default for Limits {
    fn default() -> Self {
        let limit = |value| NonZeroU32::new(value).expect("no default is zero");
        Self {
            connections: limit(200_000),
            connections_per_address: limit(1_000),
            handshakes: limit(8_192),
            handshakes_per_address: limit(512),
            downloads: limit(4_096),
            downloads_per_address: limit(512),
            requests_per_address_per_minute: limit(6_000),
            guests_per_minute: limit(60_000),
            guests_per_address_per_hour: limit(2_000),
            new_rooms_per_minute: limit(120_000),
            new_rooms_per_address_per_hour: limit(3_000),
            reservations_per_address_per_minute: limit(120),
            wrong_codes_per_address_per_hour: limit(100),
            rooms_in_memory: limit(200_000),
            rooms_in_memory_per_address: limit(1_000),
            stored_mb: limit(10_240),
            stored_mb_per_address_per_day: limit(128),
            free_disk_mb: 256,
            slow_turn_ms: limit(50),
            stuck_after_ms: limit(10_000),
            ipv6_prefix_bits: 48,
            exempt_addresses: Vec::new(),
        }
    }
}

impl Limits {
    /// The keys that take less than their type holds, each with its least and its most.
    pub const RANGES: [(&str, u32, u32); 2] =
        [("limits.ipv6_prefix_bits", 32, 128), ("limits.stuck_after_ms", 500, u32::MAX)];

    /// The error begins with the key.
    pub fn check(&self) -> Result<(), String> {
        let values = [self.ipv6_prefix_bits.into(), self.stuck_after_ms.get()];
        for ((key, least, most), value) in Self::RANGES.into_iter().zip(values) {
            if !(least..=most).contains(&value) {
                return Err(format!("{key} must be from {least} to {most}"));
            }
        }
        Ok(())
    }
}
