//! The roles of a live cluster, and the service accounts that have some of them.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Resource, Result};
use clusterwright_k8s::{ObjectKind, ObjectName};
use clusterwright_nodes::NodeCloud;
use serde_json::Value;

use super::Estate;
use crate::account::gather;
use crate::cluster::keys;
use crate::iam::{Role, name_in};
use crate::kubernetes::{LABEL, ROLE_ANNOTATION};

/// Holds `NAMESPACE/NAME`.
const EKSCTL_ACCOUNT_TAG: &str = "alpha.eksctl.io/iamserviceaccount-name";
const SUBJECT_PREFIX: &str = "system:serviceaccount:";

/// A Kubernetes service account.
pub(in crate::cluster) struct Account {
    pub(in crate::cluster) name: ObjectName,
    pub(in crate::cluster) metadata: Value,
}

impl Account {
    pub(in crate::cluster) fn role(&self) -> Option<&str> {
        self.metadata["annotations"][ROLE_ANNOTATION].as_str()
    }

    pub(in crate::cluster) fn is_ours(&self) -> bool {
        self.metadata["labels"][LABEL.0] == LABEL.1
    }

    pub(in crate::cluster) fn is_eksctls(&self) -> bool {
        self.metadata["labels"]["app.kubernetes.io/managed-by"] == "eksctl"
    }
}

impl Estate {
    pub(super) async fn read_roles(&self) -> Result<BTreeMap<String, Role>> {
        let aws = &self.aws;
        let addons = self.addons.iter().map(|it| &it.resource);
        let hybrid = self
            .entries
            .iter()
            .map(|it| &it.resource)
            .filter(|it| it.kind == "HYBRID_LINUX");
        let arns = (self.services_roles())
            .chain(
                addons
                    .flat_map(|it| it.role.iter().chain(it.pod_identities.values()))
                    .map(String::as_str),
            )
            .chain(
                self.pod_identities
                    .iter()
                    .map(|it| it.resource.role.as_str()),
            )
            .chain(hybrid.map(|it| it.principal.as_str()));
        let in_account = aws.iam_arn("role/");
        let mut names = BTreeSet::from_iter(
            arns.filter(|it| it.starts_with(&in_account))
                .map(|it| name_in(it).to_owned()),
        );
        // Only its trust leads from a cluster to the role of a service account.
        if let Some(provider) = &self.oidc_provider {
            names.extend(Role::trusting(aws, provider.id().as_str()).await?);
        }
        let roles = gather(names.into_iter().map(|name| Role::read(aws, name))).await?;
        Ok(roles.into_iter().map(|it| (it.name.clone(), it)).collect())
    }

    /// The ARNs of the roles of the control plane, of nodes and of capabilities, all of which EKS admits by itself.
    pub(in crate::cluster) fn services_roles(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.cluster.role.as_str())
            .chain(self.cluster.settings.node_role.as_deref())
            .chain(self.groups.iter().filter_map(|it| it.role()))
            .chain(self.profiles.iter().map(|it| it.resource.role.as_str()))
            .chain(self.capabilities.iter().map(|it| it.resource.role.as_str()))
    }

    pub(in crate::cluster) fn role(&self, arn: &str) -> Option<&Role> {
        self.roles
            .get(name_in(arn))
            .filter(|_| arn.starts_with(&self.aws.iam_arn("role/")))
    }

    /// The role, if it was made for this cluster and has one use in it.
    pub(in crate::cluster) fn own_role(&self, arn: &str) -> Option<&Role> {
        let role = self
            .role(arn)
            .filter(|it| self.is_made_for_it(Some(&it.name), &it.tags))?;
        let groups = self
            .groups
            .iter()
            .filter(|it| it.role().map(name_in) == Some(&role.name));
        (groups.count() <= 1).then_some(role)
    }

    /// The roles that were made for service accounts, by the namespace and name of each.
    pub(in crate::cluster) fn accounts_roles(&self) -> BTreeMap<(String, String), &Role> {
        let account = |role: &Role| {
            let marked = self.aws.marks::<Role>(&role.tags).map(|(name, _)| name);
            let (namespace, name) = match &marked {
                Some(key) => {
                    let prefix = keys::service_account_role("", "");
                    key.split('@')
                        .next()?
                        .strip_prefix(prefix.trim_end_matches('.'))?
                        .split_once('.')?
                }
                None => role.tags.get(EKSCTL_ACCOUNT_TAG)?.split_once('/')?,
            };
            Some((namespace.to_owned(), name.to_owned()))
        };
        let own = self
            .roles
            .values()
            .filter(|it| self.own_role(it.id().as_str()).is_some());
        own.filter_map(|role| Some((account(role)?, role)))
            .collect()
    }

    /// The role of each account that we or eksctl made one for, or gave one. Others' are for their charts to describe.
    pub(in crate::cluster) fn accounts_with_roles(
        &self,
        accounts: &[Account],
    ) -> BTreeMap<(String, String), String> {
        let made = self
            .accounts_roles()
            .into_iter()
            .map(|(account, it)| (account, it.id().to_string()));
        let given = accounts.iter().filter(|it| it.is_ours() || it.is_eksctls());
        let given = given.filter_map(|it| {
            Some((
                (it.name.namespace.clone()?, it.name.name.clone()),
                it.role()?.to_owned(),
            ))
        });
        made.chain(given).collect()
    }

    pub(in crate::cluster) async fn accounts(&self) -> Result<Vec<Account>> {
        let all = self
            .aws
            .kubernetes()
            .await?
            .objects(ObjectKind::ServiceAccount, "")
            .await?;
        Ok(all
            .into_iter()
            .map(|(name, mut it)| Account {
                name,
                metadata: it["metadata"].take(),
            })
            .collect())
    }
}

impl Role {
    /// The `NAME` of the `NAMESPACE:NAME` that it trusts, which may have wildcards.
    pub(in crate::cluster) fn trusted_account(&self) -> Option<String> {
        let trust = self.trust.0.to_string();
        let subject = trust.split_once(SUBJECT_PREFIX)?.1.split('"').next()?;
        Some(subject.split_once(':')?.1.to_owned())
    }
}
