//! `--cluster`: joining one, and restoring a backup into one.

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;

use serde::Deserialize;

use super::Error;
use super::check_saves::Visit;
use super::config::Config;
use crate::cluster::Cluster;
use crate::shard::mail::Mailbox;
use crate::store::Store;

pub(crate) use self::built::{join, restore, visit_rooms};

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// Of the database. It may hold a password.
    pub url: Option<String>,
    pub listen: Option<SocketAddr>,
}

impl Settings {
    /// A complaint begins with its dotted key.
    pub(crate) fn check(&self) -> Result<(), String> {
        match &self.url {
            Some(url) => built::check(url).map_err(|why| format!("cluster.url: {why}")),
            None if self.listen.is_some() => Err("cluster.listen needs cluster.url, or --cluster".into()),
            None => Ok(()),
        }
    }

    /// A node needs one, but `restore` and `token` do not.
    pub(crate) fn address(&self) -> Result<SocketAddr, &'static str> {
        self.listen.filter(|listen| !listen.ip().is_unspecified()).ok_or(
            "a node needs --cluster-listen or cluster.listen: an address of this machine that the other nodes can \
             reach, such as 10.0.0.5:3538",
        )
    }
}

/// A single server has no cluster.
type Opened = (Option<Arc<dyn Cluster>>, Store);

#[cfg(feature = "cluster")]
mod built {
    use super::*;
    use crate::cluster::{self, JoinOptions, Member};
    use crate::net;
    use crate::shard::mail::Mail;

    pub(crate) fn check(url: &str) -> Result<(), Error> {
        Ok(cluster::Target::parse(url).map(drop)?)
    }

    pub(crate) fn join(url: &str, config: &Config, mailboxes: &[Mailbox]) -> Result<Opened, Error> {
        let listen = config.cluster.address()?;
        let listener = net::bind(listen).map_err(|error| format!("--cluster-listen: {error}"))?;
        let (address, cores, mailboxes) = (listener.local_addr()?, mailboxes.len(), mailboxes.to_vec());
        let post = move |core: usize, order| match mailboxes[core].try_post(Mail::Cluster(Box::new(order))) {
            Err(Mail::Cluster(order)) => Err(*order),
            _ => Ok(()),
        };
        let dir = &config.data_dir;
        let old_store = Store::exists_in(dir)?.then(|| Store::open(dir)).transpose()?;
        let options = JoinOptions {
            listener,
            fingerprints: config.tokens()?.fingerprints(),
            placement_key: old_store.map(|store| store.placement_key()),
            cores,
            post: Box::new(post),
        };
        let (member, store) = Member::join(url, options)?;
        tracing::info!(%address, others = member.nodes().len() - 1, "joined the cluster");
        Ok((Some(Arc::new(member)), store))
    }

    pub(crate) fn visit_rooms(url: &str, visit: Visit) -> Result<(), Error> {
        Ok(cluster::visit_rooms(url, visit)?)
    }

    pub(crate) fn restore(url: &str, backup: File) -> Result<(), Error> {
        let secret = cluster::restore(url, backup)?;
        println!("restored the backup to the cluster's database");
        if secret.is_some() {
            println!(
                "Players' tokens stay valid only if every node has the old server's token secret. One that the server \
                 made itself is the file token-secret in its data directory, or in one that you restore the backup to."
            );
        }
        Ok(())
    }
}

#[cfg(not(feature = "cluster"))]
mod built {
    use super::*;

    const MISSING: &str = "this binary was built without clusters. Build tickshard with `--features cluster`; in a \
                           game, add `features = [\"cluster\"]` to the tickshard dependency in Cargo.toml";

    pub(crate) fn check(_: &str) -> Result<(), Error> {
        Err(MISSING.into())
    }

    pub(crate) fn join(_: &str, _: &Config, _: &[Mailbox]) -> Result<Opened, Error> {
        Err(MISSING.into())
    }

    pub(crate) fn visit_rooms(_: &str, _: Visit) -> Result<(), Error> {
        Err(MISSING.into())
    }

    pub(crate) fn restore(_: &str, _: File) -> Result<(), Error> {
        Err(MISSING.into())
    }
}
