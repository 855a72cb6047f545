//! The ICE servers that one player is told of.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use uuid::Uuid;

use super::config::PeerToPeer;
use super::wire::IceServer;

/// `None` if the operator has configured none.
pub(crate) fn servers(p2p: &PeerToPeer, player: Uuid, now_ms: u64) -> Option<Vec<IceServer>> {
    let fixed = p2p.ice_servers.iter().map(|server| IceServer {
        urls: server.urls.clone(),
        username: server.username.clone(),
        credential: server.credential.clone().map(|secret| secret.0),
    });
    let stun = IceServer { urls: p2p.stun_urls.clone(), username: None, credential: None };
    let turn = p2p.turn_secret.as_ref().map(|secret| {
        let username = format!("{}:{player}", (now_ms + p2p.turn_credential_ms) / 1000);
        let mac = Hmac::<Sha1>::new_from_slice(secret.0.as_bytes()).expect("HMAC takes a key of any length");
        let credential = STANDARD.encode(mac.chain_update(&username).finalize().into_bytes());
        IceServer { urls: p2p.turn_urls.clone(), username: Some(username), credential: Some(credential) }
    });
    let servers: Vec<_> = fixed.chain([stun]).chain(turn).filter(|server| !server.urls.is_empty()).collect();
    (!servers.is_empty()).then_some(servers)
}
