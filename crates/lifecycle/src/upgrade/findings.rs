//! An upgrade's preflight.

use clusterwright_engine::{Error, Fault, Inventory, Result};
use clusterwright_k8s::Budgets;
use clusterwright_nodes::{
    Cohort, Concern, Finding, Health, NodeCloud, Pacing, SKEW_LIMIT, Severity,
};
use clusterwright_rollout::{Policy, preflight};
use clusterwright_spec::{AnySpec, KubernetesVersion};

use super::Journey;
use super::itinerary::Work;
use crate::provider::Provider;
use crate::steward::Steward;
use crate::{Failure, Problem};

/// The findings of a drain's preflight that no waiting would cure.
const BLOCKING: [&str; 2] = ["unsatisfiable-budget", "doubled-budget"];

impl<P: Provider> Steward<P> {
    /// Once the control plane has arrived, there is nothing left to stop.
    pub(super) async fn examine(
        &self,
        spec: &AnySpec,
        live: &Inventory<P::Cloud>,
        journey: &Journey,
    ) -> Result<Vec<Finding>> {
        let hops = journey.hops();
        if hops.is_empty() {
            return Ok(Vec::new());
        }
        let mut stops = Vec::new();
        for leg in &journey.legs {
            let keys = match &leg.work {
                Work::Groups(keys) => keys.clone(),
                Work::Rest => journey.cohorts.iter().map(|it| it.key.clone()).collect(),
                _ => continue,
            };
            stops.extend(keys.into_iter().map(|key| (key, leg.version)));
        }
        let (of_cloud, of_kubernetes) = futures::join!(
            self.provider.findings(spec, live, &hops, &stops),
            self.ask_kubernetes(live, journey)
        );
        let mut findings = Vec::from_iter(
            journey
                .cohorts
                .iter()
                .filter_map(|it| skew(it, journey.standing.version, journey.destination)),
        );
        for (found, source) in [(of_cloud, "the cloud"), (of_kubernetes, "Kubernetes")] {
            match found {
                Ok(found) => findings.extend(found),
                Err(error) if matches!(error.fault, Fault::Denied | Fault::Unreachable) => {
                    let message = format!("the checks in {source} were not made, because {error}");
                    findings
                        .push(Concern::NotChecked.error(message, error.remedy.unwrap_or_default()));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(findings)
    }

    async fn ask_kubernetes(
        &self,
        live: &Inventory<P::Cloud>,
        journey: &Journey,
    ) -> Result<Vec<Finding>> {
        journey.unreachable.clone().map_or(Ok(()), Err)?;
        let mut findings = Vec::from_iter(self.removed_apis(journey.destination).await?);
        let ours = journey
            .cohorts
            .iter()
            .filter(|it| it.pacing != Pacing::Foreign);
        let machines = Vec::from_iter(ours.flat_map(|it| it.machines.clone()));
        let state = self.provider.cloud().kubernetes().await?.state().await?;
        for budget in preflight(&state, &machines, &Policy::default())
            .into_iter()
            .filter(|it| BLOCKING.contains(&it.code))
        {
            let message = format!(
                "a disruption budget would stop the drains: {}",
                budget.examples
            );
            findings.push(match self.settings.budgets {
                Budgets::Respect => Concern::BlockingBudget.error(message, budget.remedy),
                Budgets::Override => {
                    Concern::BlockingBudget.warning(message, "--force overrides it.")
                }
            });
        }
        // An upgrade that was cut short leaves things unsettled. Its own steps mend that before the next check.
        if !journey.is_resumed {
            findings.extend(unhealthy(self.ailments(live, false).await?));
        }
        Ok(findings)
    }

    pub(super) async fn removed_apis(&self, by: KubernetesVersion) -> Result<Option<Finding>> {
        let mut apis = self
            .provider
            .cloud()
            .kubernetes()
            .await?
            .removed_apis_in_use()
            .await?;
        apis.retain(|it| {
            it.removed_in
                .parse()
                .is_ok_and(|removal: KubernetesVersion| removal <= by)
        });
        let named = Vec::from_iter(
            apis.iter()
                .map(|it| format!("{} (gone in {})", it.name, it.removed_in)),
        );
        Ok((!named.is_empty()).then(|| {
            Concern::RemovedApi.error(
                format!("clients have asked for {} since the API server started", named.join(", ")),
                "The audit log names them, by the annotation k8s.io/removed-release. The server remembers even those \
                 that have been updated, so waive this once none is left.",
            )
        }))
    }

    /// What is wrong with the cluster and its platform. With `is_strict`, so is an addon that EKS is still at work on.
    pub(super) async fn ailments(
        &self,
        live: &Inventory<P::Cloud>,
        is_strict: bool,
    ) -> Result<Vec<String>> {
        let Some(health) = self.provider.health(live).await else {
            return Err(self.no_cluster());
        };
        let mut ailments = ailments(&health, is_strict);
        if health.kubernetes_error.is_none() {
            let steps = self
                .bare_site()
                .await?
                .judge()
                .await?
                .into_iter()
                .flat_map(|it| it.steps);
            ailments.extend(steps.filter_map(|it| it.issues.into_iter().next()));
        }
        Ok(ailments)
    }

    pub(super) fn waive(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|it| {
            it.severity == Severity::Error && self.settings.wishes.waive.contains(&it.code)
        }) {
            finding.severity = Severity::Waived;
        }
    }
}

fn ailments(health: &Health, is_strict: bool) -> Vec<String> {
    let mut ailments = Vec::from_iter(health.kubernetes_error.iter().map(ToString::to_string));
    if health.status != "ACTIVE" {
        ailments.push(format!("the control plane is {}", health.status));
    }
    for group in &health.node_groups {
        if group.status != "ACTIVE" {
            ailments.push(format!("{} is {}", group.name, group.status));
        } else if let Some(ready) = group.ready.filter(|it| *it < group.desired) {
            ailments.push(format!(
                "{} has {ready} of {} nodes Ready",
                group.name, group.desired
            ));
        }
    }
    let is_well = |status: &str| {
        status == "ACTIVE" || !is_strict && matches!(status, "CREATING" | "UPDATING")
    };
    let addons = health.addons.iter().filter(|it| !is_well(&it.status));
    ailments.extend(addons.map(|it| format!("the addon {} is {}", it.name, it.status)));
    ailments
}

pub(super) fn unhealthy(ailments: Vec<String>) -> Option<Finding> {
    let remedy = "`clusterwright status` says more. `apply --only KIND/NAME` mends a part without changing the version.";
    (!ailments.is_empty()).then(|| {
        Concern::Unhealthy.error(
            format!("the cluster is not healthy: {}", ailments.join("; ")),
            remedy,
        )
    })
}

/// For the nodes that the itinerary cannot move in time.
fn skew(
    cohort: &Cohort,
    now: KubernetesVersion,
    destination: KubernetesVersion,
) -> Option<Finding> {
    let newest = cohort.newest.max(cohort.version)?;
    let version = if newest > destination {
        newest
    } else {
        cohort.version?
    };
    let who = match cohort.pacing {
        Pacing::Foreign if cohort.key.kind == "nodes" => "nodes that others manage".to_owned(),
        Pacing::Fargate => "Fargate's pods".to_owned(),
        _ => format!("the nodes of {}", cohort.key),
    };
    let (trouble, remedy) = match cohort.pacing {
        Pacing::Foreign | Pacing::Unlevelled | Pacing::Fargate if version > destination => (
            format!("would be newer than a control plane of {destination}"),
            "Take them back first. Fargate's cannot be, and are made anew afterwards if you waive this.".to_owned(),
        ),
        Pacing::Unlevelled if destination > now && (version < now || now.next() < destination) => (
            "are in a managed group that the files do not have, which EKS wants level before each minor version".to_owned(),
            "Remove or update that group first, and go one minor version at a time while it exists.".to_owned(),
        ),
        Pacing::Foreign | Pacing::Last if version.minor + SKEW_LIMIT < destination.minor => (
            format!("would trail {destination} by more than {SKEW_LIMIT} minor versions"),
            format!("Go no further than 1.{} until they have been replaced.", version.minor + SKEW_LIMIT),
        ),
        _ => return None,
    };
    Some(Concern::VersionSkew.error(format!("{who} run {version}, and {trouble}"), remedy))
}

/// Fails with each finding that is an error.
pub(crate) fn ensure_unblocked(findings: &[Finding]) -> Result<(), Failure> {
    let problem = |it: &Finding| {
        let remedy = format!(
            "{} `--waive {}` goes ahead all the same.",
            it.remedy, it.code
        );
        Problem::from(Error::invalid(format!("{} [{}]", it.message, it.code)).remedy(remedy.trim()))
    };
    let problems = Vec::from_iter(
        findings
            .iter()
            .filter(|it| it.severity == Severity::Error)
            .map(problem),
    );
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Failure::Problems(problems))
    }
}
