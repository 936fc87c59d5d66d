//! What pods may do in AWS: through the OIDC provider, or through EKS Pod Identity.

use clusterwright_engine::{Handle, Key, Resource};
use clusterwright_k8s::{ObjectKind, ObjectName};
use clusterwright_spec as spec;
use serde_json::json;

use super::access::Inside;
use super::addons::Groundwork;
use super::draft::{CniRole, Draft};
use super::keys;
use super::roles::{CNI_POLICY, Purpose, Trust};
use crate::eks::{Cluster, PodIdentity, PodIdentitySpec};
use crate::iam::{OidcProvider, OidcProviderSpec, Role};
use crate::kubernetes::SYSTEM_NAMESPACE;
use crate::kubernetes::{Object, ObjectSpec, ROLE_ANNOTATION, cni_account, cni_pods};
use crate::link::Link;

fn object_of(account: &spec::ServiceAccount) -> ObjectName {
    ObjectKind::ServiceAccount.within(&account.namespace, &account.name)
}

impl Draft<'_> {
    /// One that someone else made for this cluster is used as it is.
    pub(super) fn add_oidc_provider(
        &mut self,
        cluster: &Handle<Cluster>,
    ) -> Option<Link<OidcProvider>> {
        if !self.file.identity.oidc {
            return None;
        }
        if let Some(theirs) = self.live.get_foreign::<OidcProvider>(OidcProvider::NAME) {
            return Some(Link::Existing(theirs.id().clone()));
        }
        let (cluster, tags) = (cluster.clone(), self.file.tags.clone());
        Some(Link::Ours(
            self.graph.add(OidcProvider::NAME, move |inputs| {
                OidcProviderSpec::new(inputs.get(&cluster), tags.clone())
            }),
        ))
    }

    pub(super) fn add_service_accounts(
        &mut self,
        inside: &Inside,
        provider: Option<&Link<OidcProvider>>,
        groundwork: &Groundwork,
    ) {
        self.spare_what_unread_accounts_name();
        self.spare_the_cnis_adopted_role();
        let Some(provider) = provider else { return };
        for account in &self.file.identity.service_accounts {
            let is_cnis = object_of(account) == cni_account();
            let addons_role = groundwork.cni_account_role.clone().filter(|_| is_cnis);
            let needs_restart = is_cnis && addons_role.is_none();
            let role = addons_role.unwrap_or_else(|| self.add_account_role(account, provider));
            if account.role_only {
                continue;
            }
            let object = self.add_service_account(account, role.clone(), inside, groundwork);
            if needs_restart {
                self.restart_cni_for(role, object);
            }
        }
    }

    pub(super) fn add_account_role(
        &mut self,
        account: &spec::ServiceAccount,
        provider: &Link<OidcProvider>,
    ) -> Link<Role> {
        let (namespace, name) = (&account.namespace, &account.name);
        let pattern = account.subject_pattern.as_ref().unwrap_or(name);
        let trust = Trust::ServiceAccounts(provider.clone(), format!("{namespace}:{pattern}"));
        let purpose = Purpose::new(keys::service_account_role(namespace, name), trust);
        self.add_role(&account.role, purpose, &account.field)
    }

    /// eksctl gives the CNI's account a role unasked, so files do not list it. The account goes on naming
    /// that role, and without it no pod would get an address.
    fn spare_the_cnis_adopted_role(&mut self) {
        let (account, identity) = (cni_account(), &self.file.identity);
        let name = keys::service_account_role(SYSTEM_NAMESPACE, &account.name);
        let is_listed = identity
            .service_accounts
            .iter()
            .any(|it| object_of(it) == account);
        let has_heir = self.cni_role.is_some() || self.cni_has_pod_identity;
        if self.adopted_role(&name, None).is_some() && !is_listed && !has_heir {
            self.graph.spare(Key::of::<Role>(name));
            self.graph.spare(Key::of::<Object>(account.to_string()));
            self.graph
                .spare(Key::of::<OidcProvider>(OidcProvider::NAME));
        }
    }

    /// An account that cannot be read cannot be edited either, so it goes on naming its old role.
    fn spare_what_unread_accounts_name(&mut self) {
        if self.live.error_reading(Object::KIND).is_none() {
            return;
        }
        let objects = self.aws.interest.names(Object::KIND).into_iter();
        let accounts = objects.filter_map(|it| it.parse::<ObjectName>().ok());
        let accounts = accounts.filter(|it| it.kind == ObjectKind::ServiceAccount);
        let roles = Vec::from_iter(accounts.filter_map(|it| {
            let name = keys::service_account_role(&it.namespace?, &it.name);
            Some(Key::of::<Role>(name))
        }));
        let named = Vec::from_iter(self.live.keys().filter(|it| keys::is_among(it, &roles)));
        if !roles.is_empty() {
            self.graph
                .spare(Key::of::<OidcProvider>(OidcProvider::NAME));
        }
        for key in named {
            self.graph.spare(key.clone());
        }
    }

    fn add_service_account(
        &mut self,
        account: &spec::ServiceAccount,
        role: Link<Role>,
        inside: &Inside,
        groundwork: &Groundwork,
    ) -> Handle<Object> {
        let name = object_of(account);
        let is_cnis = name == cni_account();
        let manifest =
            json!({"metadata": {"labels": account.labels, "annotations": account.annotations}});
        let (inside, groundwork) = (inside.clone(), groundwork.clone());
        self.graph.add(name.to_string(), move |inputs| {
            inside.await_in(inputs);
            if is_cnis {
                // The addon brings the account, and would fail to if it were there.
                groundwork.await_installation_in(inputs);
            }
            let mut manifest = manifest.clone();
            manifest["metadata"]["annotations"][ROLE_ANNOTATION] = json!(role.id(inputs));
            ObjectSpec::new(name.clone(), manifest)
        })
    }

    /// For a CNI that is not our addon. Naming the role in its pods' template restarts it once for
    /// each role that it is given.
    fn restart_cni_for(&mut self, role: Link<Role>, account: Handle<Object>) {
        let policy = self.aws.partition.managed_policy(CNI_POLICY);
        let nodes_have_it = self
            .live
            .all::<Role>()
            .any(|(key, it)| keys::is_node_role(key) && it.attached.contains(&policy));
        // Unless the restart can be made, nodes must keep the policy.
        if !(nodes_have_it && self.live.error_reading(Object::KIND).is_some()) {
            self.cni_role = Some(CniRole::of(&role));
        }
        self.graph.add(cni_pods().to_string(), move |inputs| {
            inputs.after(&account);
            let annotations = json!({ROLE_ANNOTATION: role.id(inputs)});
            ObjectSpec::new(
                cni_pods(),
                json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}),
            )
        });
    }

    pub(super) fn add_pod_identities(&mut self, inside: &Inside) {
        for identity in &self.file.identity.pod_identities {
            self.add_pod_identity(identity, inside);
        }
    }

    pub(super) fn add_pod_identity(
        &mut self,
        identity: &spec::PodIdentity,
        inside: &Inside,
    ) -> Handle<PodIdentity> {
        let (namespace, name) = (&identity.namespace, &identity.service_account);
        let account = ObjectKind::ServiceAccount.within(namespace, name);
        let is_added = self
            .graph
            .keys()
            .any(|it| *it == Key::of::<Object>(account.to_string()));
        if identity.create_service_account && !is_added {
            self.add_object(account, json!({}), inside);
        }
        let role = self.add_pod_identity_role(identity, keys::pod_identity_role(namespace, name));
        let (stated, cluster, tags) = (
            identity.clone(),
            inside.cluster.clone(),
            self.tags_with(&identity.tags),
        );
        self.graph
            .add(PodIdentity::name_for(namespace, name), move |inputs| {
                inputs.after(&cluster);
                PodIdentitySpec {
                    stated: stated.clone(),
                    role: role.id(inputs).to_string(),
                    tags: tags.clone(),
                }
            })
    }

    pub(super) fn add_pod_identity_role(
        &mut self,
        identity: &spec::PodIdentity,
        name: String,
    ) -> Link<Role> {
        let mut role = identity.role.clone();
        if let spec::Role::New(role) = &mut role {
            role.tags.extend(identity.tags.clone());
            if let (false, Some(target)) = (role.has_policies(), &identity.target_role) {
                let statement = json!({"Effect": "Allow", "Action": ["sts:AssumeRole", "sts:TagSession"], "Resource": target});
                role.inline_policy =
                    Some(json!({"Version": "2012-10-17", "Statement": [statement]}));
            }
        }
        self.add_role(
            &role,
            Purpose::new(name, Trust::of_eks("pods.eks.amazonaws.com")),
            &identity.field,
        )
    }
}
