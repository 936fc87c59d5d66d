//! What a caller decides about a session.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clusterwright_engine::{Clock, Error, Events, Host, Key, LocalHost, Result};
use clusterwright_k8s::Budgets;
use clusterwright_nodes::Wishes;
use tokio_util::sync::CancellationToken;

use crate::{StoreUrl, describe_account};

/// What a caller decides about a [`Session`](crate::Session).
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Refuses to work in any other account.
    pub account: Option<String>,
    /// Where a new cluster's record goes. For an existing cluster, it must be where the record is.
    pub store: Option<StoreUrl>,
    /// How long a run may hold the lease.
    pub timeout: Duration,
    /// Whether that time starts anew with each step of an upgrade.
    pub is_timeout_for_each_step: bool,
    /// Whether results hold the values of a platform's secrets.
    pub shows_secrets: bool,
    /// Whether drains respect disruption budgets.
    pub budgets: Budgets,
    /// What is asked of node groups, beyond the files.
    pub wishes: Wishes,
    /// Whether recorded documents that the files lack are dropped, rather than kept.
    pub prune: bool,
    /// What `~` stands for in the path of an SSH key.
    pub home: Option<PathBuf>,
    /// The command, for the history.
    pub command: String,
    /// Receives progress.
    pub events: Events,
    /// Stops a run, which then frees its lease.
    pub interrupt: CancellationToken,
    /// Tells the time.
    pub clock: Clock,
    /// Tells whether a lease's holder lives.
    pub host: Arc<dyn Host>,
    /// The groups that get their stated size although the files have not changed it.
    pub(crate) resized: Vec<Key>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            account: None,
            store: None,
            timeout: Duration::from_hours(1),
            is_timeout_for_each_step: false,
            shows_secrets: false,
            budgets: Budgets::Respect,
            wishes: Wishes::default(),
            prune: false,
            home: std::env::home_dir(),
            command: String::new(),
            events: Events::new(|_| {}),
            interrupt: CancellationToken::new(),
            clock: Clock::SYSTEM,
            host: Arc::new(LocalHost),
            resized: Vec::new(),
        }
    }
}

impl Settings {
    pub(crate) fn ensure_account(&self, actual: &str) -> Result<()> {
        let Some(expected) = self.account.as_ref().filter(|it| *it != actual) else {
            return Ok(());
        };
        let message = match describe_account(actual) {
            account if account.starts_with("account") => {
                format!("the credentials are for {account}, not {expected}")
            }
            project => format!("the cluster is in {project}, not {expected}"),
        };
        Err(Error::invalid(message).remedy("Switch credentials, or correct --account."))
    }
}
