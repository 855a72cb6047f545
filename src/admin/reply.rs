//! Answers, and the headers that every one of them has.

use std::io;

use http_body_util::channel::Channel;
use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use serde::Serialize;
use serde_json::json;

use crate::room::once::Answer;
use crate::store::StoreError;

pub(crate) type Body = Either<Full<Bytes>, Channel<Bytes, io::Error>>;
pub(crate) type Response = hyper::Response<Body>;
pub(crate) type ApiResult = Result<Response, ApiError>;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Why a request was not carried out, in words for the operator.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    message: String,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub(crate) fn into_response(self) -> Response {
        answer(Answer::new(self.status.as_u16(), &json!({ "error": self.message })))
    }
}

/// A backend is a program, so its errors have a code beside the words.
impl From<ApiError> for Answer {
    fn from(ApiError { status, message }: ApiError) -> Self {
        let code = match status {
            StatusCode::BAD_REQUEST => "invalid_request",
            StatusCode::UNAUTHORIZED => "unauthorized",
            StatusCode::FORBIDDEN => "forbidden",
            StatusCode::PAYLOAD_TOO_LARGE => "too_large",
            _ => "unavailable",
        };
        Self::error(status.as_u16(), code, &message)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let is_busy = matches!(error, StoreError::BackupRunning);
        Self::new(if is_busy { StatusCode::CONFLICT } else { StatusCode::SERVICE_UNAVAILABLE }, error.to_string())
    }
}

pub(crate) fn answer(Answer { status, json }: Answer) -> Response {
    let mut response = whole("application/json", json);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert("www-authenticate", hyper::header::HeaderValue::from_static("Bearer"));
    }
    response
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    whole("application/json", serde_json::to_vec(value).expect("answers have only strings as keys"))
}

pub(crate) fn whole(media_type: &str, bytes: impl Into<Bytes>) -> Response {
    respond(media_type, Either::Left(Full::new(bytes.into())))
}

pub(crate) fn respond(media_type: &str, body: Body) -> Response {
    let response = hyper::Response::builder()
        .header("content-type", media_type)
        .header("cache-control", "no-store")
        .header("content-security-policy", POLICY)
        .header("cross-origin-opener-policy", "same-origin")
        .header("cross-origin-resource-policy", "same-origin")
        .header("referrer-policy", "same-origin")
        .header("x-content-type-options", "nosniff")
        .header("x-frame-options", "DENY");
    response.body(body).expect("the headers are valid")
}
