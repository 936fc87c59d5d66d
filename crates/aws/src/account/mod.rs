//! Reaching an AWS account.

mod access;
mod bucket;
mod clients;
mod error;
mod naming;
mod token;

pub use access::Access;
pub use clients::Aws;
pub(crate) use error::{Explain, required};
pub(crate) use naming::{CLUSTER_TAG, Partition, owned};
pub use token::Token;

use clusterwright_engine::Result;
use futures::{StreamExt, TryStreamExt};

/// Runs reads a few at a time, which stays clear of request limits, and keeps what they found.
pub(crate) async fn gather<T, F>(reads: impl IntoIterator<Item = F>) -> Result<Vec<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    let reads = futures::stream::iter(Vec::from_iter(reads)).buffered(16);
    let found: Vec<Option<T>> = reads.try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}
