//! `import-config`: a Signal Fish Server JSON config, as our TOML.

mod settings;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;

use toml::{Table, Value};

use self::source::Source;
use super::Error;
use crate::relay::Config;
use crate::relay::config::Secret;

const HEADER: &str = "# Made by `tickshard import-config`. Whatever is not here has its default.\n";

/// What does not carry over, by the start of the key.
const REASONS: &[(&str, &str)] = &[
    ("logging", "logs go to standard error; see the [log] table"),
    ("metrics", "metrics are served on admin_listen"),
    ("coordination", "a single server has nothing to coordinate"),
    ("security.require_metrics_auth", "metrics are served on admin_listen, which is loopback unless you change it"),
    ("security.metrics_auth_token", "metrics are served on admin_listen, which is loopback unless you change it"),
    ("security.max_game_data_bytes", "relay.limits.message_bytes caps every format alike"),
    ("security.transport.tls.certificate_path", "TLS is not enabled in this config"),
    ("security.transport.tls.private_key_path", "TLS is not enabled in this config"),
    ("security.transport.tls.client_ca_cert_path", "client certificates are not asked for in this config"),
    ("security.transport.token_binding.subprotocol", "token binding is not enabled in this config"),
    ("security.transport.token_binding.scheme", "token binding is not enabled in this config"),
    ("server.room_cleanup_interval", "rooms and windows end on time, with no sweep"),
    ("server.room_code_prefix", "new codes have no prefix"),
    ("server.heartbeat_", "there is no heartbeat to throttle"),
    ("server.region_id", "rooms have no region"),
    ("protocol.sdk_compatibility", "SDK versions are not checked"),
    ("websocket.enable_batching", "writes are batched by themselves"),
    ("websocket.batch_", "writes are batched by themselves"),
    ("websocket.socket_send_buffer_bytes", "it is always 65536"),
    ("websocket.http_header_read_timeout_secs", "it is always 10"),
    ("turn", "this config enables no TURN server"),
];

struct Imported {
    toml: String,
    notes: Vec<String>,
}

pub(crate) fn run(file: &Path) -> Result<(), Error> {
    let mut source = Source::read(file)?;
    let Imported { toml, notes } = convert(&mut source).map_err(|why| format!("{}: {why}", file.display()))?;
    notes.iter().for_each(|note| eprintln!("{note}"));
    print!("{toml}");
    Ok(())
}

fn convert(source: &mut Source) -> Result<Imported, String> {
    let mut top = Table::new();
    top.insert("listen".into(), format!("0.0.0.0:{}", source.take::<u16>("port")?.unwrap_or(3536)).into());
    let mut protections = settings::transport(source, &mut top)?;
    settings::log(source, &mut top)?;
    let config = settings::relay(source)?;
    settings::server_limits(&config, &mut top);

    for key in source.remaining_keys() {
        match REASONS.iter().find(|(start, _)| key.starts_with(start)) {
            Some((_, reason)) => source.skip(&key, reason),
            // It may be a misspelt or newer protection.
            None if key.starts_with("security") => protections.push(key),
            None => source.skip(&key, "tickshard has no such setting"),
        }
    }
    if !protections.is_empty() {
        let keys = protections.iter().map(|key| format!("\n  {}", key.escape_debug())).collect::<String>();
        let others = source.notes.iter().map(|note| format!("\n{note}")).collect::<String>();
        return Err(format!(
            "these security settings have no counterpart, so nothing was written. To go without them, remove them \
             from a copy of the file and import that:{keys}{others}"
        ));
    }

    let mut complete = config.clone();
    if !config.p2p.turn_urls.is_empty() && config.p2p.turn_secret.is_none() {
        source.notes.push("still to do: the file has no TURN secret, so set relay.p2p.turn_secret".into());
        complete.p2p.turn_secret = Some(Secret("to come".into()));
    }
    complete.validate().map_err(|why| format!("the result would not be valid: {why}"))?;

    let as_table = |config| Table::try_from(config).map_err(|error| format!("cannot be written as TOML: {error}"));
    let mut relay = as_table(config)?;
    drop_defaults(&mut relay, &as_table(Config::default())?);
    top.insert("relay".into(), relay.into());
    Ok(Imported { toml: format!("{HEADER}{top}"), notes: std::mem::take(&mut source.notes) })
}

fn drop_defaults(table: &mut Table, defaults: &Table) {
    table.retain(|key, value| defaults.get(key) != Some(value));
    for (key, value) in table {
        if let (Value::Table(table), Some(Value::Table(defaults))) = (value, defaults.get(key)) {
            drop_defaults(table, defaults);
        }
    }
}
