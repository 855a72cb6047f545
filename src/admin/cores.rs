//! Asking the cores, any of which may be stuck.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::reply::ApiError;
use crate::room::once::{self, Owner, Question};
use crate::shard::mail::{Mail, Mailbox};
use crate::shard::queries::{Answer, Query, Report};

/// Queries that one core may have unanswered. Changes wait for the disk, so as many of those may wait besides.
const MAX_QUERIES: usize = 8;
/// Questions for owners that one core may have unanswered. They fill a sixteenth of its mailbox.
const MAX_QUESTIONS: usize = 1_024;
const QUERY_TIMEOUT: Duration = Duration::from_secs(2);
const CHANGE_TIMEOUT: Duration = Duration::from_secs(10);
/// A core that runs gives a question up before this.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(12);

/// A client for each core, by index.
pub(crate) struct Cores(Vec<CoreClient>);

/// Sends queries to one core.
#[derive(Clone)]
pub(crate) struct CoreClient {
    core: usize,
    mailbox: Mailbox,
    queries: Arc<Semaphore>,
    changes: Arc<Semaphore>,
    questions: Arc<Semaphore>,
}

impl Cores {
    pub(crate) fn new(mailboxes: &[Mailbox]) -> Self {
        let permits = |count| Arc::new(Semaphore::new(count));
        let client = |(core, mailbox)| CoreClient {
            core,
            mailbox,
            queries: permits(MAX_QUERIES),
            changes: permits(MAX_QUERIES),
            questions: permits(MAX_QUESTIONS),
        };
        Self(mailboxes.iter().cloned().enumerate().map(client).collect())
    }

    pub(crate) fn client(&self, core: usize) -> &CoreClient {
        &self.0[core]
    }

    /// Asks all cores at once. One that does not answer has `None`.
    pub(crate) async fn each<T, Asking>(&self, ask: impl Fn(CoreClient) -> Asking) -> Vec<Option<T>>
    where
        T: Send + 'static,
        Asking: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        let tasks: Vec<_> = self.0.iter().map(|client| tokio::spawn(ask(client.clone()))).collect();
        let mut answers = Vec::new();
        for task in tasks {
            answers.push(task.await.ok().and_then(Result::ok));
        }
        answers
    }

    pub(crate) async fn reports(&self) -> Vec<Option<Report>> {
        self.each(|client| async move { client.ask(Query::Report).await }).await
    }
}

impl CoreClient {
    pub(crate) async fn ask<T>(&self, query: impl FnOnce(Answer<T>) -> Query) -> Result<T, ApiError> {
        let answer = timeout(QUERY_TIMEOUT, self.post(&self.queries, query)).await;
        answer.ok().flatten().ok_or_else(|| ApiError::unavailable(format!("core {} does not answer", self.core)))
    }

    /// For a query that changes something, and is answered once that is saved.
    pub(crate) async fn change<T>(&self, query: impl FnOnce(Answer<T>) -> Query) -> Result<T, ApiError> {
        let why = match timeout(CHANGE_TIMEOUT, self.post(&self.changes, query)).await {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => "could not do it: the room does not load, or the server is overloaded or stopping",
            Err(_) => "has not confirmed it: the core is stuck, or the disk is. It may still take effect",
        };
        Err(ApiError::unavailable(format!("core {} {why}", self.core)))
    }

    /// The core passes it on to the owner, on whichever core or node that is.
    pub(crate) async fn question(&self, to: Owner, question: Question) -> Result<once::Answer, ApiError> {
        let posted = self.post(&self.questions, |answer| Query::Ask(to, question.into(), answer));
        let answer = timeout(QUESTION_TIMEOUT, posted).await;
        answer.ok().flatten().ok_or_else(|| ApiError::unavailable(format!("core {} does not answer", self.core)))
    }

    async fn post<T>(&self, permits: &Arc<Semaphore>, query: impl FnOnce(Answer<T>) -> Query) -> Option<T> {
        let permit = permits.clone().acquire_owned().await.ok()?;
        let (sender, answer) = oneshot::channel();
        self.mailbox.try_post(Mail::Admin(Box::new(query(Answer(sender, permit))))).ok()?;
        answer.await.ok()
    }
}
