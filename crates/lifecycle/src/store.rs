//! The address of a record store.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use clusterwright_engine::{FileStore, Store};

/// The longest value that a tag can have, since resources are tagged with their store.
const LENGTH_LIMIT: usize = 256;

/// Where a cluster's record is kept, in a normal form: equal addresses mean the same place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoreUrl(Place);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Place {
    /// A scheme, and a bucket's name followed by any folders.
    Bucket(&'static str, String),
    Folder(PathBuf),
}

impl StoreUrl {
    /// The bucket's name and any folders, if it has this scheme.
    pub(crate) fn bucket(&self, scheme: &str) -> Option<&str> {
        match &self.0 {
            Place::Bucket(own, location) if *own == scheme => Some(location),
            _ => None,
        }
    }

    /// `BUCKET[/FOLDER]`, if it is in S3.
    pub fn in_s3(&self) -> Option<&str> {
        self.bucket("s3")
    }

    /// The store, if it is a local folder.
    pub(crate) fn open_folder(&self) -> Option<Arc<dyn Store>> {
        match &self.0 {
            Place::Folder(path) => Some(Arc::new(FileStore::new(path))),
            Place::Bucket(..) => None,
        }
    }
}

impl FromStr for StoreUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Self(match text.split_once("://") {
            Some((scheme @ ("s3" | "gs"), location))
                if !location.is_empty() && !location.starts_with('/') =>
            {
                let parts = location.split('/').filter(|part| !part.is_empty());
                Place::Bucket(
                    if scheme == "s3" { "s3" } else { "gs" },
                    Vec::from_iter(parts).join("/"),
                )
            }
            Some(("file", path)) => {
                let path = std::path::absolute(path).map_err(|error| error.to_string())?;
                Place::Folder(path.components().collect())
            }
            _ => {
                return Err(
                    "expected s3://BUCKET[/FOLDER], gs://BUCKET[/FOLDER] or file://FOLDER"
                        .to_owned(),
                );
            }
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
            Place::Bucket(scheme, location) => write!(f, "{scheme}://{location}"),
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
        assert_eq!(normal("gs://bucket/a/"), "gs://bucket/a");
        assert_eq!(normal("file:///var/./records/"), "file:///var/records");
    }

    #[test]
    fn what_cannot_work_is_refused() {
        for text in [
            "bucket",
            "s3://",
            "s3:///a",
            "file://",
            "gs://",
            "file:///a(b)",
        ] {
            assert!(text.parse::<StoreUrl>().is_err(), "{text}");
        }
    }
}
