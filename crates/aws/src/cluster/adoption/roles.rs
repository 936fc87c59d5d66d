//! Claiming roles. One becomes ours only if it was made for this cluster.

use clusterwright_engine::Resource;
use clusterwright_spec::{self as spec, AddonIdentity, AutoMode, NewRole, NodeRole};

use super::claims::{Claims, adopted};
use crate::cluster::estate::Group;
use crate::cluster::keys;
use crate::eks::PodIdentity;
use crate::iam::{InstanceProfile, Role};

impl Claims<'_> {
    pub(super) fn claim_roles(&mut self) {
        let (estate, file) = (self.estate, self.file);
        let plane = &estate.cluster;
        self.claim_role(
            keys::CONTROL_PLANE_ROLE,
            &file.control_plane.role,
            plane.role.as_str(),
            "iam.serviceRoleARN",
        );
        if let (
            Some(AutoMode::On {
                node_role: Some(stated),
                ..
            }),
            Some(arn),
        ) = (&file.auto_mode, &plane.settings.node_role)
        {
            self.claim_role(
                keys::AUTO_MODE_ROLE,
                stated,
                arn,
                "autoModeConfig.nodeRoleARN",
            );
        }
        for (stated, group) in file
            .node_groups
            .iter()
            .filter_map(|it| Some((it, estate.groups.iter().find(|live| live.name == it.name)?)))
        {
            self.claim_node_role(stated, group);
        }
        for stated in &file.fargate.profiles {
            let Some(live) = estate.profiles.iter().find(|it| it.name == stated.name) else {
                continue;
            };
            let role = stated
                .role
                .clone()
                .map_or_else(|| file.fargate.role.clone(), spec::Role::Supplied);
            self.claim_role(
                keys::FARGATE_ROLE,
                &role,
                live.resource.role.as_str(),
                &format!("{}.podExecutionRoleARN", stated.field),
            );
        }
        for stated in &file.capabilities {
            let Some(live) = estate
                .capabilities
                .iter()
                .find(|it| it.name == keys::capability(stated))
            else {
                continue;
            };
            self.claim_role(
                &keys::capability_role(stated),
                &stated.role,
                &live.resource.role,
                &format!("{}.roleArn", stated.field),
            );
        }
        self.claim_accounts_roles();
        self.claim_addons_roles();
    }

    /// `field` is where the file could supply the role instead.
    fn claim_role(&mut self, key_name: &str, stated: &spec::Role, arn: &str, field: &str) {
        let spec::Role::New(stated) = stated else {
            return self.uses::<Role>(arn);
        };
        match self.estate.own_role(arn) {
            // A role cannot be renamed, so the next plan makes another.
            Some(role) if stated.name.as_ref().is_some_and(|it| *it != role.name) => self.leaves::<Role>(arn, &role.tags),
            Some(role) => self.claim(key_name, role.clone(), &role.tags, adopted()),
            None => self.error(
                field,
                format!("the file has a role made for this, and the live one, {arn}, may serve others too"),
                format!("State it in `{}`, as `clusterwright export` does. It is then only used.", field.rsplit("].").next().unwrap_or(field)),
            ),
        }
    }

    fn claim_node_role(&mut self, stated: &spec::NodeGroup, group: &Group) {
        let Some(arn) = group.role() else { return };
        let role = match &stated.role {
            // A self-managed group keeps its instance profile while the file says nothing of a role.
            NodeRole::Managed(_)
                if stated
                    .self_managed
                    .as_ref()
                    .is_some_and(|it| !it.states_role)
                    && self.estate.own_role(arn).is_none() =>
            {
                None
            }
            NodeRole::Managed(role) => Some(NewRole {
                name: role.name.clone(),
                ..NewRole::default()
            }),
            NodeRole::Supplied(_) | NodeRole::OfProfile => None,
        };
        let key_name = keys::node_role(&stated.name);
        let role = role.map_or_else(|| spec::Role::Supplied(arn.to_owned()), spec::Role::New);
        self.claim_role(
            &key_name,
            &role,
            arn,
            &format!("{}.iam.instanceRoleARN", stated.field),
        );
        let is_ours = self
            .live
            .get::<Role>(&key_name)
            .is_some_and(|it| it.id().as_str() == arn);
        match &group.profile {
            Some(profile) if is_ours => {
                self.claim(&key_name, profile.clone(), &profile.tags, adopted())
            }
            Some(profile)
                if self
                    .estate
                    .aws
                    .marks::<InstanceProfile>(&profile.tags)
                    .is_none() =>
            {
                self.uses::<InstanceProfile>(profile.id())
            }
            _ => {}
        }
    }

    fn claim_accounts_roles(&mut self) {
        let (estate, identity) = (self.estate, &self.file.identity);
        let mut roles = estate.accounts_roles();
        for stated in &identity.service_accounts {
            let made = roles.remove(&(stated.namespace.clone(), stated.name.clone()));
            let arn = match &stated.role {
                spec::Role::Supplied(arn) => Some(arn.as_str()),
                spec::Role::New(new) => new
                    .name
                    .as_ref()
                    .and_then(|it| estate.roles.get(it))
                    .or(made)
                    .map(|it| it.id().as_str()),
            };
            if let Some(arn) = arn {
                let key_name = keys::service_account_role(&stated.namespace, &stated.name);
                self.claim_role(
                    &key_name,
                    &stated.role,
                    arn,
                    &format!("{}.attachRoleARN", stated.field),
                );
            }
        }
        roles
            .values()
            .for_each(|it| self.leaves::<Role>(it.id().as_str(), &it.tags));
        for stated in &identity.pod_identities {
            let name = PodIdentity::name_for(&stated.namespace, &stated.service_account);
            if let Some(live) = estate.pod_identities.iter().find(|it| it.name == name) {
                let key_name = keys::pod_identity_role(&stated.namespace, &stated.service_account);
                self.claim_role(
                    &key_name,
                    &stated.role,
                    &live.resource.role,
                    &format!("{}.roleARN", stated.field),
                );
            }
        }
    }

    fn claim_addons_roles(&mut self) {
        for stated in &self.file.addons {
            let Some(live) = self.estate.addons.iter().find(|it| it.name == stated.name) else {
                continue;
            };
            // Where the file does not say, a role is taken if it is the cluster's, and otherwise used.
            let unstated = |arn: &String| match self.estate.own_role(arn) {
                Some(_) => spec::Role::default(),
                None => spec::Role::Supplied(arn.clone()),
            };
            let through_oidc = live.resource.role.iter().map(|arn| match &stated.identity {
                AddonIdentity::ServiceAccountRole(role) => (None, role.clone(), arn),
                _ => (None, unstated(arn), arn),
            });
            let associated = live.resource.pod_identities.iter().map(|(account, arn)| {
                let listed = match &stated.identity {
                    AddonIdentity::PodIdentities(all) => {
                        all.iter().find(|it| it.service_account == *account)
                    }
                    _ => None,
                };
                (
                    Some(account.as_str()),
                    listed.map_or_else(|| unstated(arn), |it| it.role.clone()),
                    arn,
                )
            });
            for (account, role, arn) in Vec::from_iter(through_oidc.chain(associated)) {
                let field = if account.is_some() {
                    "podIdentityAssociations"
                } else {
                    "serviceAccountRoleARN"
                };
                self.claim_role(
                    &keys::addon_role(&stated.name, account),
                    &role,
                    arn,
                    &format!("{}.{field}", stated.field),
                );
            }
        }
    }
}
