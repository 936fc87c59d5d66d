//! What an addon should be like, and the calls that make it so.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_eks::operation::update_addon::builders::UpdateAddonFluentBuilder as Update;
use aws_sdk_eks::types::{
    AddonNamespaceConfigRequest, AddonPodIdentityAssociations, AddonStatus as Status,
    ResolveConflicts,
};
use clusterwright_engine::{Desired, Diff, Edits, Id, Result, Step};
use clusterwright_k8s::ObjectName;
use clusterwright_nodes::NodeCloud;
use clusterwright_spec::{AddonConfiguration, Conflicts, Tags};
use serde_json::{Value, json};

use super::secrets::masked;
use super::{Addon, CNI};
use crate::Aws;
use crate::account::{Explain, digest, owned, some};
use crate::eks::{Cluster, retag, sdk_map, update_tags, updates};
use crate::iam::Role;
use crate::kubernetes::{cni_pods, let_cni_role_spread};

const VERSION: &str = "version";
const CONFIGURATION: &str = "configurationValues";
const ROLE: &str = "serviceAccountRole";
const POD_IDENTITIES: &str = "podIdentities";
/// On the CNI from before its role changes until its pods have restarted. Its value tells this
/// restart from all others, so that a rerun finishes it and does not repeat it.
const RESTART_TAG: &str = "clusterwright.io/restart";

/// What the file leaves open keeps its live value.
pub(crate) struct AddonSpec {
    pub(crate) cluster: Id<Cluster>,
    pub(crate) version: Option<String>,
    pub(crate) configuration: Option<AddonConfiguration>,
    pub(crate) conflicts: Option<Conflicts>,
    pub(crate) namespace: Option<String>,
    pub(crate) role: Option<String>,
    /// Roles by service account.
    pub(crate) pod_identities: BTreeMap<String, String>,
    pub(crate) readiness: Readiness,
    /// Whether the file names it, and does not just get it by default.
    pub(crate) is_listed: bool,
    /// Its service accounts in which we have named a role, each with that role. EKS cannot name
    /// another there while we do.
    pub(crate) annotated: Vec<(ObjectName, String)>,
    /// The policy that the CNI is about to need, by the name of each nodes' role that lacks it and
    /// that the file no longer describes. Those nodes run until the end of the run.
    pub(crate) loans: BTreeMap<String, String>,
    pub(crate) tags: Tags,
}

/// Whether a new addon's step waits until EKS has installed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Readiness {
    Awaited,
    /// EKS is done only once its pods run, and no node may take them for a long time.
    Unawaited,
}

