//! Addons, each before or after the nodes as it needs.

mod identity;
mod survey;
mod upgrade;
pub(super) mod version;

use std::collections::BTreeMap;

use clusterwright_engine::{Handle, Inputs, Key};
use clusterwright_k8s::ObjectKind;
use clusterwright_spec::{self as spec, AddonConfiguration, ImageFamily};
use serde_json::json;
pub(super) use survey::{AddonSurvey, newer_versions};

use super::Register;
use super::access::Inside;
use super::draft::{CniRole, Draft};
use super::nodes::GroupHandle;
use super::roles::CNI_POLICY;
use super::{fargate, keys};
use crate::Aws;
use crate::eks::{Addon, AddonSpec, CNI, FargateProfile, Readiness};
use crate::iam::{OidcProvider, Role};
use crate::kubernetes::SYSTEM_NAMESPACE;
use crate::link::Link;

pub(super) const AGENT: &str = "eks-pod-identity-agent";
const DNS: &str = "coredns";
/// In the order in which they are added. Every other addon needs nodes, and comes after them.
const BEFORE_NODES: [&str; 4] = [AGENT, CNI, "kube-proxy", DNS];

/// What nodes need in the cluster before they can be Ready.
#[derive(Clone, Default)]
pub(super) struct Groundwork {
    cni: Option<Handle<Addon>>,
    /// The role of the listed account `aws-node`, if the addon has taken it on.
    pub(super) cni_account_role: Option<Link<Role>>,
}

/// What an addon's step waits for, beside the cluster and its roles.
#[derive(Clone, Default)]
struct Precursors {
    agent: Option<Handle<Addon>>,
    roles: Vec<Handle<Role>>,
    groups: Vec<GroupHandle>,
    profiles: Vec<Handle<FargateProfile>>,
}

impl Groundwork {
    /// Machines take longer to boot than the CNI takes to install.
    pub(super) fn await_in(&self, inputs: &Inputs<Aws>) {
        self.cni.iter().for_each(|cni| inputs.after_creation(cni));
    }

    pub(super) fn await_installation_in(&self, inputs: &Inputs<Aws>) {
        self.cni.iter().for_each(|cni| inputs.after(cni));
    }
}

