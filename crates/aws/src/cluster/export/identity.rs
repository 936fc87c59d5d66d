//! Who may use the cluster, and what its pods may do in AWS.

use std::collections::BTreeSet;

use clusterwright_engine::{Resource, Result};
use clusterwright_k8s::{FIELD_MANAGER, ObjectKind};
use clusterwright_nodes::NodeCloud;
use clusterwright_spec::{AuthenticationMode, Tags};
use serde_json::{Value, json};

use super::roles::Vocabulary;
use super::{Exporter, merged, on, unless};
use crate::cluster::Estate;
use crate::cluster::estate::Account;
use crate::eks::{AccessEntry, PodIdentity};
use crate::iam::name_in;
use crate::kubernetes::{IdentityMapping, LABEL, ROLE_ANNOTATION};
use crate::nodes::aws_auth;

const EMR: &str = "emr-containers";
/// How the labels and annotations start that no file states.
const BOOKKEEPING: [&str; 4] = [
    ROLE_ANNOTATION,
    "app.kubernetes.io/managed-by",
    "clusterwright.io/",
    "kubectl.kubernetes.io/",
];

/// What only Kubernetes can tell.
#[derive(Default)]
pub(super) struct Inside {
    /// `None` if they could not be read.
    accounts: Option<Vec<Account>>,
    /// The entries of all three lists of `aws-auth`.
    mappings: Vec<Value>,
    /// Where we have given Amazon EMR its permissions.
    emr_namespaces: Vec<String>,
}

impl Inside {
    pub(super) async fn read(estate: &Estate) -> Result<Self> {
        let mut inside = Self {
            accounts: Some(estate.accounts().await?),
            ..Self::default()
        };
        if estate.cluster.authentication == AuthenticationMode::Api {
            return Ok(inside);
        }
        let kubernetes = estate.aws.kubernetes().await?;
        inside.mappings = IdentityMapping::entries(&kubernetes).await?;
        if inside.mappings.iter().any(|it| it["username"] == EMR) {
            let roles = kubernetes
                .objects(ObjectKind::Role, &format!("{}={}", LABEL.0, LABEL.1))
                .await?;
            inside.emr_namespaces.extend(
                roles
                    .into_iter()
                    .filter(|(it, _)| it.name == EMR)
                    .filter_map(|(it, _)| it.namespace),
            );
        }
        Ok(inside)
    }

    fn account(&self, namespace: &str, name: &str) -> Option<&Account> {
        let name = ObjectKind::ServiceAccount.within(namespace, name);
        self.accounts.iter().flatten().find(|it| it.name == name)
    }
}

