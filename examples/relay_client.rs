//! Two players meet in a relay lobby, start a game and greet each other, with the official Signal Fish client.

use serde_json::json;
use signal_fish_client::SignalFishEvent as Event;
use signal_fish_client::{JoinRoomParams, SignalFishClient, SignalFishConfig, WebSocketTransport};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().ok_or("give a player's name")?;
    let url = arguments.next().unwrap_or("ws://127.0.0.1:3536/v3/ws".into());

    let config = SignalFishConfig::new("my-game").enable_v3();
    let (mut client, mut events) = SignalFishClient::start(WebSocketTransport::connect(&url).await?, config);
    let mut is_authority = false;

    while let Some(event) = events.recv().await {
        match event {
            Event::ProtocolInfo(_) => client.join_room(JoinRoomParams::new("chat", &name).with_room_code("PARTY1"))?,
            Event::RoomJoined { is_authority: made_the_room, .. } => {
                is_authority = made_the_room;
                client.set_ready()?;
            }
            Event::LobbyStateChanged { ready_players, all_ready: true, .. }
                if is_authority && ready_players.len() == 2 =>
            {
                client.start_game()?;
            }
            Event::GameStarting { .. } => client.send_game_data(json!({ "hello": name }))?,
            Event::GameData { data, .. } => println!("{data}"),
            Event::RoomJoinFailed { reason, .. } => return Err(reason.into()),
            Event::Error { message, .. } => eprintln!("{message}"),
            Event::Disconnected { .. } => break,
            _ => {}
        }
    }
    Ok(())
}
