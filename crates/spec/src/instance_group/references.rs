//! What a document names in the account.

use crate::diagnostic::quote;
use crate::group::ClusterFacts;
use crate::reader::Field;
use crate::rules::{aws, ensure};

pub(super) fn cluster_name(config: &Field<'_>, cluster: &ClusterFacts) -> String {
    let field = config.require("clusterName", "name the cluster that the group belongs to");
    let name = field.checked(|text| {
        aws::cluster_name(text)?;
        let expected = cluster.name.as_deref().unwrap_or(text);
        let (whose, remedy) = match cluster.is_for_controller {
            true => (
                "that the controller runs in",
                "correct it, or apply the document to that cluster",
            ),
            false => (
                "of the other documents",
                "correct it, or leave this document out; a command works on one cluster",
            ),
        };
        ensure(
            text == expected,
            &format!("is not the cluster {whose}, {}", quote(expected)),
            remedy,
        )
    });
    name.unwrap_or_default()
}

pub(super) fn ids_or_names(config: &Field<'_>, name: &str) -> Vec<String> {
    let list = config.require(name, "list one or more, each by its id or its `Name` tag");
    list.distinct(|item| item.checked(aws::free_name))
}