impl Draft<'_> {
    pub(super) fn add_addons_for_nodes(
        &mut self,
        inside: &Inside,
        provider: Option<&Link<OidcProvider>>,
        profiles: &[Handle<FargateProfile>],
    ) -> Groundwork {
        let (mut groundwork, mut agent) = (Groundwork::default(), None);
        let addons = BEFORE_NODES
            .iter()
            .filter_map(|name| self.file.addons.iter().find(|it| it.name == *name));
        for addon in addons {
            let (mut before, mut readiness) = (Precursors::default(), Readiness::Awaited);
            if addon.name == CNI && !matches!(addon.identity, spec::AddonIdentity::Unstated) {
                before.agent.clone_from(&agent);
            } else if addon.name == DNS {
                readiness = Readiness::Unawaited;
                // A pod goes to Fargate only if its profile is there when it is created.
                before.profiles.extend(
                    profiles
                        .iter()
                        .filter(|_| fargate::runs_dns(self.file))
                        .cloned(),
                );
            }
            let Some((handle, roles)) = self.add_addon(addon, inside, provider, before, readiness)
            else {
                continue;
            };
            match addon.name.as_str() {
                AGENT => agent = Some(handle),
                CNI => {
                    groundwork.cni = Some(handle);
                    groundwork.cni_account_role =
                        roles.through_oidc.filter(|_| roles.is_from_account);
                }
                _ => {}
            }
        }
        if groundwork.cni.is_none() && self.has_windows_nodes() {
            let settings = ObjectKind::ConfigMap.within(SYSTEM_NAMESPACE, "amazon-vpc-cni");
            self.add_object(
                settings,
                json!({"data": {"enable-windows-ipam": "true"}}),
                inside,
            );
        }
        groundwork
    }

    /// Until their pods run, the APIs and webhooks that they register fail others' requests.
    pub(super) fn add_addons_on_nodes(
        &mut self,
        inside: &Inside,
        provider: Option<&Link<OidcProvider>>,
        groups: &[GroupHandle],
        profiles: &[Handle<FargateProfile>],
    ) {
        let takes_any_pod = |it: &spec::NodeGroup| {
            it.sizes.desired.unwrap_or(it.sizes.min) > 0 && it.taints.is_empty() && !is_windows(it)
        };
        let has_room = self.file.node_groups.iter().any(takes_any_pod);
        for addon in self
            .file
            .addons
            .iter()
            .filter(|it| !BEFORE_NODES.contains(&&*it.name))
        {
            let before = Precursors {
                agent: None,
                roles: Vec::new(),
                groups: groups.to_vec(),
                profiles: profiles.to_vec(),
            };
            let readiness = if has_room && !addon.implied {
                Readiness::Awaited
            } else {
                Readiness::Unawaited
            };
            self.add_addon(addon, inside, provider, before, readiness);
        }
    }

    /// A default addon that someone else has installed is left to them.
    fn add_addon(
        &mut self,
        addon: &spec::Addon,
        inside: &Inside,
        provider: Option<&Link<OidcProvider>>,
        mut before: Precursors,
        readiness: Readiness,
    ) -> Option<(Handle<Addon>, identity::Roles)> {
        if self.live.is_foreign(&Key::of::<Addon>(&addon.name)) {
            if !addon.implied {
                let remedy = "Take it out of the file, or take it over with `clusterwright adopt`.";
                self.error(
                    &format!("{}.name", addon.field),
                    "someone else has installed this addon",
                    remedy,
                );
            }
            return None;
        }
        let was_ours = self.live.get::<Addon>(&addon.name).is_some()
            || Register::of(&self.pins).is_some_and(|it| it.addons.contains(&addon.name));
        if addon.implied && self.is_adopted() && !was_ours {
            return None;
        }
        let roles = self.add_addon_roles(addon, inside, provider);
        let mut loans = BTreeMap::new();
        if addon.name == CNI {
            self.cni_role = roles.through_oidc.as_ref().map(CniRole::of);
            self.cni_has_pod_identity =
                !(roles.through_pod_identity.is_empty() && roles.associations.is_empty());
            if self.is_cni_losing_its_role(&roles) {
                before.roles = self.add_roles_that_the_cni_falls_back_on();
                loans = self.loans_to_other_roles(&before.roles);
            }
        }
        let (annotated, given) = (self.accounts_to_hand_over(addon, &roles), roles.clone());
        let (version, mut tags) = (self.addon_version(addon), self.tags_with(&addon.tags));
        let pin = version::wish(&addon.version)
            .zip(version.as_ref())
            .filter(|(wish, version)| wish != version);
        tags.extend(
            pin.map(|(wish, version)| (version::PIN_TAG.to_owned(), format!("{wish}={version}"))),
        );
        let (configuration, stated, cluster) = (
            self.addon_configuration(addon),
            addon.clone(),
            inside.cluster.clone(),
        );
        let handle = self.graph.add(&addon.name, move |inputs| {
            before.agent.iter().for_each(|it| inputs.after_creation(it));
            before.roles.iter().for_each(|it| inputs.after(it));
            before.groups.iter().for_each(|it| it.await_in(inputs));
            before.profiles.iter().for_each(|it| inputs.after(it));
            roles.associations.iter().for_each(|it| inputs.after(it));
            let identities = roles.through_pod_identity.iter();
            AddonSpec {
                cluster: inputs.id(&cluster),
                version: version.clone(),
                configuration: configuration.clone(),
                conflicts: stated.conflicts,
                namespace: stated.namespace.clone(),
                role: roles
                    .through_oidc
                    .as_ref()
                    .map(|it| it.id(inputs).to_string()),
                pod_identities: identities
                    .map(|(account, role)| (account.clone(), role.id(inputs).to_string()))
                    .collect(),
                readiness,
                is_listed: !stated.implied,
                annotated: annotated.clone(),
                loans: loans.clone(),
                tags: tags.clone(),
            }
        });
        Some((handle, given))
    }

    fn is_cni_losing_its_role(&self, roles: &identity::Roles) -> bool {
        let had_role = (self.live.get::<Addon>(CNI)).is_some_and(|it| it.role.is_some());
        had_role && roles.through_oidc.is_none() && !self.file.identity.oidc
    }

    /// When the CNI gives up its own role, nodes' roles must have its policy first.
    fn add_roles_that_the_cni_falls_back_on(&mut self) -> Vec<Handle<Role>> {
        let groups = self.file.node_groups.iter();
        let roles = groups.filter_map(|group| match &group.role {
            spec::NodeRole::Managed(role) => Some(self.add_node_role(group, role).0),
            _ => None,
        });
        roles.collect()
    }

    /// So must the roles of the groups that are to be deleted, which comes last.
    fn loans_to_other_roles(&self, described: &[Handle<Role>]) -> BTreeMap<String, String> {
        let policy = self.aws.partition.managed_policy(CNI_POLICY);
        let others = self.live.all::<Role>().filter(|(key, role)| {
            keys::is_node_role(key)
                && !role.attached.contains(&policy)
                && described.iter().all(|it| it.key().name != *key)
        });
        BTreeMap::from_iter(others.map(|(_, role)| (role.name.clone(), policy.clone())))
    }

    /// `None` leaves the choice to EKS.
    fn addon_version(&mut self, addon: &spec::Addon) -> Option<String> {
        let (wish, live) = (
            version::wish(&addon.version),
            self.live.get::<Addon>(&addon.name),
        );
        let Some(offer) = self.addons.of(&addon.name) else {
            return version::settled(wish?, live?).map(str::to_owned);
        };
        let (name, cluster) = (&addon.name, self.version);
        let is_filtered = addon.filters != spec::AddonFilters::default();
        if offer.versions.is_empty() && (offer.chosen.is_none() || is_filtered) {
            let narrowed = if !is_filtered {
                ""
            } else {
                " with these `owners`, `publishers` and `types`"
            };
            let remedy = format!(
                "`aws eks describe-addon-versions --kubernetes-version {cluster}` lists those that it has."
            );
            self.error(
                &format!("{}.name", addon.field),
                format!("EKS has no addon {name} for Kubernetes {cluster}{narrowed}"),
                remedy,
            );
        } else if offer.chosen.is_none() {
            let some = offer.versions[..offer.versions.len().min(5)].join(", ");
            let message = format!(
                "no version of {name} for Kubernetes {cluster} matches {}",
                wish.unwrap_or_default()
            );
            self.error(
                &format!("{}.version", addon.field),
                message,
                format!("Use `latest`, or one such as {some}."),
            );
        }
        let follows = live.is_some() && self.upgrading_to().is_some();
        offer.chosen.clone().filter(|_| wish.is_some() || follows)
    }

    /// The file's values, and those that the rest of the file calls for unless it states them.
    fn addon_configuration(&self, addon: &spec::Addon) -> Option<AddonConfiguration> {
        let implied = match addon.name.as_str() {
            CNI if self.has_windows_nodes() => Some(("enableWindowsIpam", "true")),
            DNS if fargate::runs_dns(self.file) => Some(("computeType", "fargate")),
            _ => None,
        };
        let mut value = addon
            .configuration
            .as_ref()
            .map_or_else(|| json!({}), |it| it.value.clone());
        match implied.filter(|(key, _)| value.get(key).is_none()) {
            None => addon.configuration.clone(),
            Some((key, setting)) => {
                value[key] = json!(setting);
                Some(AddonConfiguration {
                    text: value.to_string(),
                    value,
                })
            }
        }
    }

    fn has_windows_nodes(&self) -> bool {
        self.file.node_groups.iter().any(is_windows)
    }
}

fn is_windows(group: &spec::NodeGroup) -> bool {
    matches!(group.image_family, Some(ImageFamily::Windows { .. }))
}