impl Exporter<'_> {
    pub(super) fn identity(&self) -> Value {
        let estate = self.estate;
        let provider = estate
            .identity_provider
            .as_ref()
            .map(|it| &it.config)
            .map(|it| {
                json!({
                    "type": "oidc",
                    "name": it.name,
                    "issuerURL": it.issuer_url,
                    "clientID": it.client_id,
                    "usernameClaim": it.username_claim,
                    "usernamePrefix": it.username_prefix,
                    "groupsClaim": it.groups_claim,
                    "groupsPrefix": it.groups_prefix,
                    "requiredClaims": it.required_claims,
                    "tags": self.own_tags(&it.tags),
                })
            });
        let entries = estate
            .entries
            .iter()
            .map(|it| &it.resource)
            .filter(|it| self.is_listed(it));
        json!({
            "iam": {
                "withOIDC": on(estate.oidc_provider.is_some()),
                "serviceAccounts": estate.oidc_provider.as_ref().map(|_| self.service_accounts()),
                "podIdentityAssociations": Vec::from_iter(estate.pod_identities.iter().map(|it| self.pod_identity(&it.resource))),
            },
            "accessConfig": {"accessEntries": Vec::from_iter(entries.map(AccessEntry::stated))},
            "iamIdentityMappings": self.mappings(),
            "identityProviders": Vec::from_iter(provider),
        })
    }

    /// The rest come with the cluster, with its nodes or with a service.
    fn is_listed(&self, entry: &AccessEntry) -> bool {
        let is_hybrid = entry.kind == "HYBRID_LINUX"
            && !self.estate.cluster.settings.remote_node_networks.is_empty();
        let is_implied = self.is_services(&entry.principal)
            || entry.principal.contains(":role/aws-service-role/")
            || entry
                .tags
                .keys()
                .any(|it| it.starts_with("clusterwright.io/"))
            || entry.is_callers && entry.is_like_creators();
        !is_hybrid && (entry.is_marked || !is_implied)
    }

    fn is_services(&self, arn: &str) -> bool {
        arn.contains(":role/")
            && self
                .estate
                .services_roles()
                .any(|it| name_in(it) == name_in(arn))
    }

    fn service_accounts(&self) -> Vec<Value> {
        let roles = self.estate.accounts_roles();
        let arns = self
            .estate
            .accounts_with_roles(self.inside.accounts.as_deref().unwrap_or_default());
        let item = |((namespace, name), arn): ((String, String), String)| {
            let arn = arn.as_str();
            let account = self
                .inside
                .account(&namespace, &name)
                .filter(|it| it.role() == Some(arn) && (it.is_ours() || it.is_eksctls()));
            let made = roles
                .get(&(namespace.clone(), name.clone()))
                .filter(|it| it.id().as_str() == arn);
            let role = made.map_or_else(
                || json!({"attachRoleARN": arn}),
                |_| self.role(arn, &Vocabulary::ACCOUNT),
            );
            let fields = json!({
                "roleOnly": on(account.is_none() && self.inside.accounts.is_some()),
                "subjectPattern": made.and_then(|it| unless(it.trusted_account()?, &*name)),
                "tags": made.map(|it| self.own_tags(&it.tags)),
                "metadata": {
                    "name": name,
                    "namespace": namespace,
                    "labels": account.map(|it| stated_part(it, "labels")),
                    "annotations": account.map(|it| stated_part(it, "annotations")),
                },
            });
            merged(fields, role)
        };
        arns.into_iter().map(item).collect()
    }

    fn pod_identity(&self, identity: &PodIdentity) -> Value {
        let account = self
            .inside
            .account(&identity.namespace, &identity.service_account);
        let fields = json!({
            "namespace": identity.namespace,
            "serviceAccountName": identity.service_account,
            "createServiceAccount": on(account.is_some_and(|it| it.is_ours() && it.role().is_none())),
            "targetRoleARN": identity.target_role,
            "disableSessionTags": on(identity.disable_session_tags),
            "policy": identity.session_policy,
            "tags": self.own_tags(&identity.tags),
        });
        merged(fields, self.role(&identity.role, &Vocabulary::POD_IDENTITY))
    }

    fn mappings(&self) -> Vec<Value> {
        let emr = self
            .inside
            .emr_namespaces
            .iter()
            .map(|it| json!({"serviceName": EMR, "namespace": it}));
        let (mut items, mut seen) = (Vec::new(), BTreeSet::new());
        // Of several for one principal, the last counts.
        for entry in self
            .inside
            .mappings
            .iter()
            .rev()
            .filter(|it| !aws_auth::is_nodes_access(it))
        {
            let is_ours_for_emr =
                entry["username"] == EMR && !self.inside.emr_namespaces.is_empty();
            match entry["rolearn"].as_str().or(entry["userarn"].as_str()) {
                Some(arn) if self.is_services(arn) || is_ours_for_emr || !seen.insert(arn) => {}
                // A file's entry is written without the path, and would admit those whom this one does not.
                Some(arn) if IdentityMapping::subject_for(arn) != arn => self.gap(format!("aws-auth's entry for {arn} is left out. With a path, it admits nobody.")),
                Some(arn) => items.push(json!({"arn": arn, "username": entry["username"].as_str().filter(|it| !it.is_empty()), "groups": entry["groups"]})),
                None if !entry.is_object() => items.push(json!({"account": IdentityMapping::account_of(entry)})),
                None => {}
            }
        }
        items.into_iter().rev().chain(emr).collect()
    }
}

/// An account's labels or annotations, as far as a file gave them.
fn stated_part(account: &Account, part: &str) -> Tags {
    let mut writers = account.metadata["managedFields"]
        .as_array()
        .into_iter()
        .flatten();
    let ours = writers
        .find(|it| it["manager"] == FIELD_MANAGER)
        .map(|it| &it["fieldsV1"]["f:metadata"][format!("f:{part}")]);
    let mut all: Tags = serde_json::from_value(account.metadata[part].clone()).unwrap_or_default();
    all.retain(|key, _| {
        !BOOKKEEPING.iter().any(|it| key.starts_with(it))
            && ours.is_none_or(|it| it.get(format!("f:{key}")).is_some())
    });
    all
}
