//! A real control plane on loopback for each cluster, with simulated nodes.

mod agents;
mod client;
mod cluster;
mod control_plane;
mod credentials;
mod endpoint;
mod processes;
#[cfg(test)]
pub(crate) mod tests;
mod webhook;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub(crate) use self::endpoint::forward;
use crate::error::Result;
use crate::files;
use crate::provider::Provider;

/// How often the cloud is asked what has changed.
const TICK: Duration = Duration::from_millis(200);

/// Runs the control planes of a cloud.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) provider: Arc<dyn Provider>,
    /// An absolute path, under which each cluster gets a folder.
    pub(crate) folder: PathBuf,
    pub(crate) tools_dir: PathBuf,
}

impl Host {
    /// Follows the cloud's clusters until `stop` is cancelled, and then removes them all.
    pub(crate) async fn run(self, stop: CancellationToken) {
        let mut tasks = JoinSet::new();
        // A cluster's task ends when its sender is dropped.
        let mut senders = BTreeMap::new();
        let mut folders = BTreeSet::new();
        while !stop.is_cancelled() {
            let clusters = self.provider.clusters();
            senders.retain(|id, _| clusters.iter().any(|hosted| hosted.id == *id));
            for hosted in clusters {
                let sender = senders.entry(hosted.id.clone()).or_insert_with(|| {
                    let (sender, receiver) = watch::channel(hosted.clone());
                    folders.insert(self.folder.join(&hosted.id));
                    tasks.spawn(cluster::run(self.clone(), receiver));
                    sender
                });
                if *sender.borrow() != hosted {
                    sender.send_replace(hosted);
                }
            }
            while tasks.try_join_next().is_some() {}
            stop.run_until_cancelled(tokio::time::sleep(TICK)).await;
        }
        drop(senders);
        while tasks.join_next().await.is_some() {}
        for error in folders
            .iter()
            .filter_map(|it| files::remove_folder(it).err())
        {
            log("clusters", error);
        }
    }
}

/// Ends the programs that a killed [`Host`] left running in `folder`, and removes their files.
pub(crate) async fn remove_leftovers(folder: &Path) -> Result<()> {
    for cluster in fs::read_dir(folder).into_iter().flatten().flatten() {
        processes::end_orphans(&cluster.path()).await?;
    }
    files::remove_folder(folder)
}

/// Writes a line to the daemon's log.
#[expect(clippy::print_stderr, reason = "standard error is the daemon's log")]
pub(crate) fn log(cluster: &str, message: impl std::fmt::Display) {
    eprintln!("{:.3} {cluster}: {message}", jiff::Timestamp::now());
}
