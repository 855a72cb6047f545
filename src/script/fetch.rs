//! The HTTP request behind `fetch`. It blocks, and so runs on a worker's thread.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, http};

use crate::net::crypto_provider;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 4 << 20;

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let tls = TlsConfig::builder().root_certs(RootCerts::WebPki).unversioned_rustls_crypto_provider(crypto_provider());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(None)
        .user_agent(concat!("tickshard/", env!("CARGO_PKG_VERSION")));
    config.build().into()
});

type StandIn = Box<dyn FnMut(Request) -> Answer>;

thread_local! {
    /// Answers in place of the network, in a game's tests.
    pub(super) static STAND_IN: RefCell<Option<StandIn>> = const { RefCell::new(None) };
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub url: String,
    method: String,
    headers: Vec<(String, String)>,
    body: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Answer {
    Response { status: u16, headers: Vec<(String, String)>, body: String },
    Error(String),
}

pub(super) fn send(request: Request) -> Answer {
    STAND_IN.with_borrow_mut(|stand_in| match stand_in {
        Some(answer) => answer(request),
        None => over_network(request).unwrap_or_else(|error| match error {
            // This error quotes the URL, which may hold a secret.
            ureq::Error::BadUri(_) => Answer::Error("the URL must be a full http:// or https:// address".into()),
            error => Answer::Error(error.to_string()),
        }),
    })
}

fn over_network(Request { url, method, headers, body }: Request) -> Result<Answer, ureq::Error> {
    let request = http::Request::builder().method(&*method).uri(url);
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let mut response = match body {
        Some(body) => AGENT.run(request.body(body)?),
        None => AGENT.run(request.body(())?),
    }?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let headers = response.headers().iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect();
    let body = text(&response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?);
    Ok(Answer::Response { status: response.status().as_u16(), headers, body })
}
