//! What EKS's access policies let the principal of an access entry do.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types::{AccessScope, AccessScopeType};
use clusterwright_engine::Result;
use clusterwright_spec::AccessPolicy;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::Aws;
use crate::account::{Explain, every_item, some};

pub(super) const FIELD: &str = "accessPolicies";

/// Where each policy applies, by its ARN.
pub(super) type Policies = BTreeMap<String, Reach>;

/// Some namespaces, or the whole cluster if there are none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Reach(BTreeSet<String>);

impl Serialize for Reach {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_empty() {
            "cluster".serialize(serializer)
        } else {
            self.0.serialize(serializer)
        }
    }
}

pub(super) fn wanted(policies: &[AccessPolicy]) -> Policies {
    let reach = |it: &AccessPolicy| Reach(it.namespaces.iter().cloned().collect());
    policies
        .iter()
        .map(|it| (it.arn.clone(), reach(it)))
        .collect()
}

/// A principal without an entry has none.
/// As a file lists them.
pub(super) fn stated(policies: &Policies) -> Vec<Value> {
    let item = |(arn, Reach(namespaces)): (&String, &Reach)| {
        let kind = if namespaces.is_empty() {
            "cluster"
        } else {
            "namespace"
        };
        json!({"policyARN": arn, "accessScope": {"type": kind, "namespaces": namespaces}})
    };
    policies.iter().map(item).collect()
}

pub(super) async fn read(aws: &Aws, principal: &str) -> Result<Policies> {
    let list = aws
        .eks
        .list_associated_access_policies()
        .cluster_name(&aws.cluster);
    let found: Option<Vec<_>> = every_item!(list.principal_arn(principal))
        .await
        .unless_gone()?;
    let policies = found.into_iter().flatten().filter_map(|it| {
        let namespaces = it.access_scope?.namespaces.into_iter().flatten();
        Some((it.policy_arn?, Reach(namespaces.collect())))
    });
    Ok(policies.collect())
}

/// Grants before it revokes, so that nobody is without access in between.
pub(super) async fn update(
    aws: &Aws,
    principal: &str,
    live: &mut Policies,
    wanted: &Policies,
    revoked: &[String],
) -> Result<()> {
    for (arn, reach) in wanted {
        if live.get(arn) == Some(reach) {
            continue;
        }
        let kind = if reach.0.is_empty() {
            AccessScopeType::Cluster
        } else {
            AccessScopeType::Namespace
        };
        let scope = AccessScope::builder()
            .r#type(kind)
            .set_namespaces(some(reach.0.clone()));
        let associate = aws.eks.associate_access_policy().cluster_name(&aws.cluster);
        (associate
            .principal_arn(principal)
            .policy_arn(arn)
            .access_scope(scope.build()))
        .send()
        .await
        .explain()?;
        live.insert(arn.clone(), reach.clone());
    }
    for arn in revoked {
        let disassociate = aws
            .eks
            .disassociate_access_policy()
            .cluster_name(&aws.cluster);
        disassociate
            .principal_arn(principal)
            .policy_arn(arn)
            .send()
            .await
            .unless_gone()?;
        live.remove(arn);
    }
    Ok(())
}
