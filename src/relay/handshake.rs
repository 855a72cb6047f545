//! `Authenticate`: who the client is, and what it can do.

use super::Config;
use super::context::Context;
use super::session::Capabilities;
use super::wire::{
    Authenticate, Close, Encoding, ErrorCode, Notice, ProtocolInfo, RateLimits, RelayError, Topology, Transport,
    Version,
};
use super::{connect_token, names};
use crate::ConnId;

const OPERATION_IDS: &str = "room_operation_ids";
/// `platform` and `sdk_version` are echoed up to this size.
const MAX_ECHO_BYTES: usize = 128;

pub(crate) fn authenticate(cx: &mut Context, conn: ConnId, request: Authenticate) {
    if cx.peer(conn).session.negotiated {
        return cx
            .refuse(conn, ErrorCode::InvalidInput.because("Authenticate must be the first message, and only once"));
    }
    match check(cx, conn, &request) {
        Ok(version) => accept(cx, conn, request, version),
        Err(RelayError { reason, error_code }) => {
            cx.reply(conn, &Notice::AuthenticationError { error: reason, error_code });
            let may_retry = match error_code {
                ErrorCode::InvalidAppId | ErrorCode::RateLimitExceeded => false,
                ErrorCode::UnsupportedProtocolVersion => cx.config.must_authenticate(),
                _ => true,
            };
            if !may_retry {
                cx.close(conn, Close::Refused);
            }
        }
    }
}

fn check(cx: &Context, conn: ConnId, request: &Authenticate) -> Result<Version, RelayError> {
    let (config, session, app_id) = (&cx.config, &cx.peers[&conn].session, &request.app_id);
    let app = config.app(Some(app_id));
    ErrorCode::InvalidAppId.unless(names::is_app_id(app_id) && (config.open || app.is_some()), "unknown app id")?;
    if let Some(per_minute) = app.and_then(|app| app.handshakes_per_minute) {
        let admitted = cx.admission.app_handshake(app_id, session.address, per_minute, cx.now_ms);
        ErrorCode::RateLimitExceeded.unless(admitted, "too many handshakes for this app")?;
    }
    if let Some(token) = &request.connect_token {
        let key = config.connect_token_key.as_deref().and_then(connect_token::parse_key);
        let valid = key.is_some_and(|key| connect_token::is_valid(token, &key, app_id, cx.wall_ms()));
        ErrorCode::ConnectTokenInvalid.unless(valid, "the connect token is not valid")?;
    } else {
        let required = app.and_then(|app| app.require_connect_token).unwrap_or(config.require_connect_token);
        ErrorCode::ConnectTokenRequired.unless(!required, "this app needs a connect token")?;
    }
    match request.protocol_version {
        None => Ok(session.capabilities.version),
        Some(0 | 1) => Err(ErrorCode::UnsupportedProtocolVersion.because("this server speaks versions 2 and 3")),
        Some(2) => Ok(Version::V2),
        Some(3..) => Ok(Version::V3),
    }
}

fn accept(cx: &mut Context, conn: ConnId, request: Authenticate, version: Version) {
    let config = cx.config.clone();
    let mut capabilities = Capabilities::new(version);
    if version == Version::V3 {
        let transports = request.supported_transports.as_deref().unwrap_or_default();
        let topologies = request.supported_topologies.as_deref().unwrap_or_default();
        capabilities.direct = transports.contains(&Transport::Direct);
        capabilities.webrtc = transports.contains(&Transport::Webrtc);
        capabilities.host = topologies.contains(&Topology::Host);
        capabilities.mesh = topologies.contains(&Topology::Mesh);
        capabilities.operations = request.requested_capabilities.iter().flatten().any(|name| name == OPERATION_IDS);
    }
    match request.game_data_format {
        None | Some(Encoding::Json) => {}
        Some(format) if config.binary_formats.contains(&format) => capabilities.format = format,
        Some(_) => cx.refuse(conn, ErrorCode::UnsupportedGameDataFormat.because("that format is off, so json is used")),
    }

    let peer = cx.peer(conn);
    peer.sender_bytes = config.sender_bytes_of(Some(&request.app_id));
    peer.outbox.version = version;
    peer.session.capabilities = capabilities;
    peer.session.negotiated = true;
    peer.session.app = Some(request.app_id.clone());
    cx.send(conn, &authenticated(&config, &request.app_id));
    cx.send(conn, &protocol_info(&config, capabilities, request));
    cx.arm(conn);
}

fn authenticated(config: &Config, app_id: &str) -> Notice {
    let app = config.app(Some(app_id));
    let rate_limits = match app.and_then(|app| app.handshakes_per_minute) {
        Some(rate) => {
            RateLimits { per_minute: rate, per_hour: rate.saturating_mul(60), per_day: rate.saturating_mul(1440) }
        }
        None => RateLimits { per_minute: 1000, per_hour: 10_000, per_day: 100_000 },
    };
    let app_name = app.map_or("default", |app| app.name.as_deref().unwrap_or(app_id)).to_owned();
    Notice::Authenticated { app_name, rate_limits }
}

fn protocol_info(
    config: &Config,
    Capabilities { version, operations, .. }: Capabilities,
    request: Authenticate,
) -> Notice {
    let mut offered = vec!["reconnection", "spectator-mode", "rate-limits-v2"];
    offered.extend(version.v3("spectator_relay"));
    offered.extend(operations.then_some(OPERATION_IDS));
    let mut game_data_formats = [&[Encoding::Json], &config.binary_formats[..]].concat();
    game_data_formats.sort();
    game_data_formats.dedup();
    Notice::ProtocolInfo(ProtocolInfo {
        capabilities: offered,
        game_data_formats,
        player_name_rules: config.names.clone(),
        platform: request.platform.filter(|text| text.len() <= MAX_ECHO_BYTES),
        sdk_version: request.sdk_version.filter(|text| text.len() <= MAX_ECHO_BYTES),
        protocol_version: version.v3(3),
        min_protocol_version: version.v3(2),
        max_protocol_version: version.v3(3),
        transports: version.v3(["websocket"]),
        max_outbound_message_size: version.v3(config.limits.outbound_message_bytes),
    })
}
