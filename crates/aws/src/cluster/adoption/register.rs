//! Finding adopted roles and instance profiles again. IAM lists by path and not by tag, and theirs is
//! not ours, so the record keeps their names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clusterwright_engine::{Catalogue, Inventory, Resource, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Aws;
use crate::account::ADOPTED_TAG;
use crate::eks::{Addon, Cluster};
use crate::iam::{InstanceProfile, Role};

const PIN: &str = "adopted";

type Pins = BTreeMap<String, Value>;

/// The names of what has been adopted. Every later release must be able to read it.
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
        let roles = live.all::<Role>().filter(|(_, it)| it.is_adopted());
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

    /// With the record lost, the cluster still refers to all but those that were about to go.
    async fn recover(aws: &Aws) -> Result<Self> {
        let Some(estate) = Box::pin(aws.estate()).await? else {
            return Ok(Self::default());
        };
        let roles = estate
            .roles
            .values()
            .filter(|it| it.tags.contains_key(ADOPTED_TAG));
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

    /// Adds the adopted roles and instance profiles to `live`, and their names to the pins if those lack them.
    pub async fn observe_adopted(&self, live: &mut Inventory<Self>, pins: &mut Pins) {
        let register = match Register::of(pins) {
            Some(register) => register,
            None if !self.has_adopted(live) => return,
            None => match Register::recover(self).await {
                Ok(register) => register,
                Err(error) => return live.doubt(Role::KIND, error),
            },
        };
        pins.insert(PIN.to_owned(), json!(register));
        let mut aws = self.clone();
        aws.register = Some(Arc::new(register));
        live.extend(
            Catalogue::default()
                .with::<Role>()
                .with::<InstanceProfile>()
                .observe(&aws)
                .await,
        );
    }
}
