//! Installs a `Platform`'s manifests and charts in ordered steps, and judges whether they work.
//!
//! - `files`: what the document names, read once. Helm and kustomize run from here.
//! - `render`: from a step's files and the cluster's values to objects.
//! - `compare`: how a live object differs from its manifest. Pure.
//! - `plan` and `install`: the same walk through the steps, without writes and with them.
//! - `health`: whether objects work, and waiting until they do.
//! - `stored`: the ledger and the keys in the cluster, and the manifests in the record.
//!
//! A step can use what an earlier one brings about, such as a balancer's address, so its objects
//! are not known beforehand. That is why a platform is no part of the engine's graph.

mod compare;
mod files;
mod health;
mod install;
mod kinds;
mod object;
mod outputs;
mod plan;
mod prune;
mod render;
mod site;
mod status;
mod stored;
mod values;

use clusterwright_engine::{Change, Result};
use futures::{StreamExt, TryStreamExt};

pub use self::files::Files;
pub use self::install::Approved;
pub use self::outputs::OutputValue;
pub use self::plan::Proposal;
pub use self::site::{Request, Site};
pub use self::status::{PlatformStatus, StepStatus};
pub use self::stored::{Archive, ArchivedStep};
pub use self::values::Facts;

/// The kind of a step's key, and of the whole platform's.
pub const PLATFORM: &str = "platform";
/// The kind of an object's key.
const OBJECT: &str = "object";

/// The kind of a secret's key.
const SECRET: &str = "platform-secret";

/// Whether a change is the platform's.
pub fn is_of_platform(change: &Change) -> bool {
    [PLATFORM, OBJECT, SECRET].contains(&change.kind.as_str())
}

/// Whether a change gives one of the platform's secrets its value.
pub fn makes_secret(change: &Change) -> bool {
    change.kind == SECRET
}

/// Makes calls a few at a time, and gives their results in order.
async fn together<T, F>(calls: impl IntoIterator<Item = F>) -> Result<Vec<T>>
where
    F: Future<Output = Result<T>>,
{
    futures::stream::iter(Vec::from_iter(calls))
        .buffered(32)
        .try_collect()
        .await
}

fn digest(text: impl AsRef<[u8]>) -> String {
    use sha2::{Digest, Sha256};
    hex::encode(&Sha256::digest(text)[..16])
}
