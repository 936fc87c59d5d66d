//! The entries of `aws-auth` that a file lists.
//!
//! An entry cannot carry a mark, so it is ours from when a file lists it until one no longer does.

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{
    Desired, Diff, Edits, Found, Id, Ownership, Removal, Resource, Result, Step,
};
use clusterwright_k8s::{Kubernetes, ObjectKind};
use clusterwright_nodes::NodeCloud;
use serde::Serialize;
use serde_json::{Value, json};

use super::{SYSTEM_NAMESPACE, client_if_serving, give_time};
use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::eks::NodeGroup;
use crate::nodes::aws_auth;

const CONFIG_MAP: &str = "aws-auth";

#[derive(Debug, Clone)]
pub(crate) struct IdentityMapping {
    /// The principal's ARN, or an account's id.
    subject: Id<Self>,
    /// One for each entry. Where there are several, the last one counts.
    pub(crate) admissions: Vec<Admission>,
}

/// Who a principal is in Kubernetes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Admission {
    pub(crate) username: Option<String>,
    pub(crate) groups: BTreeSet<String>,
}

pub(crate) struct IdentityMappingSpec {
    /// From [`IdentityMapping::subject_for`].
    pub(crate) subject: String,
    pub(crate) admission: Admission,
}

impl Admission {
    pub(crate) fn admits_nodes(&self) -> bool {
        self.groups.contains("system:nodes")
    }
}

impl IdentityMapping {
    /// The authenticator sees a role without its path, and would match no entry that has one.
    pub(crate) fn subject_for(arn: &str) -> String {
        if arn.contains(":role/") {
            aws_auth::without_path(arn)
        } else {
            arn.to_owned()
        }
    }

    /// The entries of all three lists of `aws-auth`.
    pub(crate) async fn entries(kubernetes: &Kubernetes) -> Result<Vec<Value>> {
        let map = ObjectKind::ConfigMap.within(SYSTEM_NAMESPACE, CONFIG_MAP);
        let map = kubernetes.object(&map).await?.unwrap_or_default();
        let mut entries = Vec::new();
        for list in ["mapRoles", "mapUsers", "mapAccounts"] {
            entries.extend(aws_auth::parse(
                map["data"][list].as_str().unwrap_or_default(),
            )?);
        }
        Ok(entries)
    }

    /// The id in an entry of `mapAccounts`, which may be written as a number.
    pub(crate) fn account_of(entry: &Value) -> String {
        entry
            .as_str()
            .map_or_else(|| format!("{:0>12}", entry.to_string()), str::to_owned)
    }

    /// The name in its key, such as `111122223333:role/admin`.
    pub(crate) fn name_for(subject: &str) -> &str {
        subject.split_once("::").map_or(subject, |it| it.1)
    }
}

/// The list that holds a subject's entries, and their field that names it.
fn place_of(subject: &str) -> (&'static str, Option<&'static str>) {
    match (subject.starts_with("arn:"), subject.contains(":role/")) {
        (true, true) => ("mapRoles", Some("rolearn")),
        (true, false) => ("mapUsers", Some("userarn")),
        (false, _) => ("mapAccounts", None),
    }
}

fn admits(entry: &Value, subject: &str) -> bool {
    let named = match place_of(subject).1.map_or(entry, |field| &entry[field]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    named.eq_ignore_ascii_case(subject) && !aws_auth::is_nodes_access(entry)
}

async fn write(aws: &Aws, subject: &str, admission: Option<&Admission>) -> Result<()> {
    let (list, field) = place_of(subject);
    let entry = admission.map(|it| {
        let Some(field) = field else {
            return json!(subject);
        };
        let mut entry = json!({field: subject, "username": it.username, "groups": it.groups});
        (entry.as_object_mut().expect("a map")).retain(|_, it| !it.is_null() && *it != json!([]));
        entry
    });
    let edit = |text: Option<&str>| {
        aws_auth::replace_entries(
            text.unwrap_or_default(),
            |it| admits(it, subject),
            entry.clone(),
        )
    };
    (aws.kubernetes().await?)
        .edit_config_value(SYSTEM_NAMESPACE, CONFIG_MAP, list, &edit)
        .await
}

#[async_trait]
impl Resource for IdentityMapping {
    type Cloud = Aws;
    const KIND: &str = "identity-mapping";
    // Deleting those takes Kubernetes, which this entry may be what opens to the caller.
    const OUTLIVES: &[&str] = &[NodeGroup::KIND, super::Object::KIND, ScalingGroup::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(kubernetes) = client_if_serving(aws).await? else {
            return Ok(Vec::new());
        };
        let entries = Self::entries(&kubernetes).await?;
        let admission = |entry: &Value| Admission {
            username: entry["username"]
                .as_str()
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
            groups: serde_json::from_value(entry["groups"].clone()).unwrap_or_default(),
        };
        let found = aws
            .interest
            .names(Self::KIND)
            .into_iter()
            .filter_map(|name| {
                let subject = match name.contains(':') {
                    true => format!("arn:{}:iam::{name}", aws.partition.name()),
                    false => name.to_owned(),
                };
                let admissions = Vec::from_iter(
                    entries
                        .iter()
                        .filter(|it| admits(it, &subject))
                        .map(admission),
                );
                (!admissions.is_empty()).then(|| Found {
                    name: name.to_owned(),
                    ownership: Ownership::Borrowed,
                    resource: Self {
                        subject: Id::new(subject),
                        admissions,
                    },
                })
            });
        Ok(found.collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.subject
    }

    fn removal(&self) -> Removal {
        match self.admissions.iter().any(Admission::admits_nodes) {
            true => Removal::Noted("any node that has this role loses its access".to_owned()),
            false => Removal::Plain,
        }
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        write(step.cloud(), self.subject.as_str(), None).await
    }
}

#[async_trait]
impl Desired for IdentityMappingSpec {
    type Resource = IdentityMapping;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, IdentityMapping>) {
        let (wanted, last) = (&self.admission, |it: &IdentityMapping| {
            it.admissions.last().cloned().unwrap_or_default()
        });
        diff.field("username", wanted.username.clone(), |it| last(it).username);
        diff.field("groups", wanted.groups.clone(), |it| last(it).groups);
        if diff.live().is_some() {
            diff.field("entries", 1, |it| it.admissions.len());
        }
        // This tells an edit even while the entry cannot be read.
        diff.ask("admission", wanted);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<IdentityMapping> {
        write(step.cloud(), &self.subject, Some(&self.admission))
            .await
            .map_err(give_time)?;
        Ok(IdentityMapping {
            subject: Id::new(&self.subject),
            admissions: vec![self.admission.clone()],
        })
    }

    async fn update(&self, step: &Step<Aws>, _: &mut IdentityMapping, _: &Edits) -> Result<()> {
        write(step.cloud(), &self.subject, Some(&self.admission)).await
    }
}
