//! What a backend's request says: in its body, its headers, its query and its path.

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use hyper::body::{Bytes, Incoming};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use super::invalid;
use crate::admin::http::ARRIVAL_TIMEOUT;
use crate::admin::reply::ApiError;
use crate::admin::routes::Parameters;
use crate::room::names::is_player_id;
use crate::room::once::Answer;

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_KEY_BYTES: usize = 128;
const DEFAULT_PAGE_ITEMS: usize = 50;
const MAX_PAGE_ITEMS: usize = 1_000;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Input<'a> {
    pub query: Parameters<'a>,
    head: &'a Parts,
    body: Bytes,
}

impl<'a> Input<'a> {
    pub(super) async fn read(head: &'a Parts, body: Incoming) -> Result<Self, ApiError> {
        match tokio::time::timeout(ARRIVAL_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
            Ok(Ok(body)) => Ok(Self { query: Parameters::of(head), head, body: body.to_bytes() }),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {
                Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {MAX_BODY_BYTES} bytes")))
            }
            _ => Err(ApiError::bad_request(format!("the body did not arrive in {} s", ARRIVAL_TIMEOUT.as_secs()))),
        }
    }

    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Answer> {
        from_json(self.text())
    }

    /// No body stands for an object without fields.
    pub(super) fn object<T: DeserializeOwned>(&self) -> Result<T, Answer> {
        match self.text() {
            [] => from_json(b"{}"),
            text @ [b'{', ..] => from_json(text),
            _ => Err(invalid("the body must be a JSON object, in UTF-8")),
        }
    }

    fn text(&self) -> &[u8] {
        self.body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.body).trim_ascii()
    }

    pub(super) fn idempotency_key(&self) -> Result<Option<String>, Answer> {
        let Some(key) = self.head.headers.get("idempotency-key") else { return Ok(None) };
        match key.to_str() {
            Ok(key) if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(key.into())),
            _ => Err(invalid(format!("an Idempotency-Key is 1 to {MAX_KEY_BYTES} ASCII characters"))),
        }
    }

    pub(super) fn limit(&self) -> Result<usize, Answer> {
        match self.query.get("limit")?.unwrap_or(DEFAULT_PAGE_ITEMS) {
            limit @ 1..=MAX_PAGE_ITEMS => Ok(limit),
            _ => Err(invalid(format!("limit must be from 1 to {MAX_PAGE_ITEMS}"))),
        }
    }
}

fn from_json<T: DeserializeOwned>(text: &[u8]) -> Result<T, Answer> {
    serde_json::from_slice(text).map_err(|why| invalid(format!("the body cannot be read: {why}")))
}

pub(super) fn player(id: String) -> Result<String, Answer> {
    let why = "a player's id is 1 to 128 ASCII characters with no spaces, and not __proto__";
    if is_player_id(&id) { Ok(id) } else { Err(invalid(why)) }
}

pub(super) fn player_in_path(segment: &str) -> Result<String, Answer> {
    player(percent_decode_str(segment).decode_utf8_lossy().into())
}
