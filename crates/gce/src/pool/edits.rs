//! The writes to a group. Each starts from a fresh read, and leaves the group freshly read.

use std::collections::BTreeSet;

use clusterwright_engine::Result;
use clusterwright_rollout::Slot;
use google_cloud_compute_v1::model::instance_group_manager_update_policy::{
    InstanceRedistributionType, Type,
};
use google_cloud_compute_v1::model::{
    InstanceGroupManager, InstanceGroupManagerAutoHealingPolicy, InstanceGroupManagerUpdatePolicy,
    InstanceGroupManagerVersion, RegionInstanceGroupManagersDeleteInstancesRequest,
};

use super::Group;
use super::journal::{BATCH, Journal};
use crate::Gce;
use crate::project::{Marks, operate, request, text, url};

/// What one patch makes of a group.
pub(super) struct Draft {
    pub(super) journal: Journal,
    /// The target size, surge included.
    pub(super) target: u32,
    /// The template to launch from now on.
    pub(super) template: Option<String>,
}

/// Under any other, Compute Engine would delete machines without a drain.
pub(super) fn update_policy() -> InstanceGroupManagerUpdatePolicy {
    (InstanceGroupManagerUpdatePolicy::new().set_type(Type::Opportunistic))
        .set_instance_redistribution_type(InstanceRedistributionType::None)
}

pub(super) fn launching(
    gce: &Gce,
    manager: InstanceGroupManager,
    template: &str,
) -> InstanceGroupManager {
    let template = gce.global_link("instanceTemplates", template);
    let version = InstanceGroupManagerVersion::new().set_instance_template(&template);
    manager
        .set_instance_template(template)
        .set_versions([version])
}

impl Group {
    /// The update policy's type and its redistribution.
    pub(super) fn policy(&self) -> (Type, InstanceRedistributionType) {
        let policy = self.manager.update_policy.clone().unwrap_or_default();
        let redistribution = policy.instance_redistribution_type;
        (
            policy.r#type.unwrap_or(Type::Opportunistic),
            redistribution.unwrap_or(InstanceRedistributionType::Proactive),
        )
    }

    pub(super) fn is_autohealed(&self) -> bool {
        (self.manager.auto_healing_policies.iter()).any(|it| !text(&it.health_check).is_empty())
    }

    /// Makes one patch, if anything differs. It also settles the journal and repairs the policy.
    pub(super) async fn edit(
        &mut self,
        gce: &Gce,
        edit: impl FnOnce(&Self, &mut Draft),
    ) -> Result<()> {
        self.refresh(gce).await?;
        let mut draft = Draft {
            journal: self.journal.clone(),
            target: self.target(),
            template: None,
        };
        edit(self, &mut draft);

        let mut patch = InstanceGroupManager::new();
        let marks = Marks::parse(text(&self.manager.description));
        let noted = draft.journal.noted_in(marks.clone());
        patch.description = (noted != marks).then(|| noted.to_string());
        patch.target_size = Some(draft.target.cast_signed())
            .filter(|it| *it != self.manager.target_size.unwrap_or_default());
        if let Some(template) = draft.template.filter(|it| self.versions() != [it]) {
            patch = launching(gce, patch, &template);
        }
        if self.policy() != (Type::Opportunistic, InstanceRedistributionType::None) {
            patch.update_policy = Some(update_policy());
        }
        if self.is_autohealed() {
            // A list that is empty is not sent, and one empty policy means the same.
            patch.auto_healing_policies = vec![InstanceGroupManagerAutoHealingPolicy::new()];
        }
        if patch == InstanceGroupManager::new() {
            return Ok(());
        }
        patch.fingerprint.clone_from(&self.manager.fingerprint);
        let request = request!(gce, managed_groups.patch).set_region(&gce.region);
        let request = request.set_instance_group_manager(self.name());
        let patched = operate!(gce, request.set_body(patch)).await;
        let outdated = self.manager.fingerprint.clone();
        self.writes
            .note("manager", move |it| it.manager.fingerprint != outdated);
        patched?;
        self.refresh(gce).await
    }

    /// Puts back the places that a run owed when it died.
    pub(super) async fn settle(&mut self, gce: &Gce) -> Result<()> {
        match self.journal.owed {
            0 => Ok(()),
            _ => self.edit(gce, |_, _| {}).await,
        }
    }

    /// Deletes exactly these members. To refill, it does not have them recreated: a new machine
    /// under an old name would inherit the old Node.
    pub(super) async fn terminate(
        &mut self,
        gce: &Gce,
        names: &[String],
        slot: Slot,
    ) -> Result<()> {
        for names in names.chunks(BATCH) {
            let mut going = BTreeSet::new();
            let note = |group: &Self, draft: &mut Draft| {
                let members = Vec::from_iter(group.staying().filter(|it| names.contains(&it.name)));
                // An autoscaler has used up the surge meanwhile. The rollout decides again.
                if slot == Slot::Release && members.len() > draft.journal.surge as usize {
                    return;
                }
                let noted = members.iter().filter(|_| slot != Slot::Remove);
                draft.journal.leaving = noted.map(|it| (it.name.clone(), slot)).collect();
                going.extend(members.iter().map(|it| url(&it.link)));
            };
            self.edit(gce, note).await?;
            if going.is_empty() {
                continue;
            }
            let instances = (RegionInstanceGroupManagersDeleteInstancesRequest::new()
                .set_instances(going.clone()))
            .set_skip_instances_on_validation_error(true);
            let delete = request!(gce, managed_groups.delete_instances).set_region(&gce.region);
            let delete = delete.set_instance_group_manager(self.name());
            let deleted = operate!(gce, delete.set_body(instances)).await;
            let size = self.manager.target_size;
            self.writes
                .note("manager", move |it| it.manager.target_size != size);
            self.writes.note("members", move |group| {
                group.staying().all(|it| !going.contains(&url(&it.link)))
            });
            deleted?;
            self.refresh(gce).await?;
            self.settle(gce).await?;
        }
        Ok(())
    }

    /// Has the group launch a template, in the places too that it has failed to fill from another.
    pub(super) async fn switch_to(&mut self, gce: &Gce, template: &str) -> Result<()> {
        self.edit(gce, |_, it| it.template = Some(template.to_owned()))
            .await?;
        let stuck = self
            .staying()
            .filter(|it| !it.is_launched && it.template.as_deref() != Some(template));
        let stuck = Vec::from_iter(stuck.map(|it| it.name.clone()));
        self.terminate(gce, &stuck, Slot::Refill).await
    }

    /// Gives up at most so many of the places that have no machine. They are named, since a lower
    /// target size would leave the choice to Compute Engine.
    pub(super) async fn give_up_empty_places(
        &mut self,
        gce: &Gce,
        at_most: u32,
        slot: Slot,
    ) -> Result<()> {
        let empty = self
            .staying()
            .filter(|it| !it.is_launched)
            .take(at_most as usize);
        let empty = Vec::from_iter(empty.map(|it| it.name.clone()));
        self.terminate(gce, &empty, slot).await
    }
}
