//! Fargate profiles, and the role that starts their pods.

use std::collections::BTreeSet;

use clusterwright_engine::{Handle, Id, Resource};
use clusterwright_spec::{self as spec, EksCluster, NewRole};
use serde_json::json;

use super::draft::Draft;
use super::keys::{self, is_instance_group};
use super::network::{Layout, Place, Tier};
use super::roles::{Purpose, Trust};
use crate::eks::{Cluster, FargateProfile, FargateProfileSpec, Selector, profile_name};
use crate::iam::{Policy, Role};
use crate::kubernetes::SYSTEM_NAMESPACE;
use crate::link::Link;

/// What a profile's name ends in while it stands in for the one that has the plain name.
const STAND_IN: &str = "b";

/// Whether a profile takes CoreDNS's pods.
pub(super) fn runs_dns(file: &EksCluster) -> bool {
    let labels = [
        ("eks.amazonaws.com/component", "coredns"),
        ("k8s-app", "kube-dns"),
    ];
    let mut selectors = file.fargate.profiles.iter().flat_map(|it| &it.selectors);
    selectors.any(|it| {
        let has = |(key, value): (&String, &String)| labels.contains(&(key, value));
        [SYSTEM_NAMESPACE, "*", "kube-*"].contains(&&*it.namespace) && it.labels.iter().all(has)
    })
}

impl Draft<'_> {
    pub(super) fn add_fargate_profiles(
        &mut self,
        cluster: &Handle<Cluster>,
        layout: &Layout,
    ) -> Vec<Handle<FargateProfile>> {
        let mut shared_role = None;
        let profiles = self.file.fargate.profiles.iter().filter_map(|profile| {
            let role = match &profile.role {
                Some(arn) => Link::Existing(Id::new(arn)),
                None if is_instance_group(&keys::profile_key(profile)) => {
                    self.add_own_fargate_role(profile)
                }
                None => shared_role
                    .get_or_insert_with(|| {
                        self.add_fargate_role(keys::FARGATE_ROLE, &self.file.fargate.role)
                    })
                    .clone(),
            };
            self.add_fargate_profile(profile, role, cluster, layout)
        });
        profiles.collect()
    }

    /// An `InstanceGroup` has a role to itself. One that was taken over keeps its name.
    fn add_own_fargate_role(&mut self, profile: &spec::FargateProfile) -> Link<Role> {
        let key = keys::fargate_role(&profile.name);
        let name = self.live.get::<Role>(&key).map(|it| it.name.clone());
        self.add_fargate_role(
            &key,
            &spec::Role::New(NewRole {
                name,
                ..NewRole::default()
            }),
        )
    }

    fn add_fargate_role(&mut self, key: &str, role: &spec::Role) -> Link<Role> {
        let mut trust = Policy::trusting("eks-fargate-pods.amazonaws.com", &["sts:AssumeRole"]);
        let profiles = self
            .aws
            .arn("eks", &format!("fargateprofile/{}/*", self.file.name));
        trust.0["Statement"][0]["Condition"] = json!({"ArnLike": {"aws:SourceArn": profiles}});
        let purpose = Purpose::new(key, Trust::Policy(trust))
            .granting(["AmazonEKSFargatePodExecutionRolePolicy"]);
        self.add_role(role, purpose, "iam")
    }

    fn add_fargate_profile(
        &mut self,
        profile: &spec::FargateProfile,
        role: Link<Role>,
        cluster: &Handle<Cluster>,
        layout: &Layout,
    ) -> Option<Handle<FargateProfile>> {
        let places = self.fargate_places(profile, layout)?;
        let selector = |it: &spec::FargateSelector| Selector {
            namespace: it.namespace.clone(),
            labels: it.labels.clone(),
        };
        let selectors = BTreeSet::from_iter(profile.selectors.iter().map(selector));

        // EKS cannot edit a profile. The edited one takes the other of two names, so that it is
        // there for the pods when the old one goes.
        let role_id = match &role {
            Link::Ours(role) => self
                .live
                .get::<Role>(&role.key().name)
                .map(|it| it.id().clone()),
            Link::Existing(id) => Some(id.clone()),
        };
        let subnets: Option<BTreeSet<_>> = places.iter().map(|it| it.id.clone()).collect();
        let fits = |it: &FargateProfile| {
            it.selectors == selectors
                && Some(&it.role) == role_id.as_ref()
                && Some(&it.subnets) == subnets.as_ref()
        };
        let name = profile_name(&self.file.name, &profile.name);
        let plain = (profile.name.clone(), name.clone());
        let other = (
            keys::variant(&profile.name, STAND_IN),
            format!("{name:.98}-{STAND_IN}"),
        );
        let live = |(key, _): &(String, _)| self.live.get::<FargateProfile>(key);
        let (key, name) = match (live(&plain).map(fits), live(&other).map(fits)) {
            (Some(true), _) => plain,
            (_, Some(true)) | (Some(false), _) => other,
            (None, _) => plain,
        };

        let (cluster, tags) = (cluster.clone(), self.tags_with(&profile.tags));
        Some(self.graph.add(key, move |inputs| {
            places.iter().for_each(|it| it.await_way_out(inputs));
            FargateProfileSpec {
                name: name.clone(),
                cluster: inputs.id(&cluster),
                role: role.id(inputs),
                subnets: places.iter().map(|it| it.subnet.id(inputs)).collect(),
                selectors: selectors.clone(),
                tags: tags.clone(),
            }
        }))
    }

    fn fargate_places(
        &mut self,
        profile: &spec::FargateProfile,
        layout: &Layout,
    ) -> Option<Vec<Place>> {
        let field = format!("{}.subnets", profile.field);
        let mut places = Vec::new();
        for id in &profile.subnets {
            let place = layout
                .places
                .iter()
                .find(|it| it.id.as_ref().is_some_and(|it| it.as_str() == id));
            match place.filter(|it| it.tier != Tier::Public) {
                Some(place) => places.push(place.clone()),
                None => {
                    self.error(
                        &field,
                        format!("{id} is not a private subnet of the cluster's VPC"),
                        "Name one that is, or leave `subnets` out.",
                    );
                    return None;
                }
            }
        }
        if places.is_empty() && is_instance_group(&keys::profile_key(profile)) {
            // instance-manager leaves the choice to EKS, and another would restart the pods.
            let names = [profile.name.clone(), keys::variant(&profile.name, STAND_IN)];
            let live = names
                .iter()
                .find_map(|it| self.live.get::<FargateProfile>(it));
            let is_used = |place: &&Place| {
                live.zip(place.id.as_ref())
                    .is_some_and(|(it, id)| it.subnets.contains(id))
            };
            places.extend(layout.places.iter().filter(is_used).cloned());
        }
        if places.is_empty() {
            places.extend(
                layout
                    .places
                    .iter()
                    .filter(|it| it.tier == Tier::Private)
                    .cloned(),
            );
        }
        if places.is_empty() {
            self.error(
                &field,
                "Fargate runs only in private subnets, and the cluster has none",
                "List some in `vpc.subnets.private`.",
            );
            return None;
        }
        Some(places)
    }
}
