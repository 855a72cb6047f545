//! The thread that serves files, and a connection's way there from a shard.

use std::sync::Arc;
use std::{io, thread};

use http_body_util::BodyExt;
use hyper::header::CONTENT_LENGTH;
use rustix::process::nice;
use tokio::runtime::{Builder, Handle};

use super::Pages;
use super::answer::{Answer, Site, Streamed};
use super::cache::Cache;
use crate::ConnId;
use crate::front::Front;
use crate::limits::{Client, LimitReached, LogThrottle, Permit};
use crate::net::{Download, Net, Request, Response, Transport};

/// The most threads that read the disk or compress. They start when they are needed.
const BLOCKING_THREADS: usize = 4;
/// The TypeScript parser recurses. Only the part of a stack that is touched costs memory.
const STACK_BYTES: usize = 64 << 20;
/// Where a shard and a download want the same CPU, the shard gets nine tenths of it.
const NICENESS: i32 = 10;

pub(crate) struct FileServer {
    runtime: Handle,
    site: Arc<Site>,
    errors: Arc<LogThrottle>,
}

/// What a connection carries while it leaves its shard.
struct Job {
    request: Request,
    now_ms: u64,
    _permit: Permit,
}

impl FileServer {
    pub(crate) fn start(pages: Pages) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(BLOCKING_THREADS)
            .thread_name("files-disk")
            .thread_stack_size(STACK_BYTES)
            .build()?;
        let site = Arc::new(Site { pages, cache: Cache::default() });
        let server = Self { runtime: runtime.handle().clone(), site, errors: Arc::default() };
        thread::Builder::new().name("files".into()).spawn(move || {
            // On Linux this holds for one thread, and for those that it starts.
            _ = nice(NICENESS);
            runtime.block_on(std::future::pending::<()>());
        })?;
        Ok(server)
    }

    pub(in crate::front) fn has_folder(&self) -> bool {
        self.site.pages.folder.is_some()
    }
}

impl Front {
    /// Detaches a connection that asks for a file. [`Front::on_download_detached`] follows.
    pub(crate) fn begin_download(
        &self,
        net: &mut Net,
        conn: ConnId,
        request: &Request,
        client: Client,
        now_ms: u64,
    ) -> Result<(), LimitReached> {
        let permit = self.setup.admission.download(client, now_ms)?;
        net.set_tag(conn, Job { request: request.clone(), now_ms, _permit: permit });
        net.detach(conn);
        Ok(())
    }

    pub(crate) fn on_download_detached(&self, mut transport: Transport) {
        let Some(job) = transport.take_tag::<Job>() else { return };
        let (site, errors) = (self.files.site.clone(), self.files.errors.clone());
        self.files.runtime.spawn(async move {
            let download = Download::new(transport)?;
            match site.answer(&job.request).await {
                Ok(Answer::Whole(response)) => download.respond(response).await,
                Ok(Answer::Streamed(response)) => stream(download, response).await,
                Err(error) => {
                    if errors.allows(job.now_ms) {
                        tracing::warn!(path = ?job.request.path, %error, "a file cannot be read");
                    }
                    download.respond(Response::text(500, "the server cannot read this file")).await
                }
            }
        });
    }
}

/// Sends no more than the length in the head, even if the file grows meanwhile.
async fn stream(mut download: Download, response: Streamed) -> io::Result<()> {
    let (head, mut body) = response.into_parts();
    let len = head.headers.get(CONTENT_LENGTH).and_then(|len| len.to_str().ok()?.parse().ok());
    let mut left: usize = len.unwrap_or(0);
    download.begin(&head)?;
    while left > 0
        && let Some(frame) = body.frame().await
    {
        let mut bytes = frame?.into_data().unwrap_or_default();
        bytes.truncate(left);
        left -= bytes.len();
        download.send(&bytes).await?;
    }
    drop(body);
    download.finish().await
}
