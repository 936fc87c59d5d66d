//! The steps from one version to another. Pure.

use std::fmt;

use clusterwright_engine::Key;
use clusterwright_nodes::{Cohort, Pacing, SKEW_LIMIT, Standing};
use clusterwright_spec::KubernetesVersion;

/// One step. Each finds out for itself what is left of it to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Leg {
    pub(crate) work: Work,
    pub(crate) version: KubernetesVersion,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Work {
    /// A hosted cluster's cloud does it.
    Chore(Chore),
    /// Apply a self-managed control plane alone.
    OwnControlPlane,
    /// Apply these groups alone.
    Groups(Vec<Key>),
    /// Apply the files as they are. Every itinerary has this once.
    Rest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chore {
    ControlPlane,
    Addons,
    Fargate,
}

impl Leg {
    pub(crate) fn moves_control_plane(&self) -> bool {
        matches!(
            self.work,
            Work::Chore(Chore::ControlPlane) | Work::OwnControlPlane
        )
    }
}

/// `origin` is the version that the control plane had when the upgrade began, in this run or an earlier one.
pub(crate) fn itinerary(
    standing: &Standing,
    cohorts: &[Cohort],
    origin: KubernetesVersion,
    destination: KubernetesVersion,
) -> Vec<Leg> {
    // A group without nodes may launch some at any moment.
    let mut versions = Vec::from_iter(cohorts.iter().map(|it| it.version.unwrap_or(origin)));
    let mut legs = Vec::new();
    let mut go = |work, version| legs.push(Leg { work, version });
    let mut now = standing.version;
    if destination < now {
        // No kubelet may be newer than the control plane, so the order is the reverse.
        let ours = cohorts
            .iter()
            .filter(|it| matches!(it.pacing, Pacing::Level | Pacing::Lazy | Pacing::Last));
        let keys = Vec::from_iter(ours.map(|it| it.key.clone()));
        if !keys.is_empty() {
            go(Work::Groups(keys), destination);
        }
        go(Work::Chore(Chore::Addons), destination);
        go(Work::Chore(Chore::ControlPlane), destination);
    } else if standing.is_hosted && now > origin {
        go(Work::Chore(Chore::Addons), now);
    }
    while now < destination {
        let (next, mut keys) = (now.next(), Vec::new());
        let mut renews_fargate = false;
        for (cohort, version) in cohorts.iter().zip(&mut versions) {
            let would_trail = version.minor + SKEW_LIMIT < next.minor;
            let is_half_done = !cohort.is_settled && now == standing.version;
            match cohort.pacing {
                Pacing::Level if *version < now || is_half_done => keys.push(cohort.key.clone()),
                Pacing::Lazy if would_trail || is_half_done => keys.push(cohort.key.clone()),
                Pacing::Fargate if would_trail => renews_fargate = true,
                _ => continue,
            }
            *version = now;
        }
        if !keys.is_empty() {
            go(Work::Groups(keys), now);
        }
        if renews_fargate {
            go(Work::Chore(Chore::Fargate), now);
        }
        if standing.is_hosted {
            go(Work::Chore(Chore::ControlPlane), next);
            go(Work::Chore(Chore::Addons), next);
        } else {
            go(Work::OwnControlPlane, next);
        }
        now = next;
    }
    go(Work::Rest, destination);
    let mut fargate = cohorts
        .iter()
        .zip(&versions)
        .filter(|(it, _)| it.pacing == Pacing::Fargate);
    if fargate.any(|(it, version)| *version != destination || it.newest > Some(destination)) {
        go(Work::Chore(Chore::Fargate), destination);
    }
    legs
}

impl fmt::Display for Chore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ControlPlane => "the control plane",
            Self::Addons => "the addons",
            Self::Fargate => "Fargate's pods",
        })
    }
}

impl fmt::Display for Leg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version;
        match &self.work {
            Work::Chore(chore) => write!(f, "{chore} to {version}"),
            Work::OwnControlPlane => write!(
                f,
                "a snapshot of etcd, then the control plane and its addons to {version}"
            ),
            Work::Groups(keys) => write!(
                f,
                "{} to {version}",
                Vec::from_iter(keys.iter().map(Key::to_string)).join(", ")
            ),
            Work::Rest => write!(f, "the node groups to {version}, and the rest of the plan"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(minor: u32) -> KubernetesVersion {
        KubernetesVersion { minor }
    }

    fn cohort(name: &str, pacing: Pacing, minor: u32) -> Cohort {
        Cohort {
            version: Some(version(minor)),
            ..Cohort::of(Key::new("g", name), pacing, [].iter())
        }
    }

    fn hosted(minor: u32) -> Standing {
        Standing {
            version: version(minor),
            is_busy: false,
            is_half_way: false,
            is_hosted: true,
        }
    }

    fn story(legs: &[Leg]) -> String {
        Vec::from_iter(
            legs.iter()
                .map(|it| it.to_string().replace("the ", "").replace(" to 1.", " ")),
        )
        .join("; ")
    }

    #[test]
    fn managed_groups_are_levelled_at_every_minor_and_others_once() {
        let cohorts = [
            cohort("managed", Pacing::Level, 31),
            cohort("own", Pacing::Lazy, 31),
            cohort("f", Pacing::Fargate, 31),
        ];
        assert_eq!(
            story(&itinerary(&hosted(31), &cohorts, version(31), version(34))),
            "control plane 32; addons 32; g/managed 32; control plane 33; addons 33; g/managed 33; \
             control plane 34; addons 34; node groups 34, and rest of plan; Fargate's pods 34"
        );
    }

    #[test]
    fn going_back_takes_the_nodes_first() {
        let cohorts = [
            cohort("managed", Pacing::Level, 34),
            cohort("theirs", Pacing::Foreign, 33),
        ];
        assert_eq!(
            story(&itinerary(&hosted(34), &cohorts, version(34), version(33))),
            "g/managed 33; addons 33; control plane 33; node groups 33, and rest of plan"
        );
    }

    /// For every start and distance: the skew rule holds, and no schedule has fewer replacements.
    #[test]
    fn lazy_groups_are_replaced_as_few_times_as_the_skew_allows() {
        for (lag, distance) in
            (0..=SKEW_LIMIT).flat_map(|lag| (1..=10).map(move |distance| (lag, distance)))
        {
            let (start, end) = (30, 30 + distance);
            let legs = itinerary(
                &hosted(start),
                &[cohort("own", Pacing::Lazy, start - lag)],
                version(start),
                version(end),
            );
            let (mut nodes, mut on_the_way) = (start - lag, 0);
            for leg in &legs {
                if let Work::Groups(_) = leg.work {
                    (nodes, on_the_way) = (leg.version.minor, on_the_way + 1);
                }
                assert!(!leg.moves_control_plane() || leg.version.minor - nodes <= SKEW_LIMIT);
            }
            assert_eq!(
                on_the_way,
                (lag + distance).div_ceil(SKEW_LIMIT) - 1,
                "{}",
                story(&legs)
            );
        }
    }
}
