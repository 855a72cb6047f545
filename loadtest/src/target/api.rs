//! Requests to one of the server's JSON APIs.

use std::time::Duration;

use serde_json::Value;
use ureq::http::{Method, Request};

use super::Address;

#[derive(Clone)]
pub struct Api {
    agent: ureq::Agent,
    /// The URL that paths are added to.
    base: String,
    token: Option<String>,
}

pub struct Answer {
    pub status: u16,
    /// Null if it is no JSON.
    body: Value,
}

impl Api {
    pub fn new(address: &Address, token: Option<String>, timeout: Duration) -> Self {
        Self { agent: address.http_agent(timeout), base: address.url("http", ""), token }
    }

    pub fn as_player(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    pub async fn ask(&self, method: Method, path: &str, body: String) -> Result<Answer, String> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let (agent, request) = (self.agent.clone(), request.header("Content-Type", "application/json").body(body));
        let asked = tokio::task::spawn_blocking(move || -> Result<Answer, ureq::Error> {
            let mut response = agent.run(agent.configure_request(request?).http_status_as_error(false).build())?;
            let body = serde_json::from_slice(&response.body_mut().read_to_vec()?).unwrap_or_default();
            Ok(Answer { status: response.status().as_u16(), body })
        });
        asked.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}

impl Answer {
    /// The body, or the failure in the server's words.
    pub fn success(self) -> Result<Value, String> {
        let word = |key| self.body[key].as_str().unwrap_or_default();
        match self.status {
            200..300 => Ok(self.body),
            status => Err(format!("HTTP {status} {}: {}", word("error"), word("message"))),
        }
    }
}
