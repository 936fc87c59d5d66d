//! Finding roles and instance profiles outside our path again: adopted ones, and service accounts' named
//! roles. IAM lists by path and not by tag, so the record keeps their names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clusterwright_engine::{Catalogue, Inventory, Resource, Result};
use clusterwright_spec::EksCluster;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Aws;
use crate::account::{ADOPTED_TAG, gather};
use crate::eks::{Addon, Cluster};
use crate::iam::{InstanceProfile, OidcProvider, Role};

const PIN: &str = "adopted";

type Pins = BTreeMap<String, Value>;

/// Every later release must be able to read it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Register {
    pub(crate) roles: BTreeSet<String>,
    pub(crate) profiles: BTreeSet<String>,
    /// So that a default addon is put back if it is deleted, and not installed if it never was.
    pub(crate) addons: BTreeSet<String>,
}

impl Register {
    pub(crate) fn of(pins: &Pins) -> Option<Self> {
        Self::deserialize(pins.get(PIN)?).ok()
    }

    /// Adds what `live` has adopted to the pins.
    pub(crate) fn note(pins: &mut Pins, live: &Inventory<Aws>) {
        if !live
            .all::<Cluster>()
            .any(|(_, it)| it.tags.contains_key(ADOPTED_TAG))
        {
            return;
        }
        let mut register = Self::of(pins).unwrap_or_default();
        let roles = live.all::<Role>().filter(|(_, it)| it.is_outside_path());
        register.roles.extend(roles.map(|(_, it)| it.name.clone()));
        let profiles = live
            .all::<InstanceProfile>()
            .filter(|(_, it)| !it.arn.contains(":instance-profile/clusterwright"));
        register
            .profiles
            .extend(profiles.map(|(_, it)| it.id().to_string()));
        register
            .addons
            .extend(live.all::<Addon>().map(|(name, _)| name.to_owned()));
        pins.insert(PIN.to_owned(), json!(register));
    }

    /// For a role that is about to be made.
    pub(crate) fn note_role(pins: &mut Pins, name: &str) {
        let mut register = Self::of(pins).unwrap_or_default();
        register.roles.insert(name.to_owned());
        pins.insert(PIN.to_owned(), json!(register));
    }

    /// With the record lost, the cluster still refers to all but those that were about to go.
    async fn recover(aws: &Aws, live: &Inventory<Aws>) -> Result<Self> {
        let is_ours = |it: &Role| it.is_outside_path() && aws.marks::<Role>(&it.tags).is_some();
        if !aws.has_adopted(live) {
            let mut names = BTreeSet::new();
            for (_, provider) in live.all::<OidcProvider>() {
                names.extend(Role::trusting(aws, provider.id().as_str()).await?);
            }
            let roles = gather(names.into_iter().map(|name| Role::read(aws, name))).await?;
            return Ok(Self {
                roles: roles
                    .into_iter()
                    .filter(is_ours)
                    .map(|it| it.name)
                    .collect(),
                ..Self::default()
            });
        }
        let Some(estate) = Box::pin(aws.estate()).await? else {
            return Ok(Self::default());
        };
        let roles = estate.roles.values().filter(|it| is_ours(it));
        let profiles = estate.groups.iter().filter_map(|it| it.profile.as_ref());
        Ok(Self {
            roles: roles.map(|it| it.name.clone()).collect(),
            profiles: profiles
                .filter(|it| it.tags.contains_key(ADOPTED_TAG))
                .map(|it| it.id().to_string())
                .collect(),
            addons: BTreeSet::new(),
        })
    }
}

impl Aws {
    /// Whether the cluster has adopted anything, so that [`Self::observe_adopted`] has more to find.
    pub fn has_adopted(&self, live: &Inventory<Self>) -> bool {
        live.get::<Cluster>(&self.cluster)
            .is_some_and(|it| it.tags.contains_key(ADOPTED_TAG))
    }

    /// Adds what lies outside our path to `live`, and its names to the pins if those lack them.
    pub async fn observe_adopted(&self, live: &mut Inventory<Self>, pins: &mut Pins) {
        let register = match Register::of(pins) {
            Some(register) => register,
            None if !self.has_adopted(live) && !pins.is_empty() => return,
            None => match Register::recover(self, live).await {
                Ok(register) => register,
                Err(error) => return live.doubt(Role::KIND, error),
            },
        };
        if register != Register::default() {
            pins.insert(PIN.to_owned(), json!(register));
        }
        live.extend(self.observe_registered(register).await);
    }

    /// The roles outside our path that `live` lacks: those that the file names, and those that an earlier one did.
    pub(in crate::cluster) async fn observe_named_roles(
        &self,
        file: &EksCluster,
        live: &Inventory<Self>,
        pins: &Pins,
    ) -> Inventory<Self> {
        let earlier = Register::of(pins).filter(|_| !self.has_adopted(live));
        let mut roles = earlier.unwrap_or_default().roles;
        roles.extend(pathless_roles(file).map(str::to_owned));
        for (_, known) in live.all::<Role>() {
            roles.remove(&known.name);
        }
        self.observe_registered(Register {
            roles,
            ..Register::default()
        })
        .await
    }

    async fn observe_registered(&self, register: Register) -> Inventory<Self> {
        let mut aws = self.clone();
        aws.register = Some(Arc::new(register));
        Catalogue::default()
            .with::<Role>()
            .with::<InstanceProfile>()
            .observe(&aws)
            .await
    }
}

/// The names that the file gives its service accounts' roles.
pub(crate) fn pathless_roles(file: &EksCluster) -> impl Iterator<Item = &str> {
    file.identity
        .service_accounts
        .iter()
        .filter_map(|it| match &it.role {
            clusterwright_spec::Role::New(role) => role.name.as_deref(),
            clusterwright_spec::Role::Supplied(_) => None,
        })
}
