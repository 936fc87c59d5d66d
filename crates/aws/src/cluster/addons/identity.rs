//! The roles of addons' pods.

use std::collections::BTreeMap;

use clusterwright_engine::{Handle, Resource};
use clusterwright_k8s::{ObjectKind, ObjectName};
use clusterwright_spec::{self as spec, AddonIdentity, IpFamily, NewRole, WellKnownPolicy};

use crate::account::ADOPTED_TAG;
use crate::cluster::access::Inside;
use crate::cluster::draft::Draft;
use crate::cluster::roles::{CNI_POLICY, Purpose, Trust};
use crate::cluster::{addon_policies, keys};
use crate::eks::{Addon, CNI, PodIdentity};
use crate::iam::{OidcProvider, Role};
use crate::kubernetes::{Object, SYSTEM_NAMESPACE};
use crate::link::Link;

const EBS: &str = "aws-ebs-csi-driver";
const EFS: &str = "aws-efs-csi-driver";

/// The roles that EKS gives an addon's pods.
#[derive(Clone, Default)]
pub(super) struct Roles {
    pub(super) through_oidc: Option<Link<Role>>,
    /// Whether that is the role of a service account that the file lists.
    pub(super) is_from_account: bool,
    /// By service account.
    pub(super) through_pod_identity: BTreeMap<String, Link<Role>>,
    /// The associations that EKS cannot keep as a part of the addon.
    pub(super) associations: Vec<Handle<PodIdentity>>,
}

/// What matches the service accounts of the addons that most clusters have.
pub(super) fn known_account(addon: &str) -> Option<&'static str> {
    match addon {
        CNI => Some("aws-node"),
        EBS => Some("ebs-csi-controller-sa"),
        EFS => Some("efs-csi-*"),
        _ => None,
    }
}

fn is_account_of(addon: &spec::Addon, namespace: &str, name: &str) -> bool {
    let matches = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    };
    namespace == SYSTEM_NAMESPACE && known_account(&addon.name).is_some_and(matches)
}

impl<'a> Draft<'a> {
    pub(super) fn add_addon_roles(
        &mut self,
        addon: &spec::Addon,
        inside: &Inside,
        provider: Option<&Link<OidcProvider>>,
    ) -> Roles {
        let recommended = self
            .addons
            .of(&addon.name)
            .map(|it| &it.accounts)
            .filter(|it| !it.is_empty());
        let mut roles = Roles::default();
        match (&addon.identity, recommended) {
            (AddonIdentity::PodIdentities(identities), _) => {
                for identity in identities {
                    if self.stands_alone(addon, identity) {
                        roles
                            .associations
                            .push(self.add_pod_identity(identity, inside));
                        continue;
                    }
                    self.check_addon_account(addon, identity);
                    let name = keys::addon_role(&addon.name, Some(&identity.service_account));
                    let role = self.add_pod_identity_role(identity, name);
                    roles
                        .through_pod_identity
                        .insert(identity.service_account.clone(), role);
                }
            }
            (AddonIdentity::RecommendedPodIdentities, Some(recommended)) => {
                for (account, policies) in recommended {
                    if self.has_association_elsewhere(addon, account) {
                        continue;
                    }
                    let role = (self.usual_role(addon).filter(|_| addon.name == CNI))
                        .unwrap_or_else(|| NewRole {
                            policy_arns: policies.clone(),
                            permissions_boundary: addon.permissions_boundary.clone(),
                            ..NewRole::default()
                        });
                    let purpose = Purpose::new(
                        keys::addon_role(&addon.name, Some(account)),
                        Trust::of_eks("pods.eks.amazonaws.com"),
                    );
                    let role = self.add_new_role(&role, purpose, &addon.field);
                    roles
                        .through_pod_identity
                        .insert(account.clone(), Link::Ours(role));
                }
            }
            (AddonIdentity::ServiceAccountRole(role), _) => {
                roles.through_oidc = self.add_oidc_role(addon, role, provider)
            }
            (AddonIdentity::Unstated | AddonIdentity::RecommendedPodIdentities, _) => {
                let usual = self
                    .usual_role(addon)
                    .filter(|_| !self.lists_account_of(addon));
                let listed = self.add_role_of_cni_account(addon, provider);
                roles.is_from_account = listed.is_some();
                let usual = self.unless_adopted(addon, usual);
                roles.through_oidc =
                    listed.or_else(|| self.add_oidc_role(addon, &usual?, provider));
            }
        }
        roles
    }