#[async_trait]
impl Desired for AddonSpec {
    type Resource = Addon;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Addon>) {
        let live = diff.live();
        // A default addon gives way to the user's own installation. `status` reports the conflict.
        let is_blocked = live.is_some_and(|it| it.has_rival) && !self.is_listed;
        if !is_blocked {
            self.diff_installation(diff);
        }
        diff.map("tags", &self.tags, |addon| &addon.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Addon> {
        let aws = step.cloud();
        // Where someone has installed the same software by hand, only `overwrite` takes it over.
        let conflicts = self.conflicts.filter(|it| *it == Conflicts::Overwrite);
        let namespace = self.namespace.as_ref();
        let reply = (aws.eks.create_addon().cluster_name(&self.cluster))
            .addon_name(&step.key().name)
            .set_addon_version(self.version.clone())
            .set_configuration_values(self.configuration.as_ref().map(|it| it.text.clone()))
            .set_namespace_config(
                namespace.map(|it| AddonNamespaceConfigRequest::builder().namespace(it).build()),
            )
            .set_service_account_role_arn(self.role.clone())
            .set_pod_identity_associations(some(associations(&self.pod_identities)))
            .resolve_conflicts(resolution(conflicts))
            .set_tags(sdk_map(owned(step, &self.tags)))
            .send()
            .await
            .explain()?;
        let mut addon = Addon::read(aws, reply.addon).await?;
        // The reply may come before the associations.
        addon.pod_identities.clone_from(&self.pod_identities);
        Ok(addon)
    }

    async fn update(&self, step: &Step<Aws>, addon: &mut Addon, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let reinstalls = [VERSION, CONFIGURATION, ROLE, POD_IDENTITIES]
            .iter()
            .any(|it| edits.has(it));
        if reinstalls {
            addon.refresh(aws).await?;
        }
        if reinstalls || edits.has("status") {
            addon.settle(aws).await?;
        }
        let changes_role = edits.unmet(ROLE, &addon.role).is_some();
        if changes_role && addon.name == CNI {
            // Its pods cannot be left with a role that is about to go.
            aws.kubernetes().await?.object(&cni_pods()).await?;
            for (role, policy) in &self.loans {
                Role::attach(aws, role, policy).await?;
            }
            let_cni_role_spread().await;
            let restart = [(
                RESTART_TAG.to_owned(),
                digest(format!("{:?}{}", self.role, addon.modified)),
            )];
            retag(aws, addon.arn.as_str(), restart.into(), Vec::new()).await?;
            addon.refresh(aws).await?;
        }
        for (account, role) in &self.annotated {
            if changes_role && self.role.as_ref() != Some(role) {
                aws.kubernetes().await?.release(account).await?;
            }
        }
        self.reinstall(step, addon, edits).await?;
        if let Some(restart) = addon.tags.get(RESTART_TAG) {
            step.progress("restarting aws-node");
            aws.kubernetes()
                .await?
                .restart(&cni_pods(), restart)
                .await?;
            retag(
                aws,
                addon.arn.as_str(),
                Tags::new(),
                vec![RESTART_TAG.to_owned()],
            )
            .await?;
            addon.tags.remove(RESTART_TAG);
        }
        update_tags(aws, addon.arn.as_str(), edits).await
    }
}

impl AddonSpec {
    fn diff_installation<'a>(&'a self, diff: &mut Diff<'a, Addon>) {
        if let Some(version) = &self.version {
            diff.field(VERSION, version, |it| &it.version);
        }
        let now = diff.live().map(values_of).unwrap_or_default();
        let stated = self.configuration.as_ref();
        let stated = stated.map(|it| masked(&it.value, &now));
        diff.optional(CONFIGURATION, stated, json!({}), |_| masked(&now, &now));
        let changes_role = diff.optional(ROLE, self.role.as_ref().map(Some), None, |it| {
            it.role.as_ref()
        });
        let identities = Some(self.pod_identities.clone()).filter(|it| !it.is_empty());
        diff.optional(POD_IDENTITIES, identities, BTreeMap::new(), |it| {
            it.pod_identities.clone()
        });
        if let Some(namespace) = &self.namespace {
            let remedy = "EKS cannot move an addon. Apply the file without it, and then with it.";
            diff.fixed(
                "namespace",
                namespace,
                |it| it.namespace.as_ref().unwrap_or(namespace),
                remedy,
            );
        }

        let Some(addon) = diff.live() else { return };
        match &addon.status {
            status @ (Status::CreateFailed | Status::Deleting | Status::DeleteFailed) => {
                return diff.replace(format!("it is {status}"));
            }
            status @ (Status::Creating | Status::Updating)
                if self.readiness == Readiness::Awaited =>
            {
                diff.awaits(status.as_str(), Status::Active.as_str());
            }
            Status::UpdateFailed => {
                diff.awaits(Status::UpdateFailed.as_str(), Status::Active.as_str())
            }
            _ => {}
        }
        if diff.field("restart", false, |it| it.tags.contains_key(RESTART_TAG))
            || changes_role && addon.name == CNI
        {
            diff.note("restarts aws-node, one node at a time, so that it takes its new role");
            for (role, policy) in &self.loans {
                diff.note(format!(
                    "attaches {policy} to {role}, whose nodes need it until they go"
                ));
            }
        } else if changes_role {
            diff.note("its pods take the new role when they next start");
        }
    }

    /// Sends whole values, since EKS clears the role of an update that leaves it out.
    async fn reinstall(&self, step: &Step<Aws>, addon: &mut Addon, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let version = edits.unmet(VERSION, &addon.version);
        let values = (self.configuration.as_ref()).map_or_else(|| json!({}), |it| it.value.clone());
        let values = Some(values).filter(|it| edits.has(CONFIGURATION) && *it != values_of(addon));
        let role = edits.unmet(ROLE, &addon.role);
        let identities = edits.unmet(POD_IDENTITIES, &addon.pod_identities);
        let differs =
            version.is_some() || values.is_some() || role.is_some() || identities.is_some();
        if !differs && addon.status != Status::UpdateFailed {
            return Ok(());
        }
        step.progress("EKS is updating it");
        let text = match (&values, &self.configuration) {
            (None, _) => addon.configuration.clone(),
            (Some(_), Some(stated)) => stated.text.clone(),
            (Some(_), None) => "{}".to_owned(),
        };
        let update = (addon.update_request(aws, self.conflicts))
            .addon_version(version.unwrap_or(addon.version.clone()))
            .set_configuration_values(Some(text).filter(|it| !it.is_empty()))
            .set_service_account_role_arn(role.unwrap_or(addon.role.clone()))
            .set_pod_identity_associations(identities.map(|it| associations(&it).collect()));
        addon.send(aws, update).await
    }
}

