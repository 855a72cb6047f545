//! Asking the cores, any of which may be stuck.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use super::reply::Refusal;
use crate::shard::mail::{Mail, Mailbox};
use crate::shard::queries::{Answer, Query, Report};

/// Queries that one core may have unanswered. Orders count apart, as they wait for the disk.
const MAX_QUERIES: usize = 8;
const QUERY_TIMEOUT: Duration = Duration::from_secs(2);
const ORDER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Cores(Vec<Line>);

#[derive(Clone)]
pub struct Line {
    core: usize,
    mailbox: Mailbox,
    queries: Arc<Semaphore>,
    orders: Arc<Semaphore>,
}

impl Cores {
    pub fn new(mailboxes: &[Mailbox]) -> Self {
        let permits = || Arc::new(Semaphore::new(MAX_QUERIES));
        let line = |(core, mailbox)| Line { core, mailbox, queries: permits(), orders: permits() };
        Self(mailboxes.iter().cloned().enumerate().map(line).collect())
    }

    pub fn line(&self, core: usize) -> &Line {
        &self.0[core]
    }

    /// Talks to all cores at once. One that does not answer has `None`.
    pub async fn each<T, Talk>(&self, talk: impl Fn(Line) -> Talk) -> Vec<Option<T>>
    where
        T: Send + 'static,
        Talk: Future<Output = Result<T, Refusal>> + Send + 'static,
    {
        let talks: Vec<_> = self.0.iter().map(|line| tokio::spawn(talk(line.clone()))).collect();
        let mut answers = Vec::new();
        for talk in talks {
            answers.push(talk.await.ok().and_then(Result::ok));
        }
        answers
    }

    pub async fn reports(&self) -> Vec<Option<Report>> {
        self.each(|line| async move { line.ask(Query::Report).await }).await
    }
}

impl Line {
    pub async fn ask<T>(&self, query: impl FnOnce(Answer<T>) -> Query) -> Result<T, Refusal> {
        let answer = timeout(QUERY_TIMEOUT, self.post(&self.queries, query)).await;
        answer.ok().flatten().ok_or_else(|| Refusal::unavailable(format!("core {} does not answer", self.core)))
    }

    /// For a query that changes something, and is answered once that is saved.
    pub async fn order<T>(&self, query: impl FnOnce(Answer<T>) -> Query) -> Result<T, Refusal> {
        let why = match timeout(ORDER_TIMEOUT, self.post(&self.orders, query)).await {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => "could not do it: the room does not load, or the server is overloaded or stopping",
            Err(_) => "has not confirmed it: the core is stuck, or the disk is. It may still take effect",
        };
        Err(Refusal::unavailable(format!("core {} {why}", self.core)))
    }

    async fn post<T>(&self, permits: &Arc<Semaphore>, query: impl FnOnce(Answer<T>) -> Query) -> Option<T> {
        let permit = permits.clone().acquire_owned().await.ok()?;
        let (sender, answer) = oneshot::channel();
        self.mailbox.try_post(Mail::Admin(Box::new(query(Answer(sender, permit))))).ok()?;
        answer.await.ok()
    }
}
