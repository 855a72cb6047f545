//! The official Signal Fish client, which checks every message against the protocol, plays against the real binary.
#![cfg(feature = "server")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;
use signal_fish_client::SignalFishEvent as Event;
use signal_fish_client::{
    ClientSnapshot, GameDataDelivery, GameDataEncoding, JoinRoomParams, PeerSignal, SignalFishClient, SignalFishConfig,
    Topology, TransportKind, WebSocketTransport,
};
use tokio::sync::mpsc::Receiver;

const PATIENCE: Duration = Duration::from_secs(30);
/// With no config file, this relay game starts the authoritative one, so messages carry our extra field.
const GAME: &str = "arena";

/// Dropping it is `kill -9`.
struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(data_dir: &Path) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_tickshard"))
            .args(["serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--cores", "3", "--data-dir"])
            .arg(data_dir)
            .env_remove("RUST_LOG")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let address = log.find_map(|line| Some(line.split_once("open http://")?.1.split_once('/')?.0.to_owned()));
        Self { url: format!("ws://{}/v3/ws", address.expect("the server says where it listens")), process }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

struct Player {
    client: SignalFishClient,
    events: Receiver<Event>,
}

/// Reads events up to one that matches, and gives what follows the arrow.
macro_rules! until {
    ($player:expr, $pattern:pat $(if $guard:expr)? $(=> $value:expr)?) => {
        loop {
            if let $pattern = $player.next().await $(&& $guard)? {
                break $($value)?;
            }
        }
    };
}

impl Player {
    async fn connect(server: &Server, config: SignalFishConfig) -> Self {
        let (client, events) = SignalFishClient::start(WebSocketTransport::connect(&server.url).await.unwrap(), config);
        let mut player = Self { client, events };
        until!(player, Event::ProtocolInfo(_));
        player
    }

    async fn reconnect(server: &Server, seat: ClientSnapshot) -> Self {
        let mut player = Self::connect(server, relay_only(seat.effective_game_data_format.unwrap())).await;
        player
            .client
            .reconnect(seat.player_id.unwrap(), seat.room_id.unwrap(), seat.reconnection_token.unwrap())
            .unwrap();
        until!(player, Event::Reconnected { .. });
        player
    }

    async fn next(&mut self) -> Event {
        match tokio::time::timeout(PATIENCE, self.events.recv()).await.unwrap().unwrap() {
            Event::ProtocolViolation { diagnostic, .. } => panic!("{diagnostic}"),
            fault @ (Event::DecodeFailed { .. } | Event::Disconnected { .. } | Event::ReconnectionFailed { .. }) => {
                panic!("{fault:?}")
            }
            event => event,
        }
    }

