//! What a request meets before it has a room: whose it is, what it is for, and whether it may have that.

mod address;
mod api;
mod denial;
mod exposure;
mod guests;
mod handshakes;
pub(crate) mod pages;
mod query;
mod relay;
mod rooms;
mod routes;
mod tokens;

use std::sync::Arc;

pub(crate) use self::address::{FORWARDING_HEADERS, Proxies};
pub(crate) use self::api::banned;
use self::denial::DenialLog;
pub(crate) use self::exposure::{Audience, Exposure};
pub(crate) use self::handshakes::PendingHandshakes;
use self::pages::FileServer;
pub(crate) use self::relay::close_policy as relay_close_policy;
pub(crate) use self::routes::{Health, Route, refuse_at_limit, response};
use crate::ConnId;
use crate::host::Setup;
use crate::limits::{Client, LimitReached, Permit};
use crate::net::Net;

/// The players' address. A server has one, for all its cores.
pub(crate) struct Front {
    setup: Arc<Setup>,
    files: FileServer,
    exposure: Exposure,
    proxies: Proxies,
    denials: DenialLog,
}

/// What a WebSocket carries for as long as it is open, on whichever core.
struct Admitted {
    client: Client,
    _permit: Permit,
}

impl Front {
    pub(crate) fn new(setup: Arc<Setup>, files: FileServer, exposure: Exposure, proxies: Proxies) -> Self {
        Self { setup, files, exposure, proxies, denials: DenialLog::default() }
    }

    /// Counts a socket as one of this client's WebSockets, until it closes.
    pub(crate) fn admit(&self, net: &mut Net, conn: ConnId, client: Client, now_ms: u64) -> Result<(), LimitReached> {
        let permit = self.setup.admission.connection(client, now_ms)?;
        net.set_tag(conn, Admitted { client, _permit: permit });
        Ok(())
    }
}

/// Whose limits a WebSocket counts against.
pub(crate) fn client_of(net: &Net, conn: ConnId) -> Client {
    net.tag::<Admitted>(conn)?.client
}
