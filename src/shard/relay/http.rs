//! The relay's HTTP paths, and the upgrade.

use super::{Newcomer, Relay};
use crate::ConnId;
use crate::net::{ClosePolicy, Request, Response, Upgrade};
use crate::relay::{Close, Config, Version};
use crate::shard::core::Core;
use crate::shard::node::Node;
use crate::shard::routes::Route;

/// What waits in the kernel can be neither overtaken nor superseded.
const SEND_BUFFER_BYTES: usize = 64 << 10;

/// `None` if the path is not the relay's.
pub fn route(request: &Request, node: &Node) -> Option<Route> {
    let (version, page) = match request.path.split_at_checked("/v2/".len())? {
        ("/v2/", page @ ("ws" | "client-config")) => (Version::V2, page),
        ("/v3/", page @ ("ws" | "client-config")) => (Version::V3, page),
        _ => return None,
    };
    let Some(config) = node.relay.as_ref().filter(|_| node.exposure.relay.includes(request)).map(|relay| &relay.config)
    else {
        return Some(Route::Answer(Response::text(404, "the relay is off: this server's config has no [relay] table")));
    };
    Some(Route::Answer(if page == "client-config" {
        client_config(request, config)
    } else if !request.headers("origin").all(|origin| config.allows_origin(origin)) {
        Response::text(403, "this page's origin is not in relay.allowed_origins")
    } else if let Some(why) = node.unable() {
        Response::text(503, why)
    } else {
        return Some(Route::Relay(version));
    }))
}

fn client_config(request: &Request, config: &Config) -> Response {
    let body = format!(r#"{{"max_outbound_message_size":{}}}"#, config.limits.outbound_message_bytes);
    let response = match request.method.as_str() {
        "GET" | "HEAD" => Response::new(200, "application/json", body.into_bytes()),
        "OPTIONS" => Response::text(200, "").header("Access-Control-Allow-Headers", "*"),
        _ => Response::text(405, "use GET").header("Allow", "GET, HEAD, OPTIONS"),
    };
    let response = response.header("Cache-Control", "no-store").header("Vary", "Origin");
    match request.header("origin").filter(|origin| config.allows_origin(origin)) {
        Some(origin) => response.header("Access-Control-Allow-Origin", origin),
        None => response,
    }
}

impl Relay {
    pub fn upgrade(&mut self, core: &mut Core, conn: ConnId, request: &Request, version: Version) {
        let limits = &self.config.limits;
        let options = Upgrade {
            deflate: false,
            max_message_bytes: limits.message_bytes,
            max_skipped_bytes: 2 * limits.message_bytes,
            send_buffer_bytes: Some(SEND_BUFFER_BYTES),
            headers: vec![("x-signal-fish-max-outbound-message-size", limits.outbound_message_bytes.to_string())],
        };
        if !core.net.upgrade(conn, request, options) {
            return;
        }
        self.set_close_policy(core, conn);
        let address = core.client(conn);
        self.welcome(core, conn, Newcomer::Opened(version, address));
    }

    pub(super) fn set_close_policy(&self, core: &mut Core, conn: ConnId) {
        let policy = ClosePolicy {
            stall_ms: self.config.timing.queue_age_ms,
            slow_reader: Close::SlowConsumer.frame(),
            invalid_frame: Some(Close::Refused.frame()),
            ..ClosePolicy::default()
        };
        core.net.set_close_policy(conn, policy);
    }
}
