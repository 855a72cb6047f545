use serde_json::json;

use crate::relay::PeerInTransit;

/// Never change this value: it is what the nodes of release 0.1.0 send and expect.
#[test]
fn a_peer_in_transit_keeps_its_released_form() {
    let meter = json!({ "ends_ms": 0, "used": 0 });
    let id = "01e07729-8422-43c2-9c5c-8856d31ea820";
    let released = json!({
        "slot": 7,
        "session": {
            "player_id": id, "epoch": 1, "address": "192.0.2.1", "opened_ms": 1, "negotiated": true, "app": "app",
            "profile": {
                "version": "V3", "format": "json", "operations": true,
                "direct": false, "webrtc": true, "host": false, "mesh": true,
            },
            "spent": {
                "creations": meter, "joins": meter, "signals": meter,
                "refused_signals": meter, "replies": meter, "bytes": meter,
            },
            "liveness": { "last_frame_ms": 1, "last_valid_ms": 1, "last_tick_ms": 1, "spoke": true, "probed_ms": null },
            "stats_sent_ms": 1, "told_going_away": false,
        },
        "totals": {
            "per_class": {
                "reliable": { "delivered": 0, "abandoned": 0, "unsupported_format": 0 },
                "latest": { "delivered": 0, "superseded": 0, "dropped_full": 0, "abandoned": 0, "unsupported_format": 0 },
                "volatile": { "delivered": 0, "dropped": 0, "abandoned": 0, "unsupported_format": 0 },
            },
            "delivered": 0, "lost": 0, "backpressure_events": 0,
        },
        "entry": { "operation": null, "way": { "Return": { "player_id": id, "room_id": id, "auth_token": "token" } } },
    });
    let peer: PeerInTransit = serde_json::from_value(released.clone()).unwrap();
    assert_eq!(serde_json::to_value(peer).unwrap(), released);
}