    /// An adopted addon goes on with no role, or with someone else's, while the file says nothing of one.
    fn unless_adopted(&self, addon: &spec::Addon, usual: Option<NewRole>) -> Option<spec::Role> {
        let live = self.live.get::<Addon>(&addon.name);
        match live.filter(|it| it.tags.contains_key(ADOPTED_TAG)) {
            Some(live)
                if self
                    .live
                    .get::<Role>(&keys::addon_role(&addon.name, None))
                    .is_none() =>
            {
                let is_others = |arn: &String| {
                    self.live
                        .all::<Role>()
                        .all(|(_, it)| it.id().as_str() != arn)
                };
                live.role
                    .clone()
                    .filter(is_others)
                    .map(spec::Role::Supplied)
            }
            _ => usual.map(spec::Role::New),
        }
    }

    /// An addon's own associations have only a role. One that asks for more is made like any other,
    /// and stays so, since a service account cannot have both sorts while one replaces the other.
    fn stands_alone(&mut self, addon: &spec::Addon, identity: &spec::PodIdentity) -> bool {
        let account = &identity.service_account;
        let asks_more = identity.create_service_account
            || identity.disable_session_tags
            || identity.target_role.is_some()
            || identity.session_policy.is_some();
        let live = self.live.get::<Addon>(&addon.name);
        if asks_more && live.is_some_and(|it| it.pod_identities.contains_key(account)) {
            let message = "this association belongs to the addon, for which EKS takes only a role";
            self.error(
                &identity.field,
                message,
                "Apply the file once without it, and then with it.",
            );
        }
        asks_more
            || (self.live)
                .get::<PodIdentity>(&PodIdentity::name_for(&identity.namespace, account))
                .is_some()
    }

    /// Whether the file gives the addon's pods a role in another way.
    fn lists_account_of(&self, addon: &spec::Addon) -> bool {
        let mut identities = self.file.identity.pod_identities.iter();
        self.annotates_account_of(addon)
            || identities.any(|it| is_account_of(addon, &it.namespace, &it.service_account))
    }

    /// With `roleOnly`, it would be for the user to name the role in the addon.
    fn annotates_account_of(&self, addon: &spec::Addon) -> bool {
        let mut accounts = self.file.identity.service_accounts.iter();
        accounts.any(|it| !it.role_only && is_account_of(addon, &it.namespace, &it.name))
    }

    /// The accounts that we have given a role, and in which the addon is now to name one.
    pub(super) fn accounts_to_hand_over(
        &self,
        addon: &spec::Addon,
        roles: &Roles,
    ) -> Vec<(ObjectName, String)> {
        if self.annotates_account_of(addon) && !roles.is_from_account {
            return Vec::new();
        }
        let objects = self.live.all::<Object>();
        let annotated = objects
            .filter_map(|(name, it)| Some((name.parse::<ObjectName>().ok()?, it.role()?.clone())));
        let accounts = annotated.filter(|(it, _)| {
            let namespace = it.namespace.as_deref().unwrap_or_default();
            it.kind == ObjectKind::ServiceAccount && is_account_of(addon, namespace, &it.name)
        });
        accounts.collect()
    }

    /// The role of `aws-node`, where the file lists that account. The addon names it too, so that
    /// the CNI goes from one role straight to the next and never runs without.
    fn add_role_of_cni_account(
        &mut self,
        addon: &spec::Addon,
        provider: Option<&Link<OidcProvider>>,
    ) -> Option<Link<Role>> {
        let mut accounts = self.file.identity.service_accounts.iter();
        let account = accounts.find(|it| {
            addon.name == CNI && !it.role_only && is_account_of(addon, &it.namespace, &it.name)
        })?;
        Some(self.add_account_role(account, provider?))
    }

