//! The settings of an Argo CD capability.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types::{
    ArgoCdAwsIdcConfigRequest, ArgoCdConfigRequest, ArgoCdConfigResponse,
    ArgoCdNetworkAccessConfigRequest, ArgoCdRoleMapping, CapabilityConfigurationRequest,
    SsoIdentity, UpdateArgoCdConfig, UpdateCapabilityConfiguration, UpdateRoleMappings,
};
use clusterwright_engine::Diff;
use clusterwright_spec as spec;

use super::Capability;
use crate::account::some;

/// The type and the id of a user or a group.
type Member = (String, String);

#[derive(Debug, Clone, Default)]
pub(super) struct ArgoCd {
    namespace: Option<String>,
    identity_center: String,
    identity_center_region: Option<String>,
    vpc_endpoints: BTreeSet<String>,
    /// Who has each role. No role is listed without members.
    members: BTreeMap<String, BTreeSet<Member>>,
}

impl ArgoCd {
    /// As a file states it.
    pub(super) fn stated(&self) -> serde_json::Value {
        let mapping = |(role, members): (&String, &BTreeSet<Member>)| {
            let members = members
                .iter()
                .map(|(kind, id)| serde_json::json!({"id": id, "type": kind}));
            serde_json::json!({"role": role, "identities": Vec::from_iter(members)})
        };
        serde_json::json!({
            "namespace": self.namespace,
            "awsIdc": {"idcInstanceArn": self.identity_center, "idcRegion": self.identity_center_region},
            "networkAccess": {"vpceIds": self.vpc_endpoints},
            "rbacRoleMappings": Vec::from_iter(self.members.iter().map(mapping)),
        })
    }

    pub(super) fn of(stated: &spec::ArgoCd) -> Self {
        let members = stated.role_mappings.iter().flat_map(|mapping| {
            let member =
                |it: &spec::SsoIdentity| (mapping.role.clone(), (it.kind.clone(), it.id.clone()));
            mapping.identities.iter().map(member)
        });
        Self {
            namespace: stated.namespace.clone(),
            identity_center: stated.identity_center.clone(),
            identity_center_region: stated.identity_center_region.clone(),
            vpc_endpoints: stated.vpc_endpoints.iter().cloned().collect(),
            members: by_role(members),
        }
    }

    pub(super) fn read(live: ArgoCdConfigResponse) -> Self {
        let members = live.rbac_role_mappings().iter().flat_map(|mapping| {
            let member = |it: &SsoIdentity| {
                (
                    mapping.role.to_string(),
                    (it.r#type.to_string(), it.id.clone()),
                )
            };
            mapping.identities.iter().map(member)
        });
        let center = live.aws_idc();
        Self {
            members: by_role(members),
            namespace: live.namespace.clone(),
            identity_center: center
                .and_then(|it| it.idc_instance_arn.clone())
                .unwrap_or_default(),
            identity_center_region: center.and_then(|it| it.idc_region.clone()),
            vpc_endpoints: (live
                .network_access
                .and_then(|it| it.vpce_ids)
                .into_iter()
                .flatten())
            .collect(),
        }
    }

    /// What only a new capability can have otherwise.
    pub(super) fn diff_foundations(&self, diff: &mut Diff<'_, Capability>) {
        diff.field("identityCenter", &self.identity_center, |it| {
            &it.argo_cd.identity_center
        });
        if self.identity_center_region.is_some() {
            diff.field("identityCenterRegion", &self.identity_center_region, |it| {
                &it.argo_cd.identity_center_region
            });
        }
        if self.namespace.is_some() {
            diff.field("namespace", &self.namespace, |it| &it.argo_cd.namespace);
        }
    }

    pub(super) fn diff_access(&self, diff: &mut Diff<'_, Capability>) {
        diff.field("roleMappings", &self.members, |it| &it.argo_cd.members);
        let changes_endpoints = diff.field("vpcEndpoints", &self.vpc_endpoints, |it| {
            &it.argo_cd.vpc_endpoints
        });
        if changes_endpoints && self.vpc_endpoints.is_empty() {
            diff.note("with no VPC endpoint, its server is open to the internet");
        }
    }

    pub(super) fn creation(self) -> CapabilityConfigurationRequest {
        let center = ArgoCdAwsIdcConfigRequest::builder()
            .idc_instance_arn(&self.identity_center)
            .set_idc_region(self.identity_center_region.clone());
        let config = ArgoCdConfigRequest::builder()
            .set_namespace(self.namespace.clone())
            .set_aws_idc(center.build().ok())
            .set_rbac_role_mappings(mappings(self.members.clone()))
            .set_network_access((!self.vpc_endpoints.is_empty()).then(|| self.network_access()));
        CapabilityConfigurationRequest::builder()
            .argo_cd(config.build())
            .build()
    }

    /// `None` if nothing differs.
    pub(super) fn update(&self, live: &Self) -> Option<UpdateCapabilityConfiguration> {
        let is_kept =
            |role: &String, member| self.members.get(role).is_some_and(|it| it.contains(member));
        let dropped = live.members.iter().flat_map(|(role, members)| {
            let dropped = members.iter().filter(|it| !is_kept(role, it));
            dropped.map(|it| (role.clone(), it.clone()))
        });
        let mut written = self.members.clone();
        written.retain(|role, members| {
            live.members
                .get(role)
                .is_none_or(|it| !members.is_subset(it))
        });
        let roles = UpdateRoleMappings::builder()
            .set_add_or_update_role_mappings(mappings(written))
            .set_remove_role_mappings(mappings(by_role(dropped)));
        let config = UpdateArgoCdConfig::builder()
            .set_rbac_role_mappings((self.members != live.members).then(|| roles.build()))
            .set_network_access(
                (self.vpc_endpoints != live.vpc_endpoints).then(|| self.network_access()),
            );
        (config != UpdateArgoCdConfig::builder()).then(|| {
            UpdateCapabilityConfiguration::builder()
                .argo_cd(config.build())
                .build()
        })
    }

    fn network_access(&self) -> ArgoCdNetworkAccessConfigRequest {
        let ids = self.vpc_endpoints.iter().cloned().collect();
        ArgoCdNetworkAccessConfigRequest::builder()
            .set_vpce_ids(Some(ids))
            .build()
    }
}

fn by_role(members: impl Iterator<Item = (String, Member)>) -> BTreeMap<String, BTreeSet<Member>> {
    let mut roles: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    members.for_each(|(role, member)| _ = roles.entry(role).or_default().insert(member));
    roles
}

fn mappings(roles: BTreeMap<String, BTreeSet<Member>>) -> Option<Vec<ArgoCdRoleMapping>> {
    let identity = |(kind, id): Member| {
        SsoIdentity::builder()
            .r#type(kind.as_str().into())
            .id(id)
            .build()
            .ok()
    };
    some(roles.into_iter().filter_map(|(role, members)| {
        let identities = members.into_iter().map(identity).collect();
        ArgoCdRoleMapping::builder()
            .role(role.as_str().into())
            .set_identities(identities)
            .build()
            .ok()
    }))
}
