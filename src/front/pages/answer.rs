//! The answer to a request for a file.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, HeaderValue, LAST_MODIFIED, VARY};
use hyper::{StatusCode, http};
use percent_encoding::percent_decode_str;
use tokio::task::spawn_blocking;
use tower_http::services::fs::{Backend, ServeDir, ServeFileSystemResponseBody};

use super::cache::{Cache, Form};
use super::content::{Content, Identity, Opened};
use super::find::{Found, Page};
use super::{Pages, forms};
use crate::net::{Request, Response};

/// How much of a file a download holds at a time.
const CHUNK_BYTES: usize = 32 << 10;

pub(super) type Streamed = http::Response<ServeFileSystemResponseBody>;

pub(super) enum Answer {
    Whole(Response),
    Streamed(Streamed),
}

pub(super) struct Site {
    pub pages: Pages,
    pub cache: Cache,
}

impl Site {
    pub(super) async fn answer(self: Arc<Self>, request: &Request) -> io::Result<Answer> {
        let not_found = || Ok(Answer::Whole(Response::text(404, "not found")));
        let Ok(path) = percent_decode_str(&request.path).decode_utf8() else { return not_found() };
        if let Some(bytes) = self.pages.generated.as_ref().and_then(|generate| generate(&path)) {
            let response = Response::new(200, &forms::media_type(&path), bytes);
            return Ok(Answer::Whole(response.header("Cache-Control", "no-store")));
        }
        let Some(name) = path.strip_prefix('/').map(str::to_owned) else { return not_found() };
        let site = self.clone();
        let mut page = match spawn_blocking(move || site.pages.find(&name)).await?? {
            Found::File(page) => page,
            Found::Folder => return Ok(Answer::Whole(add_slash(request))),
            Found::Nothing => return not_found(),
        };
        let (media_type, suffix) = (forms::media_type(&page.name), self.pages.html_suffix);
        let is_rewritten =
            forms::is_typescript(&page.name) || (!suffix.is_empty() && media_type.starts_with("text/html"));
        if is_rewritten {
            match self.cache.get(&page, Form::Rewritten, move |page| forms::rewrite(page, suffix)).await? {
                Ok(content) => page.content = content,
                Err(why) => return Ok(Answer::Whole(Response::text(500, why))),
            }
        }
        let mut response = Encodings { site: self.clone(), page, is_rewritten }.serve(request).await?;
        self.set_headers(&mut response, &media_type)?;
        Ok(Answer::Streamed(response))
    }

    fn set_headers(&self, response: &mut Streamed, media_type: &str) -> io::Result<()> {
        let headers = response.headers_mut();
        headers.remove(LAST_MODIFIED);
        if let Some(value) = headers.get_mut(CONTENT_TYPE) {
            *value = media_type.parse().map_err(io::Error::other)?;
        }
        // A browser asks each time whether its copy is current, so a deploy shows at the next visit.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(VARY, HeaderValue::from_static("accept-encoding"));
        if self.pages.is_isolated {
            headers.insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
            headers.insert("cross-origin-embedder-policy", HeaderValue::from_static("require-corp"));
        }
        Ok(())
    }
}

/// The address is relative, so it holds behind a proxy that adds a prefix, and cannot name another site.
fn add_slash(request: &Request) -> Response {
    let last = request.path.rsplit('/').next().unwrap_or_default();
    let mark = if request.query.is_empty() { "" } else { "?" };
    Response::text(307, "").header("Location", format!("./{last}/{mark}{}", request.query))
}

/// One file as tower-http sees it: a folder that holds `file`, and perhaps `file.gz` and `file.br`.
#[derive(Clone)]
struct Encodings {
    site: Arc<Site>,
    page: Page,
    is_rewritten: bool,
}

impl Encodings {
    async fn serve(self, request: &Request) -> io::Result<Streamed> {
        if request.header("range").is_some() {
            let response = self.serve_with(request, "range").await?;
            // tower-http ignores `If-Range`, without which a resumed download could join two versions of a file.
            let is_same = |wanted| response.headers().get(ETAG).is_some_and(|etag| etag == wanted);
            if request.header("if-range").is_none_or(is_same) || response.status() == StatusCode::PRECONDITION_FAILED {
                return Ok(response);
            }
        }
        self.serve_with(request, "accept-encoding").await
    }

    /// Heeds only one of `range` and `accept-encoding`, so a range is always of the plain bytes.
    async fn serve_with(&self, request: &Request, header: &'static str) -> io::Result<Streamed> {
        let mut inner = http::Request::builder().method(request.method.as_str()).uri("/file");
        for name in [header, "if-match", "if-none-match"] {
            inner = request.headers(name).fold(inner, |inner, value| inner.header(name, value));
        }
        let mut service = ServeDir::with_backend("", self.clone())
            .precompressed_br()
            .precompressed_gzip()
            .ignore_multi_range_requests(true)
            .with_buf_chunk_size(CHUNK_BYTES);
        service.try_call(inner.body(()).map_err(io::Error::other)?).await
    }

    async fn content(self, path: PathBuf) -> io::Result<Content> {
        let Some(extension) = path.extension().map(|ending| ending.to_string_lossy().into_owned()) else {
            return Ok(self.page.content);
        };
        let is_gzip = extension == "gz";
        if !self.is_rewritten {
            let Self { site, page, .. } = self.clone();
            if let Some(copy) = spawn_blocking(move || site.pages.compressed_copy(&page, &extension)).await?? {
                return Ok(copy);
            }
        }
        if is_gzip
            && forms::may_shrink(&self.page)
            && let Ok(content) = self.site.cache.get(&self.page, Form::Gzip, forms::gzip).await?
        {
            return Ok(content);
        }
        Err(ErrorKind::NotFound.into())
    }
}

type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send>>;

impl Backend for Encodings {
    type File = Opened;
    type Metadata = Identity;
    type OpenFuture = Pending<Opened>;
    type MetadataFuture = Pending<Identity>;

    fn open(&self, path: PathBuf) -> Self::OpenFuture {
        let content = self.clone().content(path);
        Box::pin(async { content.await?.open() })
    }

    fn metadata(&self, path: PathBuf) -> Self::MetadataFuture {
        let content = self.clone().content(path);
        Box::pin(async { Ok(content.await?.identity) })
    }
}
