//! Requests for the relay's paths.

use super::denial::{Denial, Reason};
use super::{Front, Health, Route};
use crate::net::{ClosePolicy, Request, Response, Upgrade};
use crate::relay::{Close, Config, Version};

/// The buffer is small, because what waits in the kernel can be neither overtaken nor superseded.
const SEND_BUFFER_BYTES: usize = 64 << 10;

impl Front {
    pub(super) fn open_relay(&self, request: &Request, version: Version, health: Health) -> Result<Route, Denial> {
        let config = self.relay_config(request)?;
        if !request.headers("origin").all(|origin| config.allows_origin(origin)) {
            return Err(Reason::OriginNotAllowed.because("this page's origin is not in relay.allowed_origins"));
        }
        health.require_able()?;
        if request.method == "POST" {
            return Err(Denial::not_an_upgrade());
        }
        let limits = &config.limits;
        let upgrade = Upgrade {
            deflate: false,
            max_message_bytes: limits.message_bytes,
            max_skipped_bytes: 2 * limits.message_bytes,
            send_buffer_bytes: Some(SEND_BUFFER_BYTES),
            headers: vec![("x-signal-fish-max-outbound-message-size", limits.outbound_message_bytes.to_string())],
        };
        Ok(Route::Relay(upgrade, version))
    }

    pub(super) fn relay_client_config(&self, request: &Request) -> Result<Response, Denial> {
        let config = self.relay_config(request)?;
        let body = format!(r#"{{"max_outbound_message_size":{}}}"#, config.limits.outbound_message_bytes);
        let response = match request.method.as_str() {
            "GET" | "HEAD" => Response::new(200, "application/json", body.into_bytes()),
            "OPTIONS" => Response::text(200, "").header("Access-Control-Allow-Headers", "*"),
            _ => Response::text(405, "use GET").header("Allow", "GET, HEAD, OPTIONS"),
        };
        let response = response.header("Cache-Control", "no-store").header("Vary", "Origin");
        Ok(match request.header("origin").filter(|origin| config.allows_origin(origin)) {
            Some(origin) => response.header("Access-Control-Allow-Origin", origin),
            None => response,
        })
    }

    fn relay_config(&self, request: &Request) -> Result<&Config, Denial> {
        let config = self.setup.relay.as_deref().filter(|_| self.exposure.relay.includes(request));
        config.ok_or_else(|| Reason::RelayOff.because("the relay is off: this server's config has no [relay] table"))
    }
}

/// When and how the socket of a relay connection is closed without the relay asking.
pub(crate) fn close_policy(config: &Config) -> ClosePolicy {
    ClosePolicy {
        stall_ms: config.timing.queue_age_ms,
        slow_reader: Close::SlowConsumer.frame(),
        invalid_frame: Some(Close::Refused.frame()),
        // When a client leaves a room, both of its queues go to the socket at once.
        max_unsent_bytes: ClosePolicy::default().max_unsent_bytes + 2 * config.limits.queue_bytes,
    }
}
