//! Which of an estate's resources a file describes, each under the key that the graph gives it.

use std::collections::BTreeSet;

use clusterwright_engine::{Inventory, Key, Resource};
use clusterwright_nodes::Obstacle;
use clusterwright_spec::{Diagnostic, EksCluster, Network, Spec, Tags};

use super::tagging::Place;
use super::{ADOPTED, Acquisition, Mention, PARTS};
use crate::Aws;
use crate::account::{ADOPTED_TAG, KEY_TAG};
use crate::cluster::{Blueprint, Estate, keys};
use crate::ec2::{Subnet, Vpc, tags};
use crate::eks::{
    AccessEntry, Addon, Capability, Cluster, FargateProfile, IdentityProvider,
    NO_CREATOR_ACCESS_TAG, PodIdentity,
};
use crate::iam::OidcProvider;
use crate::leftovers::SecurityGroup;

pub(super) struct Claims<'a> {
    pub(super) estate: &'a Estate,
    pub(super) spec: &'a Spec,
    pub(super) file: &'a EksCluster,
    /// The graph that an earlier round led to.
    pub(super) draft: Option<&'a Blueprint>,
    /// What is ours, and what is supposed to be.
    pub(super) live: Inventory<Aws>,
    pub(super) acquisitions: Vec<Acquisition>,
    pub(super) used: BTreeSet<Mention>,
    pub(super) left: BTreeSet<Mention>,
    errors: Vec<Diagnostic>,
}

/// The tag of a resource about whose adoption there is nothing more to say.
pub(super) fn adopted() -> Tags {
    [(ADOPTED_TAG.to_owned(), ADOPTED.to_owned())].into()
}

impl<'a> Claims<'a> {
    pub(super) fn of(
        estate: &'a Estate,
        spec: &'a Spec,
        live: Inventory<Aws>,
        draft: Option<&'a Blueprint>,
    ) -> Result<Self, Obstacle> {
        let (used, left) = Default::default();
        let mut claims = Self {
            estate,
            spec,
            file: &spec.cluster,
            draft,
            live,
            acquisitions: Vec::new(),
            used,
            left,
            errors: Vec::new(),
        };
        claims.claim_network();
        claims.claim_security_groups();
        claims.claim_groups();
        claims.claim_parts();
        claims.claim_roles();
        claims.claim_control_plane();
        match claims.errors.is_empty() {
            true => Ok(claims),
            false => Err(Obstacle::File(claims.errors.into_iter().collect())),
        }
    }

    /// Takes a resource under this name, with further tags. It is as it will be read once it has them.
    pub(super) fn claim<R: Resource<Cloud = Aws>>(
        &mut self,
        name: &str,
        resource: R,
        had: &Tags,
        added: Tags,
    ) {
        let place = Place::of(&self.estate.aws, R::KIND, resource.id().as_str());
        if self.acquire::<R>(name, resource.id().as_str(), place, had, added) {
            self.live.suppose(name, resource);
        }
    }

    /// Returns whether it is to be supposed ours.
    fn acquire<R: Resource>(
        &mut self,
        name: &str,
        id: &str,
        place: Place,
        had: &Tags,
        added: Tags,
    ) -> bool {
        let key = Key::of::<R>(name);
        // The next plan would delete what has no place in the graph.
        let has_no_place = self
            .draft
            .is_some_and(|it| it.graph.keys().all(|it| *it != key))
            && R::KIND != SecurityGroup::KIND;
        if self.live.contains(&key)
            || has_no_place
            || self
                .acquisitions
                .iter()
                .any(|it| it.id == id && it.key.kind == key.kind)
        {
            return false;
        }
        match self.estate.aws.marks::<R>(had) {
            Some((marked, _)) => marked == name,
            None if had.contains_key(KEY_TAG) => {
                let message =
                    format!("{id} belongs to another cluster, or to Clusterwright's controller");
                self.error(
                    "metadata.name",
                    message,
                    "Release it there, or take it out of this file.",
                );
                false
            }
            None => {
                self.acquisitions.push(Acquisition {
                    key,
                    id: id.to_owned(),
                    place,
                    had: had.clone(),
                    added,
                });
                true
            }
        }
    }

