//! Where records are kept.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

/// Identifies one write of an object, such as an ETag.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version(pub String);

/// Named objects with conditional writes. Names are paths with `/` between the parts.
#[async_trait]
pub trait Store: Send + Sync {
    /// The store's address, as given to `--store`.
    fn url(&self) -> String;

    /// Makes the store ready for its first write.
    async fn prepare(&self) -> Result<()>;

    /// Reads an object. One in a store that does not exist yet is `None` too.
    async fn get(&self, name: &str) -> Result<Option<(Vec<u8>, Version)>>;

    /// Writes an object if its version is `expected`, where `None` means absent. Returns the new
    /// version, or `None` if the condition failed.
    async fn put(
        &self,
        name: &str,
        body: Vec<u8>,
        expected: Option<&Version>,
    ) -> Result<Option<Version>>;

    /// The names of the objects directly in a folder.
    async fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// The same, each with the time of its last write if the store tells that.
    async fn list_dated(&self, folder: &str) -> Result<Vec<(String, Option<Timestamp>)>> {
        Ok(self
            .list(folder)
            .await?
            .into_iter()
            .map(|it| (it, None))
            .collect())
    }

    /// Deletes an object if it exists.
    async fn delete(&self, name: &str) -> Result<()>;
}
