//! Which of a group's machines are outdated, and why.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Id, Resource};

use super::Instance;
use crate::account::digest;
use crate::ec2::{Content, LaunchTemplate, Subnet};

type Reasons = BTreeSet<String>;

/// The differences for which Auto Scaling replaces a machine by itself, with no drain.
const DOOMING: [&str; 3] = ["subnets", "zones", "spot"];
const UNKNOWN: &str = "launchTemplate";

/// What a machine must be like to stay. Labels, taints, tags and prices are no part of it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Target {
    is_met_by_all: bool,
    template: Option<Id<LaunchTemplate>>,
    /// What the machines of each of our versions lack.
    versions: BTreeMap<i64, Reasons>,
    /// The same for launch configurations, oldest first, each by the digest of its name.
    configurations: Vec<(String, Reasons)>,
    types: Vec<String>,
    subnets: BTreeSet<Id<Subnet>>,
    /// The instances that must move for the zones to be even.
    crowded: BTreeSet<String>,
}

impl Target {
    /// `original` is the group's launch configuration, which the template may not have a copy of yet.
    pub(crate) fn new(
        wanted: &Content,
        template: Option<&LaunchTemplate>,
        original: Option<&Content>,
        types: Vec<String>,
        subnets: BTreeSet<Id<Subnet>>,
    ) -> Self {
        let lack = |content: &Content| content.machine.shortfall(&wanted.machine);
        let versions = || template.iter().flat_map(|it| &it.versions);
        let copies = versions().map(|(_, content)| content).chain(original);
        Self {
            is_met_by_all: false,
            template: template.map(|it| it.id().clone()),
            versions: versions().map(|(number, it)| (*number, lack(it))).collect(),
            configurations: copies
                .filter_map(|it| Some((it.provenance.copy_of.clone()?, lack(it))))
                .collect(),
            types,
            subnets,
            crowded: BTreeSet::new(),
        }
    }

    pub(super) fn met_by_all() -> Self {
        Self {
            is_met_by_all: true,
            ..Self::default()
        }
    }

    /// Outdates as few more of the instances as leave the zones even, since each replacement is
    /// launched into the emptiest.
    pub(crate) fn even_out(&mut self, instances: &[Instance], zones: &BTreeSet<String>) {
        let mut staying = BTreeMap::from_iter(zones.iter().map(|zone| (zone, Vec::new())));
        for instance in instances.iter().filter(|it| !self.is_outdated(it)) {
            staying
                .entry(&instance.zone)
                .or_default()
                .push(&instance.id);
        }
        let mut staying = Vec::from_iter(staying.into_values());
        staying.sort_by_key(|ids| std::cmp::Reverse(ids.len()));
        let (all, count) = (instances.len(), staying.len());
        for (rank, ids) in staying.into_iter().enumerate() {
            let share = all / count + usize::from(rank < all % count);
            self.crowded.extend(ids.into_iter().skip(share).cloned());
        }
    }

    pub(super) fn is_doomed(&self, instance: &Instance) -> bool {
        self.reasons(instance)
            .iter()
            .any(|it| DOOMING.contains(&it.as_str()))
    }

    /// Whether it came from a version that is not ours, so that nobody can say what it lacks.
    pub(super) fn is_unknown(&self, instance: &Instance) -> bool {
        self.reasons(instance).contains(UNKNOWN)
    }

    pub(crate) fn is_outdated(&self, instance: &Instance) -> bool {
        !self.reasons(instance).is_empty()
    }

    /// The settings in which the instance differs.
    pub(crate) fn reasons(&self, instance: &Instance) -> Reasons {
        if self.is_met_by_all {
            return Reasons::new();
        }
        let known = match (&instance.template, &instance.launch_configuration) {
            (Some((template, version)), _) => (self.versions.get(version)).filter(|_| {
                self.template
                    .as_ref()
                    .is_some_and(|it| it.as_str() == template)
            }),
            (None, name) => {
                let mut copies = self.configurations.iter().rev();
                let is_it = |of: &String| name.as_ref().is_none_or(|name| digest(name) == *of);
                copies.find(|(of, _)| is_it(of)).map(|(_, reasons)| reasons)
            }
        };
        let mut reasons = known
            .cloned()
            .unwrap_or_else(|| [UNKNOWN.to_owned()].into());
        if !self.types.contains(&instance.instance_type) {
            reasons.insert("instanceType".to_owned());
        }
        if instance
            .subnet
            .as_ref()
            .is_some_and(|it| !self.subnets.contains(&Id::new(it)))
        {
            reasons.insert("subnets".to_owned());
        }
        if self.crowded.contains(&instance.id) {
            reasons.insert("zones".to_owned());
        }
        reasons
    }
}
