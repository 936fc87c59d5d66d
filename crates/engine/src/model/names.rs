//! The two names of a resource: ours and the cloud's.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Resource;

/// Our name for a resource within its cluster, such as `subnet/public-us-west-2a`.
///
/// Keys are stored in tags and records, so a released key never changes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Key {
    /// A [`Resource::KIND`].
    pub kind: String,
    /// Unique within the kind.
    pub name: String,
}

impl Key {
    /// The key of something that is no [`Resource`].
    pub fn new(kind: &str, name: impl Into<String>) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.into(),
        }
    }

    /// The key of the `R` called `name`.
    pub fn of<R: Resource>(name: impl Into<String>) -> Self {
        Self {
            kind: R::KIND.to_owned(),
            name: name.into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.kind, self.name))
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/') {
            Some((kind, name)) if !kind.is_empty() && !name.is_empty() => Ok(Self {
                kind: kind.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err("expected KIND/NAME, such as node-group/general".to_owned()),
        }
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The cloud's name for an `R`. The id of a subnet cannot be passed as that of a VPC.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub struct Id<R>(String, #[serde(skip)] PhantomData<fn() -> R>);

const PENDING: &str = "(new ";

impl<R> Id<R> {
    /// An id that the cloud or the user gave.
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into(), PhantomData)
    }

    /// Stands in a plan for the id of something not yet created. It never reaches a cloud,
    /// because a step starts only when its inputs exist.
    pub(crate) fn pending(key: &Key) -> Self {
        Self::new(format!("{PENDING}{key})"))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether a planned value holds the id of something not yet created.
pub(crate) fn is_pending(value: &serde_json::Value) -> bool {
    value.to_string().contains(PENDING)
}

impl<R> Clone for Id<R> {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl<R> PartialEq for Id<R> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<R> Eq for Id<R> {}

impl<R> PartialOrd for Id<R> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<R> Ord for Id<R> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl<R> fmt::Debug for Id<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<R> fmt::Display for Id<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<R> From<&Id<R>> for String {
    fn from(id: &Id<R>) -> Self {
        id.0.clone()
    }
}