impl Addon {
    /// Changes its version alone.
    pub(crate) async fn move_to(
        &mut self,
        step: &Step<Aws>,
        version: String,
        conflicts: Option<Conflicts>,
    ) -> Result<()> {
        let aws = step.cloud();
        if self.status == Status::Updating || self.version != version {
            self.settle(aws).await?;
        }
        if self.version == version && self.status != Status::UpdateFailed {
            return Ok(());
        }
        step.stage(self.name.clone(), format!("{} to {version}", self.version));
        let update = (self.update_request(aws, conflicts).addon_version(version))
            .set_configuration_values(Some(self.configuration.clone()).filter(|it| !it.is_empty()))
            .set_service_account_role_arn(self.role.clone());
        self.send(aws, update).await
    }

    fn update_request(&self, aws: &Aws, conflicts: Option<Conflicts>) -> Update {
        let update = aws.eks.update_addon().cluster_name(&self.cluster);
        update
            .addon_name(&self.name)
            .resolve_conflicts(resolution(conflicts))
    }

    async fn send(&mut self, aws: &Aws, update: Update) -> Result<()> {
        let reply = update.send().await.explain()?;
        let describe = aws.eks.describe_update().addon_name(&self.name);
        updates::finish_as(aws, describe, reply.update).await?;
        self.refresh(aws).await
    }
}

/// What its configuration means, however that is written.
fn values_of(addon: &Addon) -> Value {
    match addon.configuration.trim() {
        "" => json!({}),
        text => AddonConfiguration::parse(text).map_or_else(|| json!(text), |it| it.value),
    }
}

fn associations(
    roles: &BTreeMap<String, String>,
) -> impl Iterator<Item = AddonPodIdentityAssociations> {
    roles.iter().filter_map(|(account, role)| {
        AddonPodIdentityAssociations::builder()
            .service_account(account)
            .role_arn(role)
            .build()
            .ok()
    })
}

fn resolution(conflicts: Option<Conflicts>) -> ResolveConflicts {
    match conflicts {
        None | Some(Conflicts::Fail) => ResolveConflicts::None,
        Some(Conflicts::Overwrite) => ResolveConflicts::Overwrite,
        Some(Conflicts::Preserve) => ResolveConflicts::Preserve,
    }
}
