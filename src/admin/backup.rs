//! `POST /api/backup`, and how the `backup` command finds it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use http_body_util::Either;
use http_body_util::channel::{Channel, Sender};
use hyper::body::Bytes;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::Admin;
use super::reply::{self, ApiError, ApiResult};

const CONTACT_FILE: &str = "admin-contact";
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;

/// Where a running server takes requests for a backup, and the key to show. Whoever can read this file could read
/// the data beside it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Contact {
    /// The admin address.
    pub address: SocketAddr,
    /// A bearer token that is good for backups only.
    pub key: String,
}

impl Contact {
    pub(super) fn new(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        Self { address, key: Uuid::new_v4().simple().to_string() }
    }

    pub(super) fn publish(&self, data_dir: &Path) -> io::Result<()> {
        let mut options = File::options();
        let mut file = options.write(true).create(true).truncate(true).mode(0o600).open(data_dir.join(CONTACT_FILE))?;
        file.write_all(&serde_json::to_vec(self)?)
    }

    /// Reads what the last server to run in `data_dir` published there.
    pub(crate) fn read(data_dir: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(data_dir.join(CONTACT_FILE))?)?)
    }
}

/// A failure before the first byte is an error status. A later one breaks the connection, so no reader takes a part
/// for the whole.
pub(super) async fn stream(admin: &Admin) -> ApiResult {
    let (sender, body) = Channel::new(CHUNKS_AHEAD);
    let (begun, begins) = oneshot::channel();
    let job = admin.start_job(move |node| {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Pipe { sender, begun: Some(begun) });
        let written = node.store.backup(&mut out);
        match &written {
            Ok(()) => tracing::info!("a backup was sent"),
            Err(error) => {
                tracing::warn!(%error, "a backup failed");
                out.into_parts().0.sender.abort(io::Error::other(error.to_string()));
            }
        }
        written.map_err(ApiError::from)
    });
    let job = job.await;
    if begins.await.is_err() {
        job.await?;
    }
    Ok(reply::respond("application/octet-stream", Either::Right(body)))
}

struct Pipe {
    sender: Sender<Bytes, io::Error>,
    begun: Option<oneshot::Sender<()>>,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.begun.take().map(|begun| begun.send(()));
        let sent = Handle::current().block_on(self.sender.send_data(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("its reader went away"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
