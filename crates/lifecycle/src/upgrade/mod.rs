//! Moving a cluster to another version.
//!
//! An upgrade is a few narrow steps that bring the control plane to the files' version, followed by an
//! ordinary apply. `itinerary` decides the steps, `findings` is the preflight, and `travel` takes them.

mod findings;
mod itinerary;
mod travel;

use clusterwright_engine::{Action, Change, Error, FieldChange, Inventory, Key, Record};
use clusterwright_nodes::{Cohort, Finding, NodeCloud, Pacing, Standing, Waypoint};
use clusterwright_spec::{AnySpec, KubernetesVersion};

pub(crate) use self::findings::ensure_unblocked;
pub(crate) use self::itinerary::Chore;
use self::itinerary::{Leg, Work, itinerary};
pub(crate) use self::travel::Trip;
use crate::Failure;
use crate::pins::{Commanded, Pin, Upgrading};
use crate::provider::Provider;
use crate::steward::Steward;

const UPGRADE: &str = "upgrade";

/// What a run does about the version.
#[derive(Default)]
pub(crate) struct Course {
    /// The version to draw the graph for, where the files alone do not say.
    pub(crate) waypoint: Option<Waypoint>,
    pub(crate) journey: Option<Journey>,
    pub(crate) warnings: Vec<String>,
}

/// A change of version, or what is left of one.
pub(crate) struct Journey {
    origin: KubernetesVersion,
    standing: Standing,
    destination: KubernetesVersion,
    legs: Vec<Leg>,
    cohorts: Vec<Cohort>,
    /// Whether an earlier run began it.
    is_resumed: bool,
    /// Why Kubernetes could not be asked for its nodes, if it could not.
    unreachable: Option<Error>,
}

impl Journey {
    pub(crate) fn to_change(&self) -> Change {
        let version = FieldChange::new("version", self.origin, self.destination);
        let notes = self
            .legs
            .iter()
            .zip(1..)
            .map(|(leg, number)| format!("step {number}: {leg}"));
        Change {
            destructive: true,
            notes: notes.collect(),
            ..Change::new(
                Action::Update,
                Key::new(UPGRADE, self.destination),
                vec![version],
            )
        }
    }

    fn hops(&self) -> Vec<KubernetesVersion> {
        self.legs
            .iter()
            .filter(|it| it.moves_control_plane())
            .map(|it| it.version)
            .collect()
    }

    fn at_step(&self, leg: &Leg) -> Upgrading {
        Upgrading {
            from: self.origin,
            to: self.destination,
            step: leg.to_string(),
        }
    }

    /// Notes in the record that it has begun.
    pub(crate) fn begin(&self, record: &mut Record) {
        self.at_step(&self.legs[0]).write(record);
    }
}

