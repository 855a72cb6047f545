//! What the relay knows of a connection apart from any room. It moves with the connection between cores and
//! nodes, so the nodes of two releases must agree on the names of its fields.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Config;
use super::liveness::Liveness;
use super::wire::{Encoding, Notice, Topology, Transport, Version};

/// How soon clients are told to come back after a shutdown.
const RETRY_AFTER_SECS: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    pub player_id: Uuid,
    /// How many times this player id has taken a seat.
    pub epoch: u32,
    /// The client's address. Unset if no limit per address applies to it.
    pub address: Option<IpAddr>,
    pub opened_ms: u64,
    /// `Authenticate` has succeeded, or another message came first and it can no longer be sent.
    pub negotiated: bool,
    pub app: Option<String>,
    #[serde(rename = "profile")]
    pub capabilities: Capabilities,
    pub spent: Spent,
    pub liveness: Liveness,
    pub stats_sent_ms: u64,
    pub told_going_away: bool,
    /// The relay only carries this, from the node that forwards the connection to the core that hands it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub return_address: Option<ReturnAddress>,
}

/// How a message reaches the core that has a forwarded client's socket.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ReturnAddress {
    /// Any slot that the core serves.
    pub slot: u16,
    /// The core's key for the client. Keys are used again, so `id` tells one use from the next.
    pub key: usize,
    pub id: Uuid,
}

impl Session {
    pub(crate) fn new(player_id: Uuid, version: Version, address: Option<IpAddr>, now_ms: u64) -> Self {
        Self {
            player_id,
            epoch: 0,
            address,
            opened_ms: now_ms,
            negotiated: false,
            app: None,
            capabilities: Capabilities::new(version),
            spent: Spent::default(),
            liveness: Liveness::new(now_ms),
            stats_sent_ms: now_ms,
            told_going_away: false,
            return_address: None,
        }
    }

    pub(crate) fn authenticate_by_ms(&self, config: &Config) -> Option<u64> {
        (!self.negotiated && config.must_authenticate()).then_some(self.opened_ms + config.timing.authenticate_ms)
    }

    /// The warning that the connection will be closed at `deadline_ms`, if the client has v3 and has not had it yet.
    pub(crate) fn going_away(&self, deadline_ms: u64) -> Option<Notice> {
        let notice = Notice::GoingAway { deadline_ms, retry_after_secs: RETRY_AFTER_SECS };
        self.capabilities.version.v3(notice).filter(|_| !self.told_going_away)
    }

    pub(crate) fn stats_due_ms(&self, config: &Config) -> Option<u64> {
        let interval_ms = config.timing.stats_interval_ms;
        let wanted = interval_ms > 0 && self.negotiated && self.capabilities.version == Version::V3;
        wanted.then_some(self.stats_sent_ms + interval_ms)
    }
}

/// What a connection negotiated.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Capabilities {
    pub version: Version,
    pub format: Encoding,
    pub operations: bool,
    pub direct: bool,
    pub webrtc: bool,
    pub host: bool,
    pub mesh: bool,
}

impl Capabilities {
    pub(crate) fn new(version: Version) -> Self {
        Self {
            version,
            format: Encoding::Json,
            operations: false,
            direct: false,
            webrtc: false,
            host: false,
            mesh: false,
        }
    }

    pub(crate) fn has_transport(self, transport: Transport) -> bool {
        match transport {
            Transport::Relay => true,
            Transport::Direct => self.direct,
            Transport::Webrtc => self.webrtc,
        }
    }

    pub(crate) fn has_topology(self, topology: Topology) -> bool {
        match topology {
            Topology::Relay => true,
            Topology::Host => self.host,
            Topology::Mesh => self.mesh,
        }
    }
}

/// How much of each budget is gone.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub creations: Meter,
    pub joins: Meter,
    pub signals: Meter,
    pub refused_signals: Meter,
    pub replies: Meter,
    pub bytes: Meter,
}

/// Counts what is spent in a fixed window of time, which begins with the first spending.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Meter {
    ends_ms: u64,
    used: u64,
}

impl Meter {
    /// Spends `amount`, unless that would pass `limit`.
    pub(crate) fn spend(&mut self, amount: u64, limit: u64, window_ms: u64, now_ms: u64) -> bool {
        if now_ms >= self.ends_ms {
            *self = Self { ends_ms: now_ms + window_ms, used: 0 };
        }
        let fits = self.used + amount <= limit;
        if fits {
            self.used += amount;
        }
        fits
    }
}