    /// Whether an account is left to an association that the file lists outside the addon. It
    /// cannot have two, not even while one replaces the other.
    fn has_association_elsewhere(&mut self, addon: &spec::Addon, account: &str) -> bool {
        let namespace = self.namespace_of(addon).unwrap_or(SYSTEM_NAMESPACE);
        let mut listed = self.file.identity.pod_identities.iter();
        let is_listed = listed.any(|it| it.namespace == namespace && it.service_account == account);
        let is_taken = if is_listed {
            let live = self.live.get::<Addon>(&addon.name);
            live.is_some_and(|it| it.pod_identities.contains_key(account))
        } else {
            let name = PodIdentity::name_for(namespace, account);
            self.live.get::<PodIdentity>(&name).is_some()
        };
        if is_taken {
            self.error(
                &format!("{}.name", addon.field),
                format!("the association of {account} cannot move into or out of the addon in one apply"),
                "Apply the file once with neither that association nor the addon's recommended ones.",
            );
        }
        is_listed
    }

    /// The role that an addon gets when the file says nothing of one.
    fn usual_role(&self, addon: &spec::Addon) -> Option<NewRole> {
        let mut role = NewRole {
            permissions_boundary: addon.permissions_boundary.clone(),
            ..NewRole::default()
        };
        let partition = self.aws.partition;
        match addon.name.as_str() {
            CNI if self.file.connectivity.ip_family == Some(IpFamily::V6) => {
                role.inline_policy = Some(addon_policies::for_ipv6_cni(partition.name()));
            }
            CNI => role.policy_arns.push(partition.managed_policy(CNI_POLICY)),
            EBS => role.well_known = [WellKnownPolicy::EbsCsiController].into(),
            EFS => role.well_known = [WellKnownPolicy::EfsCsiController].into(),
            _ => return None,
        }
        Some(role)
    }

    fn namespace_of<'n>(&self, addon: &'n spec::Addon) -> Option<&'n str>
    where
        'a: 'n,
    {
        let (offer, live) = (
            self.addons.of(&addon.name),
            self.live.get::<Addon>(&addon.name),
        );
        (addon.namespace.as_deref())
            .or(known_account(&addon.name).map(|_| SYSTEM_NAMESPACE))
            .or(offer.and_then(|it| it.default_namespace.as_deref()))
            .or(live.and_then(|it| it.namespace.as_deref()))
    }

    /// A new role trusts the addon's own service accounts, as far as they are known.
    fn add_oidc_role(
        &mut self,
        addon: &spec::Addon,
        role: &spec::Role,
        provider: Option<&Link<OidcProvider>>,
    ) -> Option<Link<Role>> {
        let (offer, known) = (self.addons.of(&addon.name), known_account(&addon.name));
        let namespace = self.namespace_of(addon);
        if namespace.is_none() && matches!(role, spec::Role::New(_)) {
            self.error(
                &format!("{}.name", addon.field),
                "EKS does not say which namespace this addon runs in, so its role would trust every pod",
                "Give it `namespaceConfig`, or a role of your own in `serviceAccountRoleARN`.",
            );
        }
        let sole = offer
            .filter(|it| it.accounts.len() == 1)
            .and_then(|it| it.accounts.keys().next());
        let subject = format!(
            "{}:{}",
            namespace.unwrap_or_default(),
            known.or(sole.map(String::as_str)).unwrap_or("*")
        );
        let purpose = Purpose::new(
            keys::addon_role(&addon.name, None),
            Trust::ServiceAccounts(provider?.clone(), subject),
        );
        Some(self.add_role(role, purpose, &addon.field))
    }

    fn check_addon_account(&mut self, addon: &spec::Addon, identity: &spec::PodIdentity) {
        let Some(offer) = self
            .addons
            .of(&addon.name)
            .filter(|_| self.live.get::<Addon>(&addon.name).is_none())
        else {
            return;
        };
        if offer.chosen.is_some() && !offer.accounts.contains_key(&identity.service_account) {
            let remedy = match Vec::from_iter(offer.accounts.keys().cloned()).join(", ").as_str() {
                "" => "It takes no pod identity. Give it `attachPolicyARNs` or `serviceAccountRoleARN`.".to_owned(),
                accounts => format!("Use one of {accounts}."),
            };
            let message = format!(
                "{} has no service account {}",
                addon.name, identity.service_account
            );
            self.error(
                &format!("{}.serviceAccountName", identity.field),
                message,
                remedy,
            );
        }
    }
}
