//! A live cluster as the data of a `ClusterConfig`.
//!
//! Each part gives null for what is at its default, and the writer leaves that out.

mod addons;
mod control_plane;
mod groups;
mod identity;
mod machine;
mod network;
mod roles;

use std::cell::RefCell;

use clusterwright_engine::{Fault, Inventory, Result};
use clusterwright_spec::Tags;
use serde_json::{Value, json};

use self::identity::Inside;
use super::Estate;
use crate::Aws;
use crate::autoscaling::NOT_PROPAGATED;

/// How the tags start that tools and services put on resources for their own use.
const BOOKKEEPING: [&str; 7] = [
    "alpha.eksctl.io/",
    "aws:",
    "clusterwright.io/",
    "eks:",
    "eksctl.cluster.k8s.io/",
    "eksctl.io/",
    "kubernetes.io/cluster/",
];

/// A cluster, written down.
pub struct Exported {
    /// The `ClusterConfig`, with nulls for what is left out.
    pub config: Value,
    /// What the cluster has and that does not say.
    pub gaps: Vec<String>,
}

struct Exporter<'a> {
    estate: &'a Estate,
    /// What is ours of the kinds that only a file gives rise to.
    live: &'a Inventory<Aws>,
    /// The file that was last applied.
    recorded: &'a Value,
    inside: Inside,
    /// By key pair.
    public_keys: Tags,
    gaps: RefCell<Vec<String>>,
}

impl Estate {
    /// User data cannot be read back, so the fields behind it come from `recorded`, the data of the
    /// `ClusterConfig` that was last applied, or null.
    pub async fn export(&self, recorded: &Value) -> Result<Exported> {
        let optional =
            super::network::optional_kinds(super::nodes::optional_kinds(Default::default()));
        let (live, inside, public_keys) = futures::join!(
            Box::pin(optional.observe(&self.aws)),
            Box::pin(Inside::read(self)),
            Box::pin(crate::ec2::KeyPair::public_keys(&self.aws)),
        );
        if let Some(error) = live.errors().next() {
            return Err(error.clone());
        }
        let mut gaps = Vec::new();
        let inside = inside.or_else(|error| match error.fault {
            Fault::Unreachable | Fault::Denied => {
                gaps.push(format!(
                    "Service accounts and aws-auth were not read, because {error}."
                ));
                Ok(Inside::default())
            }
            _ => Err(error),
        })?;
        gaps.extend(
            self.instance_groups.iter().map(|it| {
                format!("The group {it} is left out, since an InstanceGroup describes it.")
            }),
        );
        let exporter = Exporter {
            estate: self,
            live: &live,
            recorded,
            inside,
            public_keys: public_keys?,
            gaps: gaps.into(),
        };
        let mut config = json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig"});
        for part in [
            exporter.control_plane(),
            exporter.network(),
            exporter.identity(),
            exporter.addons(),
            exporter.groups(),
            exporter.fargate(),
        ] {
            merge(&mut config, part);
        }
        Ok(Exported {
            config,
            gaps: exporter.gaps.into_inner(),
        })
    }
}

impl Exporter<'_> {
    fn gap(&self, text: String) {
        self.gaps.borrow_mut().push(text);
    }

    /// A resource's own tags: without the cluster's, and without anyone's bookkeeping.
    fn own_tags(&self, tags: &Tags) -> Tags {
        let mut own = users_tags(tags);
        own.retain(|key, value| self.estate.cluster.tags.get(key) != Some(value));
        own
    }
}

fn users_tags(tags: &Tags) -> Tags {
    let mut tags = tags.clone();
    tags.retain(|key, value| {
        let is_stacks_name = key == "Name" && value.starts_with("eksctl-");
        !(BOOKKEEPING.iter().any(|it| key.starts_with(it))
            || is_stacks_name
            || value.ends_with(NOT_PROPAGATED))
    });
    tags
}

/// The value, unless it is the usual one.
fn unless<T: PartialEq<U>, U>(value: T, usual: U) -> Option<T> {
    (value != usual).then_some(value)
}

/// A switch that is off by default.
fn on(is_on: bool) -> Option<bool> {
    is_on.then_some(true)
}

/// Adds the fields of `more`, section by section.
fn merge(into: &mut Value, more: Value) {
    match (into.as_object_mut(), more) {
        (Some(into), Value::Object(more)) => more
            .into_iter()
            .for_each(|(key, it)| merge(into.entry(key).or_insert(Value::Null), it)),
        (_, Value::Null) => {}
        (_, more) => *into = more,
    }
}

fn merged(mut first: Value, second: Value) -> Value {
    merge(&mut first, second);
    first
}