    pub(super) fn uses<R: Resource>(&mut self, id: impl ToString) {
        self.used.insert(Mention {
            kind: R::KIND,
            id: id.to_string(),
        });
    }

    pub(super) fn leaves<R: Resource>(&mut self, id: &str, tags: &Tags) {
        if !tags.contains_key(KEY_TAG) {
            self.left.insert(Mention {
                kind: R::KIND,
                id: id.to_owned(),
            });
        }
    }

    pub(super) fn error(&mut self, field: &str, message: String, remedy: impl Into<String>) {
        self.errors.push(self.spec.error_at(field, message, remedy));
    }

    fn claim_control_plane(&mut self) {
        let (aws, mut cluster) = (&self.estate.aws, self.estate.cluster.clone());
        let (had, mut added) = (cluster.tags.clone(), adopted());
        if aws.marks::<Cluster>(&had).is_none() {
            if self.file.control_plane.creator_is_admin == Some(false) {
                added.insert(NO_CREATOR_ACCESS_TAG.to_owned(), "true".to_owned());
            }
            cluster.tags.extend(added.clone());
            return self.claim(&aws.cluster, cluster, &had, added);
        }
        let has_adopted_role = self
            .estate
            .roles
            .values()
            .any(|it| it.tags.contains_key(ADOPTED_TAG));
        if !had.contains_key(ADOPTED_TAG) && (has_adopted_role || !self.acquisitions.is_empty()) {
            added.insert(ADOPTED_TAG.to_owned(), PARTS.to_owned());
            cluster.tags.extend(added.clone());
            let (key, place) = (
                keys::cluster_key(&aws.cluster),
                Place::Eks(cluster.arn.clone()),
            );
            self.acquisitions.push(Acquisition {
                key,
                id: aws.cluster.clone(),
                place,
                had,
                added,
            });
            self.live.suppose(&aws.cluster, cluster);
        }
    }

    fn claim_network(&mut self) {
        let (estate, network) = (self.estate, &self.estate.network);
        if let Network::Existing(_) = self.file.network {
            self.uses::<Vpc>(network.vpc.id());
            let subnets = estate
                .groups
                .iter()
                .flat_map(|it| it.subnets())
                .chain(&estate.cluster.subnets);
            return subnets.for_each(|it| self.uses::<Subnet>(it));
        }
        let own = match estate.own_network() {
            Ok(own) => own,
            Err(why) => {
                let message = format!("the file has the cluster own its VPC, and {why}");
                return self.error(
                    "vpc",
                    message,
                    "List the subnets in `vpc.subnets`, as `clusterwright export` does.",
                );
            }
        };
        let mut vpc = network.vpc.clone();
        vpc.tags.extend(adopted());
        self.claim(keys::MAIN, vpc, &network.vpc.tags, adopted());
        if let Some(gateway) = &network.internet {
            self.claim(keys::MAIN, gateway.clone(), &gateway.tags, adopted());
        }
        if let Some(gateway) = &network.egress {
            self.claim(keys::MAIN, gateway.clone(), &gateway.tags, adopted());
        }
        for (name, subnet) in own.subnets {
            self.claim(&name, subnet.clone(), &subnet.tags, adopted());
        }
        for (name, table) in own.tables {
            self.claim(&name, table.clone(), &table.tags, adopted());
        }
        for (zone, (gateway, address)) in own.gateways {
            self.claim(&zone, address.clone(), &address.tags, adopted());
            self.claim(&zone, gateway.clone(), &gateway.tags, adopted());
        }
    }