    /// Everything so far has been applied by the server and accepted by the client.
    async fn sync(&mut self) {
        // Its command queue may be full.
        let queued = async {
            while self.client.ping().is_err() {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(PATIENCE, queued).await.unwrap();
        until!(self, Event::Pong);
        assert!(!self.client.snapshot().quarantined);
    }
}

fn relay_only(format: GameDataEncoding) -> SignalFishConfig {
    let mut config = SignalFishConfig::new("stock").enable_v3();
    config.game_data_format = Some(format);
    config
}

/// Two players meet, get ready and start.
async fn start_game(server: &Server, [first, second]: [SignalFishConfig; 2], expected: Topology) -> [Player; 2] {
    let [mut ada, mut bob] = [Player::connect(server, first).await, Player::connect(server, second).await];
    ada.client.join_room(JoinRoomParams::new(GAME, "Ada")).unwrap();
    let code = until!(ada, Event::RoomJoined { room_code, .. } => room_code);
    bob.client.join_room(JoinRoomParams::new(GAME, "Bob").with_room_code(code)).unwrap();
    until!(bob, Event::RoomJoined { .. });
    ada.client.set_ready().unwrap();
    bob.client.set_ready().unwrap();
    until!(ada, Event::LobbyStateChanged { all_ready: true, .. });
    ada.client.start_game().unwrap();
    for player in [&mut ada, &mut bob] {
        until!(player, Event::GameStarting { .. });
        assert_eq!(until!(player, Event::SessionPlan { topology, .. } => topology), expected);
    }
    [ada, bob]
}

#[tokio::test]
async fn a_mesh_session_has_no_protocol_violation() {
    let data_dir = tempfile::tempdir().unwrap();
    let server = Server::start(data_dir.path());
    let configs = [(); 2].map(|()| SignalFishConfig::new("stock").enable_mesh());
    let [mut ada, mut bob] = start_game(&server, configs, Topology::Mesh).await;
    ada.client.send_signal(bob.client.snapshot().player_id.unwrap(), PeerSignal::Offer("v=0".into())).unwrap();
    until!(bob, Event::SignalReceived { .. });
    bob.client.report_transport_status(TransportKind::WebRtc, false).unwrap();
    until!(ada, Event::PeerTransportStatus { connected: false, .. });
    ada.client.leave_room().unwrap();
    until!(bob, Event::AuthorityChanged { authority_player: None, .. });
    bob.sync().await;
}

/// It has a relay plan, because this client leaves a player who reconnects out of its roster and would flag a plan
/// that names them, from any server.
#[tokio::test]
async fn classified_data_a_reconnect_and_a_crash_have_no_protocol_violation() {
    let data_dir = tempfile::tempdir().unwrap();
    let server = Server::start(data_dir.path());
    let configs = [GameDataEncoding::MessagePack, GameDataEncoding::Json].map(relay_only);
    let [mut ada, mut bob] = start_game(&server, configs, Topology::Relay).await;
    let mut eve = Player::connect(&server, relay_only(GameDataEncoding::MessagePack)).await;
    eve.client.join_as_spectator(GAME.into(), ada.client.snapshot().room_code.unwrap(), "Eve".into()).unwrap();
    until!(eve, Event::SpectatorJoined { .. });

    ada.client.send_binary_game_data(vec![0x2a]).unwrap();
    ada.client.send_binary_game_data(vec![0xc1]).unwrap();
    until!(eve, Event::GameDataBinary { seq: Some(2), .. });
    eve.client.leave_spectator().unwrap();
    until!(eve, Event::SpectatorLeft { .. });
    until!(bob, Event::GameData { data, .. } if data == 42);
    until!(bob, Event::DeliveryReport(_));

    // Nobody takes Bob's events meanwhile, so his client stops reading and the server has to supersede and drop.
    let filler = "x".repeat(2000);
    for n in 0..4000 {
        let delivery = if n < 2000 { GameDataDelivery::Latest { key: n % 4 } } else { GameDataDelivery::Volatile };
        ada.client.send_game_data_with_delivery_reliable(json!([n, filler]), delivery).await.unwrap();
    }
    ada.sync().await;
    ada.client.send_game_data_reliable(json!("last")).await.unwrap();
    let counts = until!(bob, Event::DeliveryReport(report) => report.per_class);
    assert!(counts.latest.superseded + counts.volatile.dropped > 0);
    until!(bob, Event::GameData { data, seq: Some(4003), .. } if data == "last");

    let seat = bob.client.snapshot();
    bob.client.shutdown().await;
    until!(ada, Event::PlayerLeft { .. });
    let mut bob = Player::reconnect(&server, seat).await;
    until!(ada, Event::PlayerReconnected { epoch: Some(2), .. });
    bob.client.send_game_data(json!("back")).unwrap();
    until!(ada, Event::GameData { epoch: Some(2), seq: Some(1), .. });
    ada.sync().await;
    bob.sync().await;

    let seats = [&ada, &bob].map(|player| player.client.snapshot());
    drop(server);
    let server = Server::start(data_dir.path());
    let [ada_seat, bob_seat] = seats;
    let mut ada = Player::reconnect(&server, ada_seat).await;
    let mut bob = Player::reconnect(&server, bob_seat).await;
    bob.client.send_game_data(json!("after the crash")).unwrap();
    until!(ada, Event::GameData { epoch: Some(3), seq: Some(1), .. });
    bob.client.leave_room().unwrap();
    until!(bob, Event::RoomLeft);
    ada.sync().await;
}
