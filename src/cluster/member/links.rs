//! Connections between nodes. Each forwarded player has one, which is only set up here: shards carry its traffic.
//!
//! A node takes a player or a letter only for a slot that it serves, and never passes one on. So nothing goes round in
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

use super::Shared;
use super::identity::Identity;
use super::registry::Peer;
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
/// Letters that may wait, in all and for each node.
pub const MAX_LETTERS: usize = 4_096;
const MAX_ENVELOPE_BYTES: u32 = 64 << 20;

/// A slot, and a message for it.
pub type Letter = (u16, ByteBuf);

/// The first message on a link. The answer is one byte, or the end of the link.
#[derive(Serialize, Deserialize)]
pub enum Purpose {
    Player { from: NodeId, slot: u16 },
    Letters,
}

pub async fn listen(shared: Arc<Shared>, listener: TcpListener) {
    let (mut map, mut nodes, mut tls) = (shared.map.subscribe(), Vec::<Peer>::new(), None);
    map.mark_changed();
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    loop {
        let newcomer = async { (handshakes.clone().acquire_owned().await, listener.accept().await) };
        tokio::select! {
            biased;
            _ = map.changed() => {
                let old = std::mem::replace(&mut nodes, map.borrow_and_update().nodes.clone());
                tls = shared.identity.accepting(&nodes).ok();
                for gone in old.iter().filter(|old| nodes.iter().all(|node| node.id != old.id)) {
                    tracing::info!(address = %gone.card.address, "a node has left the cluster, or lost its lease");
                    for core in 0..shared.cores {
                        deliver(&shared, core, Order::Gone(gone.id)).await;
                    }
                }
            }
            newcomer = newcomer => match (newcomer, &tls) {
                ((Ok(permit), Ok((socket, _))), Some(tls)) => drop(tokio::spawn(greet(shared.clone(), tls.clone(), socket, permit))),
                // Out of file descriptors, most likely.
                _ => sleep(SHORT_PAUSE).await,
            },
        }
    }
}

async fn greet(
    shared: Arc<Shared>,
    tls: Arc<ServerConfig>,
    socket: TcpStream,
    permit: OwnedSemaphorePermit,
) -> io::Result<()> {
    let (mut link, purpose) = timeout(HANDSHAKE_TIMEOUT, async {
        socket.set_nodelay(true)?;
        let mut link = TlsAcceptor::from(tls).accept(socket).await?;
        let purpose = receive(&mut link).await?;
        if let Purpose::Player { from, slot } = purpose
            && !(shared.is_open(slot) && shared.map.borrow().node(from).is_some())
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
            let (slot, letter): Letter = receive(&mut link).await?;
            if shared.is_open(slot) {
                _ = (shared.post)(core_of(slot, shared.cores), Order::Letter(letter.into_vec()));
            }
        }
    };
    let introduction = timeout(HANDSHAKE_TIMEOUT, open_envelope(&mut link)).await??;
    let (socket, tls) = link.into_inner();
    let link = Transport::link(socket.into_std()?, tls.into())?;
    deliver(&shared, core_of(slot, shared.cores), Order::Arrive(from, link, introduction)).await;
    Ok(())
}

pub async fn reach(shared: Arc<Shared>, conn: ConnId, slot: u16) {
    let reached = timeout(REACH_TIMEOUT, find_owner(&shared, slot)).await.unwrap_or(Reached::Nobody);
    deliver(&shared, core_of(slot, shared.cores), Order::Reached(conn, reached)).await;
}

async fn find_owner(shared: &Shared, slot: u16) -> Reached {
    let mut map = shared.map.subscribe();
    while !shared.leaving.load(SeqCst) {
        let owner = shared.other_owner(&map.borrow_and_update(), slot);
        if shared.is_open(slot) {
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
                let purpose = Purpose::Player { from: shared.term.borrow().id, slot };
                match dial(&shared.identity, &owner, purpose).await.and_then(into_transport) {
                    Ok(link) => return Reached::There(owner.id, link),
                    Err(error) if pause == RETRY_PAUSE => shared.log_unreachable(&owner, &error),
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

pub async fn dial(identity: &Identity, node: &Peer, purpose: Purpose) -> io::Result<client::TlsStream<TcpStream>> {
    timeout(HANDSHAKE_TIMEOUT, async {
        let tls = TlsConnector::from(identity.dialling(node).map_err(io::Error::other)?);
        let socket = TcpStream::connect(node.card.address).await?;
        socket.set_nodelay(true)?;
        let mut link = tls.connect(Identity::name(), socket).await?;
        link.write_all(&envelope(&purpose)).await?;
        link.flush().await?;
        link.read_u8().await.map(|_| link)
    })
    .await?
}

/// Sorts outgoing letters by node, so that one that hangs holds up no other's.
pub async fn sort_letters(shared: Arc<Shared>, mut letters: mpsc::Receiver<Letter>) {
    let mut queues = HashMap::<NodeId, mpsc::Sender<Letter>>::new();
    while let Some(letter) = letters.recv().await {
        let map = shared.map.borrow();
        queues.retain(|&id, queue| map.node(id).is_some() && !queue.is_closed());
        if let Some(owner) = shared.other_owner(&map, letter.0) {
            let queue = queues.entry(owner.id).or_insert_with(|| {
                let (queue, letters) = mpsc::channel(MAX_LETTERS);
                tokio::spawn(carry_letters(shared.clone(), owner, letters));
                queue
            });
            _ = queue.try_send(letter);
        }
    }
}

async fn carry_letters(shared: Arc<Shared>, node: Peer, mut letters: mpsc::Receiver<Letter>) -> io::Result<()> {
    let link = dial(&shared.identity, &node, Purpose::Letters).await;
    let mut link = link.inspect_err(|error| shared.log_unreachable(&node, error))?;
    Transport::tune_link(link.get_ref().0)?;
    while let Some(letter) = letters.recv().await {
        timeout(HANDSHAKE_TIMEOUT, link.write_all(&envelope(&letter))).await??;
        timeout(HANDSHAKE_TIMEOUT, link.flush()).await??;
    }
    Ok(())
}

async fn deliver(shared: &Shared, core: usize, mut order: Order) {
    while let Err(returned) = (shared.post)(core, order) {
        order = returned;
        sleep(SHORT_PAUSE).await;
    }
}

async fn receive<T: DeserializeOwned>(link: &mut (impl AsyncRead + Unpin)) -> io::Result<T> {
    decode(&open_envelope(link).await?).ok_or(io::ErrorKind::InvalidData.into())
}

async fn open_envelope(link: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let size_bytes = link.read_u32().await?;
    if size_bytes > MAX_ENVELOPE_BYTES {
        return Err(io::Error::other("the message is too large"));
    }
    let mut body = vec![0; size_bytes as usize];
    link.read_exact(&mut body).await.map(|_| body)
}
