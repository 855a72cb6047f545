//! Connections between nodes. Each forwarded player has one, which is only set up here: shards carry its traffic.
//!
//! A node takes a player or a message only for a slot that it serves, and never passes one on. So nothing goes round in
//! circles while nodes disagree about the map.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rustls::ServerConfig;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector, client};

use super::MemberState;
use super::identity::Identity;
use super::registry::LiveNode;
use crate::ConnId;
use crate::cluster::{NodeId, Order, Reached, decode, envelope};
use crate::net::Transport;
use crate::placement::core_of;

/// How long a player waits for a slot to have an owner that answers. It outlasts a failover.
const REACH_TIMEOUT: Duration = Duration::from_secs(15);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const SHORT_PAUSE: Duration = Duration::from_millis(20);
/// Links that may be half set up at once. Further ones wait in the listener's queue.
const MAX_HANDSHAKES: usize = 1_024;
/// Messages that may wait, in all and for each node.
pub(crate) const MAX_WAITING_MESSAGES: usize = 4_096;
const MAX_ENVELOPE_BYTES: u32 = 64 << 20;

/// A slot, and a message for it.
pub(crate) type SlotMessage = (u16, ByteBuf);

/// The first message on a link. The answer is one byte, or the end of the link.
#[derive(Serialize, Deserialize)]
pub(crate) enum Purpose {
    Player {
        from: NodeId,
        slot: u16,
    },
    /// Released nodes know it by this name.
    #[serde(rename = "Letters")]
    Messages,
}

pub(crate) async fn listen(state: Arc<MemberState>, listener: TcpListener) {
    let (mut map, mut nodes, mut tls) = (state.map.subscribe(), Vec::<LiveNode>::new(), None);
    map.mark_changed();
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    loop {
        let newcomer = async { (handshakes.clone().acquire_owned().await, listener.accept().await) };
        tokio::select! {
            biased;
            _ = map.changed() => {
                let old = std::mem::replace(&mut nodes, map.borrow_and_update().nodes.clone());
                tls = state.identity.accepting(&nodes).ok();
                for gone in old.iter().filter(|old| nodes.iter().all(|node| node.id != old.id)) {
                    tracing::info!(address = %gone.info.address, "a node has left the cluster, or lost its lease");
                    for core in 0..state.cores {
                        deliver(&state, core, Order::Gone(gone.id)).await;
                    }
                }
            }
            newcomer = newcomer => match (newcomer, &tls) {
                ((Ok(permit), Ok((socket, _))), Some(tls)) => {
                    tokio::spawn(accept_link(state.clone(), tls.clone(), socket, permit));
                }
                // Out of file descriptors, most likely.
                _ => sleep(SHORT_PAUSE).await,
            },
        }
    }
}

