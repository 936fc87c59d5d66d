//! What the controller's listings cover.
//!
//! Its resources carry another tag and lie under another IAM path than the command line's, so
//! neither ever lists the other's as its own.

use std::collections::BTreeSet;

use clusterwright_engine::{Key, Resource};

use super::{Aws, KEY_TAG};

#[derive(Debug, Clone, Default)]
pub(crate) struct Purview {
    /// Tells its resources from those of another cluster of this name.
    pub(crate) cluster_id: Option<String>,
    /// The one group to list, as `NAMESPACE.NAME`. All are listed by default.
    pub(crate) group: Option<String>,
    /// Roles to read by name. With all groups, those under the controller's path are read too.
    pub(crate) roles: BTreeSet<String>,
    /// The same for instance profiles.
    pub(crate) profiles: BTreeSet<String>,
    /// The same for access entries, by their roles' ARNs.
    pub(crate) principals: BTreeSet<String>,
    /// Whether a role may have an inline policy of ours. Reading them costs a call for each role.
    pub(crate) has_inline_policies: bool,
}

impl Aws {
    /// The one group that listings are limited to, if they are.
    pub(crate) fn focus(&self) -> Option<&str> {
        self.purview.as_ref()?.group.as_deref()
    }

    /// Whether the controller is the caller, and did not make the role of this ARN.
    pub(crate) fn is_outside_controllers_path(&self, role: &str) -> bool {
        self.purview.is_some() && !role.contains(&self.iam_path())
    }

    /// The tags that select the cluster's `R`s, or those of the one group.
    pub(crate) fn selecting<R: Resource>(&self) -> impl Iterator<Item = (String, String)> {
        let key = self
            .focus()
            .map(|group| (KEY_TAG, Key::of::<R>(group).to_string()));
        let tags = key
            .into_iter()
            .chain([(self.cluster_tag(), self.cluster.clone())]);
        tags.map(|(name, value)| (format!("tag:{name}"), value))
    }
}
