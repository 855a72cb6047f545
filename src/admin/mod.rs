//! The operators' address: metrics, the dashboard, its API and the backend's. `docs/admin.md` is the manual.
//!
//! It has one unpinned thread, and reaches a core only by a query in its mailbox. What waits for the store runs on a
//! few more threads, so neither a stuck core nor a stuck disk keeps it from answering.

mod access;
mod backend;
mod backup;
mod cores;
mod exposition;
mod http;
mod metrics;
mod problems;
mod relay_rooms;
mod reply;
mod room_list;
mod rooms;
mod routes;
mod services;
mod status;
mod stuck;
#[cfg(test)]
mod tests;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, thread};

use hyper::StatusCode;
use tokio::sync::{Mutex, Semaphore};

use self::access::Access;
pub(crate) use self::access::{Tokens, check_config};
pub(crate) use self::backup::Contact;
pub(crate) use self::cores::Cores;
pub(crate) use self::http::extra_files;
use self::reply::ApiError;
use self::room_list::RoomList;
use crate::shard::node::Node;

const MAX_BLOCKING_JOBS: usize = 8;
/// Those of them that may run a game's code, which could hang.
const MAX_GAME_JOBS: usize = 2;
/// A sleeping room is decoded here, and serde recurses as deeply as it does on a shard.
const STACK_BYTES: usize = 64 << 20;

struct Admin {
    node: Arc<Node>,
    access: Access,
    cores: Cores,
    blocking_jobs: Arc<Semaphore>,
    game_jobs: Arc<Semaphore>,
    data_dir: PathBuf,
    history: Mutex<status::History>,
    room_list: RoomList,
}

/// Serves on `listener` until the process ends. `max_files` is the process's limit on open files.
pub(crate) fn start(
    listener: TcpListener,
    tokens: Tokens,
    node: Arc<Node>,
    data_dir: &Path,
    max_files: u64,
) -> io::Result<()> {
    let contact = Contact::new(listener.local_addr()?);
    if !node.store.is_remote()
        && let Err(error) = contact.publish(data_dir)
    {
        tracing::warn!(%error, "cannot write to the data directory, so `tickshard backup` will not find this server");
    }
    let admin = Arc::new(Admin {
        access: Access::new(tokens, &contact.key),
        cores: Cores::new(&node.mailboxes),
        blocking_jobs: Arc::new(Semaphore::new(MAX_BLOCKING_JOBS)),
        game_jobs: Arc::new(Semaphore::new(MAX_GAME_JOBS)),
        data_dir: data_dir.into(),
        history: Mutex::new(status::History::new(&node, data_dir)),
        room_list: RoomList::default(),
        node,
    });

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().thread_name("admin-job").thread_stack_size(STACK_BYTES).build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let thread = thread::Builder::new().name("admin".into()).stack_size(STACK_BYTES);
    thread.spawn(move || runtime.block_on(http::serve(listener, admin, max_files))).map(drop)
}

impl Admin {
    /// Starts work that may wait for the store or run a game's code. It goes on even if nobody awaits it.
    async fn start_job<T, F>(&self, job: F) -> impl Future<Output = Result<T, ApiError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Node) -> Result<T, ApiError> + Send + 'static,
    {
        let (permit, node) = (self.blocking_jobs.clone().acquire_owned().await, self.node.clone());
        let running = tokio::task::spawn_blocking(move || (job(&node), permit).0);
        async { running.await.map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the request panicked"))? }
    }

    async fn run_job<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Node) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.start_job(job).await.await
    }
}
