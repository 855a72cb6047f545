//! Bytes to serve, in memory or on disk, in the shape that tower-http reads.

use std::fs::File;
use std::future::{Ready, ready};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use hyper::body::Bytes;
use tokio::io::{AsyncRead, AsyncSeek, ReadBuf};
use tower_http::services::fs;

#[derive(Clone)]
pub(super) struct Content {
    pub identity: Identity,
    pub place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    Memory(Bytes),
    /// It stays open, so a download that a deploy overtakes still gets one whole version.
    Disk(Arc<File>),
}

/// What an ETag is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub len: u64,
    /// A checksum that changes when the bytes do.
    pub version: u32,
}

impl Content {
    pub(super) fn in_memory(bytes: Bytes, version: u32) -> Self {
        Self { identity: Identity { len: bytes.len() as u64, version }, place: Place::Memory(bytes) }
    }

    /// The version rests on the time of the last change of status, since some builds give all files one fixed mtime.
    pub(super) fn on_disk(file: File) -> io::Result<Self> {
        let facts = file.metadata()?;
        let stamp = [facts.ino().cast_signed(), facts.ctime(), facts.ctime_nsec()].map(i64::to_le_bytes);
        let identity = Identity { len: facts.len(), version: crc32fast::hash(stamp.as_flattened()) };
        Ok(Self { identity, place: Place::Disk(Arc::new(file)) })
    }

    /// Reading it blocks.
    pub(super) fn reader(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.place {
            Place::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Place::Disk(file) => Box::new(from_start(file)?.take(self.identity.len)),
        })
    }

    pub(super) fn open(&self) -> io::Result<Opened> {
        let source: Box<dyn Source> = match &self.place {
            Place::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Place::Disk(file) => Box::new(tokio::fs::File::from_std(from_start(file)?)),
        };
        Ok(Opened { identity: self.identity, source })
    }
}

/// Copies share a position. That is safe, since each request opens the file anew, and reads one copy at a time.
fn from_start(mut file: &File) -> io::Result<File> {
    file.rewind()?;
    file.try_clone()
}

impl fs::Metadata for Identity {
    fn is_dir(&self) -> bool {
        false
    }

    /// tower-http makes the ETag of this and the length. No client is told it as a date.
    fn modified(&self) -> io::Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(self.version.into()))
    }

    fn len(&self) -> u64 {
        self.len
    }
}

trait Source: AsyncRead + AsyncSeek + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncSeek + Unpin + Send + Sync> Source for T {}

pub(super) struct Opened {
    identity: Identity,
    source: Box<dyn Source>,
}

impl fs::File for Opened {
    type Metadata = Identity;
    type MetadataFuture<'a> = Ready<io::Result<Identity>>;

    fn metadata(&self) -> Self::MetadataFuture<'_> {
        ready(Ok(self.identity))
    }
}

impl AsyncRead for Opened {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.source).poll_read(cx, buffer)
    }
}

impl AsyncSeek for Opened {
    fn start_seek(mut self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        Pin::new(&mut self.source).start_seek(position)
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<u64>> {
        Pin::new(&mut self.source).poll_complete(cx)
    }
}
