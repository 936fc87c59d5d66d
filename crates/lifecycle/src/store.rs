//! The address of a record store.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use clusterwright_aws::Aws;
use clusterwright_engine::{FileStore, Result, Store};

/// The longest value that a tag can have, since resources are tagged with their store.
const LENGTH_LIMIT: usize = 256;

/// Where a cluster's record is kept, in a normal form: equal addresses mean the same place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoreUrl(Place);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Place {
    /// A bucket's name, then any folders.
    Bucket(String),
    Folder(PathBuf),
}

impl StoreUrl {
    pub(crate) async fn open(&self, aws: &Aws) -> Result<Arc<dyn Store>> {
        match &self.0 {
            Place::Bucket(location) => aws.open_bucket(location).await,
            Place::Folder(path) => Ok(Arc::new(FileStore::new(path))),
        }
    }
}

impl FromStr for StoreUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Self(match text.split_once("://") {
            Some(("s3", location)) if !location.is_empty() && !location.starts_with('/') => {
                let parts = location.split('/').filter(|part| !part.is_empty());
                Place::Bucket(Vec::from_iter(parts).join("/"))
            }
            Some(("file", path)) => {
                let path = std::path::absolute(path).map_err(|error| error.to_string())?;
                Place::Folder(path.components().collect())
            }
            Some(("gs", _)) => return Err("gs:// stores are not supported yet".to_owned()),
            _ => return Err("expected s3://BUCKET[/FOLDER] or file://FOLDER".to_owned()),
        });
        let text = url.to_string();
        let fits_a_tag = |it: char| it.is_alphanumeric() || " _.:/=+-@".contains(it);
        if text.chars().count() > LENGTH_LIMIT || !text.chars().all(fits_a_tag) {
            return Err(format!(
                "{text} goes into a tag, so it may have up to {LENGTH_LIMIT} letters, digits, \
                 spaces and characters from _.:/=+-@"
            ));
        }
        Ok(url)
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Bucket(location) => write!(f, "s3://{location}"),
            Place::Folder(path) => write!(f, "file://{}", path.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_place_are_equal() {
        let normal = |text: &str| text.parse::<StoreUrl>().unwrap().to_string();
        assert_eq!(normal("s3://bucket//a/b/"), "s3://bucket/a/b");
        assert_eq!(normal("file:///var/./records/"), "file:///var/records");
    }

    #[test]
    fn what_cannot_work_is_refused() {
        for text in [
            "bucket",
            "s3://",
            "s3:///a",
            "file://",
            "gs://b",
            "file:///a(b)",
        ] {
            assert!(text.parse::<StoreUrl>().is_err(), "{text}");
        }
    }
}
