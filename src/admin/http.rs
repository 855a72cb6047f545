//! Connections, and their limits.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::reply::ApiError;
use super::{Admin, routes};

/// Well within the descriptors that are kept back from players, most of which the store and the webhook need.
const MIN_CONNECTIONS: u64 = 48;
/// A backend needs one for each request that is under way.
const MAX_CONNECTIONS: u64 = 1_024;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For a request's head to arrive, counted from the end of the last answer, and then for its body.
pub(super) const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(10);
/// For an answer to begin, and then for its reader to take more of it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// Accepting fails while the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-type: application/json\r\n\r\n\
                      {\"error\":\"the admin address has too many connections\"}";

/// How many more descriptors must be kept back from players for this address, if the process may have `max_files`.
pub(crate) fn extra_files(max_files: u64) -> u64 {
    (max_files / 16).clamp(MIN_CONNECTIONS, MAX_CONNECTIONS) - MIN_CONNECTIONS
}

pub(crate) async fn serve(listener: TcpListener, admin: Arc<Admin>, max_files: u64) {
    let permits = Arc::new(Semaphore::new((MIN_CONNECTIONS + extra_files(max_files)) as usize));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let Ok(permit) = permits.clone().try_acquire_owned() else {
            _ = SockRef::from(&stream).send(BUSY);
            continue;
        };
        let admin = admin.clone();
        tokio::spawn(async move { (serve_connection(stream, &admin).await, permit) });
    }
}

async fn serve_connection(stream: TcpStream, admin: &Arc<Admin>) {
    _ = stream.set_nodelay(true);
    _ = SockRef::from(&stream).set_tcp_user_timeout(Some(ANSWER_TIMEOUT));
    let service = service_fn(|request: hyper::Request<_>| async {
        let (head, body) = request.into_parts();
        let late = |_| Err(ApiError::unavailable(format!("no answer within {} s", ANSWER_TIMEOUT.as_secs())));
        let reply = timeout(ANSWER_TIMEOUT, routes::answer(admin, &head, body)).await.unwrap_or_else(late);
        Ok::<_, Infallible>(reply.unwrap_or_else(|error| routes::refuse(&head, error)))
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(ARRIVAL_TIMEOUT).max_header_size(MAX_HEAD_BYTES);
    // A peer's mistake or hang-up ends only its own connection.
    _ = http.serve_connection(TokioIo::new(stream), service).await;
}