    /// eksctl's have no place in our graph. They stay as they are, and go with the cluster.
    fn claim_security_groups(&mut self) {
        let (estate, connectivity) = (self.estate, &self.file.connectivity);
        let attached = self
            .file
            .node_groups
            .iter()
            .flat_map(|it| &it.security_groups.attached);
        let named = (connectivity.control_plane_security_groups.iter())
            .chain(&connectivity.shared_node_security_group)
            .chain(attached);
        let named = BTreeSet::from_iter(named.map(String::as_str));
        named.iter().for_each(|it| self.uses::<SecurityGroup>(it));
        for group in estate
            .network
            .security_groups
            .iter()
            .filter(|it| estate.is_own_security_group(it))
        {
            let (id, had) = (
                group.group_id().unwrap_or_default(),
                tags::read(group.tags()),
            );
            if !named.contains(id) && !had.contains_key(KEY_TAG) {
                self.acquire::<SecurityGroup>(id, id, Place::Ec2(id.to_owned()), &had, adopted());
            }
        }
    }

    /// What EKS keeps for the cluster, under names that a file gives too.
    fn claim_parts(&mut self) {
        let (estate, file) = (self.estate, self.file);
        for found in &estate.addons {
            let (name, had) = (&found.name, &found.resource.tags);
            let mut addon = found.resource.clone();
            addon.tags.extend(adopted());
            match file.addons.iter().any(|it| it.name == *name) {
                true => self.claim(name, addon, had, adopted()),
                false => self.leaves::<Addon>(name, had),
            }
        }
        for found in &estate.profiles {
            match file.fargate.profiles.iter().any(|it| it.name == found.name) {
                true => self.claim(
                    &found.name,
                    found.resource.clone(),
                    &found.resource.tags,
                    adopted(),
                ),
                false => self.leaves::<FargateProfile>(&found.name, &found.resource.tags),
            }
        }
        for found in &estate.capabilities {
            match file
                .capabilities
                .iter()
                .any(|it| keys::capability(it) == found.name)
            {
                true => self.claim(
                    &found.name,
                    found.resource.clone(),
                    &found.resource.tags,
                    adopted(),
                ),
                false => self.leaves::<Capability>(&found.name, &found.resource.tags),
            }
        }
        for found in &estate.pod_identities {
            let (name, it) = (&found.name, &found.resource);
            let mut listed = file.identity.pod_identities.iter();
            if !listed.any(|it| PodIdentity::name_for(&it.namespace, &it.service_account) == *name)
            {
                self.leaves::<PodIdentity>(name, &it.tags);
            } else if self.acquire::<PodIdentity>(
                name,
                it.id().as_str(),
                Place::Eks(it.arn.clone()),
                &it.tags,
                adopted(),
            ) {
                self.live.suppose(name, it.clone());
            }
        }
        // The caller's own stays shared, so that no edit of the file shuts them out.
        for found in estate
            .entries
            .iter()
            .filter(|it| !it.resource.is_callers && !it.resource.tags.contains_key(KEY_TAG))
        {
            if file
                .identity
                .access_entries
                .iter()
                .any(|it| AccessEntry::name_for(&estate.aws, &it.principal) == found.name)
            {
                let entry = found.resource.clone().marked();
                self.claim(&found.name, entry, &found.resource.tags, adopted());
            }
        }
        match &estate.identity_provider {
            Some(it) if file.identity.providers.is_empty() => {
                self.leaves::<IdentityProvider>(&it.config.name, &it.config.tags)
            }
            Some(it) => self.claim(
                IdentityProvider::TYPE,
                it.clone(),
                &it.config.tags,
                adopted(),
            ),
            None => {}
        }
        match &estate.oidc_provider {
            Some(it) if file.identity.oidc => {
                self.claim(OidcProvider::NAME, it.clone(), &it.tags, adopted())
            }
            Some(it) => self.leaves::<OidcProvider>(it.id().as_str(), &it.tags),
            None => {}
        }
    }
}