impl<P: Provider> Steward<P> {
    /// Only a run that covers the whole cluster changes its version.
    pub(crate) async fn course(
        &self,
        spec: &AnySpec,
        is_whole: bool,
        live: &Inventory<P::Cloud>,
        record: Option<&Record>,
    ) -> Result<Course, Failure> {
        let (wishes, unfinished) = (&self.settings.wishes, Upgrading::read(record)?);
        let Some(standing) = self.provider.standing(live) else {
            return match (wishes.upgrade_to, &wishes.restore) {
                (None, None) => Ok(Course::default()),
                _ => Err(self.no_cluster().into()),
            };
        };
        let now = standing.version;
        let newest = if standing.is_half_way {
            now.next()
        } else {
            now
        };
        let asked = wishes.upgrade_to.or(spec.version());
        let destination = asked
            .or(unfinished.as_ref().map(|it| it.to))
            .unwrap_or(newest);
        let staying_at = |version, is_last| {
            Some(Waypoint {
                version,
                is_last,
                is_upgrade: false,
            })
        };
        if wishes.restore.is_some() {
            return Ok(Course {
                waypoint: staying_at(asked.unwrap_or(now), true),
                ..Course::default()
            });
        }
        if !is_whole && standing.is_half_way {
            let message = format!(
                "the control plane is part of the way from {now} to {newest}, so a part of the cluster cannot be applied alone"
            );
            return Err(Error::invalid(message)
                .remedy("Apply all of it, to finish the upgrade.")
                .into());
        }
        if !is_whole && destination != now {
            let warning = format!(
                "The cluster stays at {now}. Only an apply of all of it moves it to {destination}."
            );
            return Ok(Course {
                waypoint: staying_at(now, false),
                journey: None,
                warnings: vec![warning],
            });
        }
        if is_whole {
            self.ensure_can_move(spec, live, record, (newest, destination))
                .await?;
        }
        if !is_whole || destination == now && unfinished.is_none() && wishes.upgrade_to.is_none() {
            return Ok(Course {
                warnings: self.laggards(spec, live, now),
                ..Course::default()
            });
        }

        let listing = self.provider.cloud().nodes().await;
        let nodes = listing.as_deref().unwrap_or_default();
        let mut cohorts = self.provider.cohorts(spec, live, nodes);
        let known = std::collections::BTreeSet::from_iter(
            cohorts.iter().flat_map(|it| &it.machines).map(|it| &it.0),
        );
        let others = Cohort::of(
            Key::new("nodes", "others"),
            Pacing::Foreign,
            nodes.iter().filter(|it| !known.contains(&it.machine)),
        );
        cohorts.extend(others.version.map(|_| others));
        // One that turns round begins where it has got to.
        let goes_on = |it: &&Upgrading| {
            (it.from < it.to) == (it.from < destination)
                && (destination >= now || it.to == destination)
        };
        let origin = unfinished
            .as_ref()
            .filter(goes_on)
            .map_or(now, |it| it.from);
        let journey = Journey {
            legs: itinerary(&standing, &cohorts, origin, destination),
            is_resumed: unfinished.is_some(),
            unreachable: listing.err(),
            origin,
            standing,
            destination,
            cohorts,
        };
        Ok(Course {
            waypoint: Some(Waypoint {
                version: destination,
                is_last: true,
                is_upgrade: true,
            }),
            journey: Some(journey)
                .filter(|it| it.is_resumed || it.legs.iter().any(|it| it.work != Work::Rest)),
            warnings: Vec::new(),
        })
    }

    async fn ensure_can_move(
        &self,
        spec: &AnySpec,
        live: &Inventory<P::Cloud>,
        record: Option<&Record>,
        (from, to): (KubernetesVersion, KubernetesVersion),
    ) -> Result<(), Failure> {
        let is_commanded = self.settings.wishes.upgrade_to.is_some();
        let way_back = match self.provider.standing(live).is_some_and(|it| it.is_hosted) {
            true => format!("upgrade --to {to}"),
            false => "restore".to_owned(),
        };
        let refusal = match Commanded::read(record)? {
            Some(Commanded(version)) if !is_commanded && to < version => Some(
                Error::invalid(format!(
                    "this is {to}, and the command line has since moved the cluster to {version}"
                ))
                .remedy(format!(
                    "State {version} here. To go back instead, run `clusterwright {way_back}`."
                )),
            ),
            _ if from == to => None,
            _ => {
                self.provider
                    .refusal_to_move(live, (from, to), self.settings.clock.now())
                    .await?
            }
        };
        match refusal {
            None => Ok(()),
            Some(error) if is_commanded => Err(error.into()),
            Some(Error {
                message, remedy, ..
            }) => Err(Failure::File(
                spec.error_at(spec.version_field(), message, remedy.unwrap_or_default())
                    .into(),
            )),
        }
    }

    /// Managed groups that someone else's upgrade of the control plane has left behind.
    fn laggards(
        &self,
        spec: &AnySpec,
        live: &Inventory<P::Cloud>,
        now: KubernetesVersion,
    ) -> Vec<String> {
        let levelled = self
            .provider
            .cohorts(spec, live, &[])
            .into_iter()
            .filter(|it| it.pacing == Pacing::Level);
        let warning = |cohort: Cohort| {
            let its = cohort.version.filter(|it| *it < now)?;
            Some(format!(
                "{} runs {its}, and the control plane {now}. `clusterwright upgrade --to {now}` levels it.",
                cohort.key
            ))
        };
        levelled.filter_map(warning).collect()
    }

    /// The preflight's findings, with the waived ones marked.
    pub(crate) async fn foresee(
        &self,
        spec: &AnySpec,
        live: &Inventory<P::Cloud>,
        journey: &Journey,
    ) -> Result<Vec<Finding>, Failure> {
        let mut findings = Box::pin(self.examine(spec, live, journey)).await?;
        self.waive(&mut findings);
        Ok(findings)
    }
}
