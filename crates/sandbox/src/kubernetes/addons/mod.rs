//! EKS's addon manager. It applies an addon's objects when the addon is installed or updated, and
//! leaves them be in between.

mod manifests;

use std::collections::BTreeMap;

use serde_json::Value;

use super::fields;
use crate::provider::{HostedCluster, ManagedAddon, Provider};

/// The field manager of all that addons bring.
pub(super) const MANAGER: &str = "eks";

/// A cluster's addons by name. A self-managed one has no settings.
#[derive(Clone, Default)]
pub(super) struct Addons(BTreeMap<String, Option<ManagedAddon>>);

pub(super) enum Step {
    Apply(Manifest),
    Delete(Value),
}

pub(super) struct Manifest {
    pub(super) object: Value,
    overwrite: bool,
}

impl Manifest {
    /// What to apply, by force, where the cluster holds `live`.
    pub(super) fn over(&self, live: Option<&Value>) -> Value {
        match live.filter(|_| !self.overwrite) {
            Some(live) => fields::without_conflicts(MANAGER, live, &self.object),
            None => self.object.clone(),
        }
    }
}

impl Addons {
    pub(super) fn of(provider: &dyn Provider, cluster: &HostedCluster) -> Self {
        let mut addons = BTreeMap::from_iter(cluster.addons.iter().map(|it| (it.clone(), None)));
        for managed in provider.managed_addons(&cluster.id) {
            if let Some(settings) = addons.get_mut(&managed.name) {
                *settings = Some(managed);
            }
        }
        Self(addons)
    }

    pub(super) fn steps_to(&self, wanted: &Self) -> Vec<Step> {
        let removed = self.0.keys().filter(|name| !wanted.0.contains_key(*name));
        let removed = removed.flat_map(|name| manifests::objects(name, None));
        let mut steps = Vec::from_iter(removed.map(Step::Delete));
        for (name, settings) in &wanted.0 {
            let overwrite = match (self.0.get(name), settings) {
                (None, _) => true,
                (Some(before), Some(managed)) if before != settings => managed.overwrite,
                // An addon that EKS has stopped managing stays as it was.
                _ => continue,
            };
            let objects = manifests::objects(name, settings.as_ref()).into_iter();
            steps.extend(objects.map(|object| Step::Apply(Manifest { object, overwrite })));
        }
        steps
    }
}