async fn accept_link(
    state: Arc<MemberState>,
    tls: Arc<ServerConfig>,
    socket: TcpStream,
    permit: OwnedSemaphorePermit,
) -> io::Result<()> {
    let (mut link, purpose) = timeout(HANDSHAKE_TIMEOUT, async {
        socket.set_nodelay(true)?;
        let mut link = TlsAcceptor::from(tls).accept(socket).await?;
        let purpose = receive(&mut link).await?;
        if let Purpose::Player { from, slot } = purpose
            && !(state.is_open(slot) && state.map.borrow().node(from).is_some())
        {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        link.write_u8(1).await?;
        link.flush().await.map(|()| (link, purpose))
    })
    .await??;
    drop(permit);
    let Purpose::Player { from, slot } = purpose else {
        Transport::tune_link(link.get_ref().0)?;
        loop {
            let (slot, message): SlotMessage = receive(&mut link).await?;
            let order = Order::Message(message.into_vec());
            if !state.is_open(slot) || (state.post)(core_of(slot, state.cores), order).is_err() {
                state.count_dropped(1);
            }
        }
    };
    let introduction = timeout(HANDSHAKE_TIMEOUT, read_envelope(&mut link)).await??;
    let (socket, tls) = link.into_inner();
    let link = Transport::link(socket.into_std()?, tls.into())?;
    deliver(&state, core_of(slot, state.cores), Order::Arrive(from, link, introduction)).await;
    Ok(())
}

pub(crate) async fn reach(state: Arc<MemberState>, conn: ConnId, slot: u16) {
    let reached = timeout(REACH_TIMEOUT, find_owner(&state, slot)).await.unwrap_or(Reached::Nobody);
    deliver(&state, core_of(slot, state.cores), Order::Reached(conn, reached)).await;
}

async fn find_owner(state: &MemberState, slot: u16) -> Reached {
    let mut map = state.map.subscribe();
    while !state.leaving.load(SeqCst) {
        let owner = state.other_owner(&map.borrow_and_update(), slot);
        if state.is_open(slot) {
            return Reached::Here;
        }
        let Some(owner) = owner else {
            _ = timeout(RETRY_PAUSE, map.changed()).await;
            continue;
        };
        let attempt = async {
            // The owner may be a moment from having the slot ready.
            let mut pause = SHORT_PAUSE;
            loop {
                let purpose = Purpose::Player { from: state.term.borrow().id, slot };
                match connect(&state.identity, &owner, purpose).await.and_then(into_transport) {
                    Ok(link) => return Reached::There(owner.id, link),
                    Err(error) if pause == RETRY_PAUSE => state.log_unreachable(&owner, &error),
                    Err(_) => {}
                }
                sleep(pause).await;
                pause = RETRY_PAUSE.min(pause * 2);
            }
        };
        tokio::select! {
            reached = attempt => return reached,
            _ = map.wait_for(|map| map.owner(slot).is_none_or(|node| node.id != owner.id)) => {}
        }
    }
    Reached::Nobody
}

fn into_transport(link: client::TlsStream<TcpStream>) -> io::Result<Transport> {
    let (socket, tls) = link.into_inner();
    Transport::link(socket.into_std()?, tls.into())
}

pub(crate) async fn connect(
    identity: &Identity,
    node: &LiveNode,
    purpose: Purpose,
) -> io::Result<client::TlsStream<TcpStream>> {
    timeout(HANDSHAKE_TIMEOUT, async {
        let tls = TlsConnector::from(identity.connecting(node).map_err(io::Error::other)?);
        let socket = TcpStream::connect(node.info.address).await?;
        socket.set_nodelay(true)?;
        let mut link = tls.connect(Identity::name(), socket).await?;
        link.write_all(&envelope(&purpose)).await?;
        link.flush().await?;
        link.read_u8().await.map(|_| link)
    })
    .await?
}

/// Gives each node a queue of outgoing messages, so that a node that hangs delays only its own.
pub(crate) async fn route_messages(state: Arc<MemberState>, mut messages: mpsc::Receiver<SlotMessage>) {
    let mut queues = HashMap::<NodeId, mpsc::Sender<SlotMessage>>::new();
    while let Some(message) = messages.recv().await {
        let map = state.map.borrow();
        queues.retain(|&id, queue| map.node(id).is_some() && !queue.is_closed());
        let is_queued = state.other_owner(&map, message.0).is_some_and(|owner| {
            let queue = queues.entry(owner.id).or_insert_with(|| {
                let ((queue, mut messages), state) = (mpsc::channel(MAX_WAITING_MESSAGES), state.clone());
                tokio::spawn(async move {
                    _ = send_messages(&state, &owner, &mut messages).await;
                    messages.close();
                    state.count_dropped(messages.len());
                });
                queue
            });
            queue.try_send(message).is_ok()
        });
        state.count_dropped(usize::from(!is_queued));
    }
}

async fn send_messages(
    state: &MemberState,
    node: &LiveNode,
    messages: &mut mpsc::Receiver<SlotMessage>,
) -> io::Result<()> {
    let link = connect(&state.identity, node, Purpose::Messages).await;
    let mut link = link.inspect_err(|error| state.log_unreachable(node, error))?;
    Transport::tune_link(link.get_ref().0)?;
    while let Some(message) = messages.recv().await {
        let write = async {
            link.write_all(&envelope(&message)).await?;
            link.flush().await
        };
        timeout(HANDSHAKE_TIMEOUT, write)
            .await
            .map_err(io::Error::from)
            .flatten()
            .inspect_err(|_| state.count_dropped(1))?;
    }
    Ok(())
}

async fn deliver(state: &MemberState, core: usize, mut order: Order) {
    while let Err(returned) = (state.post)(core, order) {
        order = returned;
        sleep(SHORT_PAUSE).await;
    }
}

async fn receive<T: DeserializeOwned>(link: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    decode(&read_envelope(link).await?).ok_or(io::ErrorKind::InvalidData.into())
}

async fn read_envelope(link: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let size_bytes = link.read_u32().await?;
    if size_bytes > MAX_ENVELOPE_BYTES {
        return Err(io::Error::other("the message is too large"));
    }
    let mut body = vec![0; size_bytes as usize];
    link.read_exact(&mut body).await.map(|_| body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_for_messages_begins_as_released_nodes_expect() {
        assert_eq!(envelope(&Purpose::Messages), b"\0\0\0\x08\xa7Letters");
    }
}
