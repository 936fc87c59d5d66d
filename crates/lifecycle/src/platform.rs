//! A platform's part in a plan, an apply and a status.

use std::collections::BTreeSet;
use std::sync::Arc;

use clusterwright_engine::{
    Change, Error, Event, Executor, Fault, Inventory, Key, Record, Records, Result, Revision,
    Scope, Unknown,
};
use clusterwright_nodes::{NodeCloud, Obstacle};
use clusterwright_platform::{
    Approved, Archive, Facts, Files, OutputValue, PLATFORM, Request, Site,
};
use clusterwright_spec::{AnySpec, KubernetesVersion};

use crate::forgotten::KEPT;
use crate::pins::{Installed, Pin};
use crate::provider::Provider;
use crate::steward::Steward;
use crate::{Failure, Input, PlanDocument};

/// What the manifests are stored as, beside a revision.
const ATTACHMENT: &str = "platform";

/// What a run is to do about the platform.
pub(crate) struct Task {
    /// Without them, it is removed.
    files: Option<Arc<Files>>,
    only: Option<BTreeSet<String>>,
    /// Whether the plan found nothing to write.
    pub(crate) is_settled: bool,
    /// Whether these very files were last applied in full.
    is_as_applied: bool,
}

/// The keys that `--only` takes: the platform's, and each step's.
pub(crate) fn keys(spec: &AnySpec) -> Vec<Key> {
    let names = spec
        .platform()
        .into_iter()
        .flat_map(|it| it.steps.iter().map(|it| &it.name).chain([&it.name]));
    names.map(|it| Key::new(PLATFORM, it)).collect()
}

impl Task {
    /// Notes in the record that there may be a platform from now on.
    pub(crate) fn begin(&self, record: &mut Record) {
        if !self.is_settled || self.files.is_some() {
            let known = Installed::read(Some(record))
                .ok()
                .flatten()
                .unwrap_or_default();
            Installed {
                files: known.files.clone().filter(|_| self.is_as_applied),
                ..known
            }
            .write(record);
        }
    }

    fn request<'a>(&'a self, prunable: &'a BTreeSet<clusterwright_nodes::Precious>) -> Request<'a> {
        Request {
            files: self.files.as_deref(),
            only: self.only.as_ref(),
            prunable,
        }
    }
}

impl<P: Provider> Steward<P> {
    /// Reads the platform's files, if the run concerns it. One that comes from the record is left alone.
    pub(crate) async fn platform_task(
        &self,
        input: &Input,
        scope: &Scope,
        record: Option<&Record>,
    ) -> Result<Option<Task>, Failure> {
        let installed = Installed::read(record)?;
        let Some(platform) = input.spec.platform() else {
            let is_dropped = installed.is_some() && self.settings.prune && *scope == Scope::Cluster;
            return Ok(is_dropped.then_some(Task {
                files: None,
                only: None,
                is_settled: false,
                is_as_applied: false,
            }));
        };
        let steps = platform.steps.iter().map(|it| &it.name);
        let named = BTreeSet::from_iter(
            steps
                .clone()
                .filter(|it| scope.contains(&Key::new(PLATFORM, *it)))
                .cloned(),
        );
        // A step that has the platform's name is the one that is meant.
        let is_whole = *scope == Scope::Cluster
            || scope.contains(&Key::new(PLATFORM, &platform.name))
                && !named.contains(&platform.name);
        if input.is_recorded || platform.file().ends_with(KEPT) || !is_whole && named.is_empty() {
            return Ok(None);
        }
        let files = Files::read(platform).await?;
        Ok(Some(Task {
            is_as_applied: installed.is_some_and(|it| it.files.as_deref() == Some(files.digest())),
            files: Some(Arc::new(files)),
            only: (!is_whole).then_some(named),
            is_settled: false,
        }))
    }

    /// Adds the platform's changes to a plan. Kubernetes being out of reach holds up nothing else.
    pub(crate) async fn plan_platform(
        &self,
        task: &mut Task,
        site: Result<Site>,
        plan: &mut PlanDocument,
    ) -> Result<(), Failure> {
        plan.platform_digest = task.files.as_ref().map(|it| it.digest().to_owned());
        let request = task.request(&self.settings.wishes.allow_prune);
        match async { Box::pin(site?.plan(request)).await }.await {
            Ok(proposal) => {
                task.is_settled =
                    proposal.is_settled && (task.is_as_applied || task.only.is_some());
                plan.changes.extend(proposal.changes);
                plan.warnings.extend(proposal.warnings);
            }
            Err(Obstacle::Cloud(error))
                if matches!(error.fault, Fault::Unreachable | Fault::Denied) =>
            {
                task.is_settled = task.is_as_applied && plan.changes.is_empty();
                plan.unknown.push(Unknown {
                    kind: PLATFORM.to_owned(),
                    error,
                });
            }
            Err(obstacle) => return Err(obstacle.into()),
        }
        Ok(())
    }

    /// `version` is the one that the cluster is to have, if that is not the one that it has.
    pub(crate) async fn site(
        &self,
        spec: &AnySpec,
        live: &Inventory<P::Cloud>,
        planned: &[&Key],
        version: Option<KubernetesVersion>,
    ) -> Result<Site> {
        let (standing, place) = (self.provider.standing(live), self.provider.place());
        let (kubernetes, endpoint) = match standing {
            Some(_) => (
                Some(self.provider.cloud().kubernetes().await?),
                self.provider.endpoint().await?,
            ),
            None => (None, None),
        };
        let version = version
            .or(standing.map(|it| it.version))
            .or(spec.version())
            .unwrap_or(KubernetesVersion::DEFAULT);
        let mut facts = self.provider.facts(spec, live, planned);
        let common = [
            ("name", Some(place.cluster.to_owned())),
            ("region", Some(place.region.to_owned())),
            ("account", Some(place.account.to_owned())),
            ("version", Some(version.to_string())),
            ("endpoint", endpoint.map(|it| it.url)),
        ];
        facts
            .values
            .extend(common.map(|(name, value)| (format!("cluster.{name}"), value)));
        Ok(Site { kubernetes, facts })
    }

    /// For what needs nothing of the files.
    pub(crate) async fn bare_site(&self) -> Result<Site> {
        Ok(Site {
            kubernetes: Some(self.provider.cloud().kubernetes().await?),
            facts: Facts::default(),
        })
    }

    pub(crate) async fn install_platform(
        &self,
        task: &Task,
        (spec, records): (&AnySpec, &Records),
        approved: Approved<'_>,
        executor: &Executor<'_, P::Cloud>,
    ) -> Result<(), Failure> {
        if task.is_as_applied
            && let Err(error) = self.provider.cloud().nodes().await
            && error.fault == Fault::Unreachable
        {
            self.settings.events.send(Event::Warning(format!(
                "The platform was not checked, because {error}"
            )));
            return Ok(());
        }
        let mut archive = Archive::default();
        let install = async {
            let live = self.observe().await;
            live.errors().next().cloned().map_or(Ok(()), Err)?;
            let site = self.site(spec, &live, &[], None).await?;
            Box::pin(site.install(
                task.request(&self.settings.wishes.allow_prune),
                approved,
                executor,
                &mut archive,
            ))
            .await
        };
        let result = executor
            .supervise(install)
            .await
            .map_err(Failure::from)
            .and_then(|it| it.map_err(Failure::from));
        let recorded = async {
            let mut installed =
                Installed::read(records.load().await?.as_ref())?.unwrap_or_default();
            if !archive.steps.is_empty()
                && installed
                    .archive
                    .as_ref()
                    .is_none_or(|(_, digest)| *digest != archive.digest)
            {
                let run = executor.lease.attach(ATTACHMENT, &archive).await?;
                installed.archive = Some((run.to_owned(), archive.digest.clone()));
            }
            match &task.files {
                _ if result.is_err() || task.only.is_some() => {}
                Some(files) => installed.files = Some(files.digest().to_owned()),
                // What is kept may yet be pruned.
                None if self.bare_site().await?.judge().await?.is_some() => {
                    installed = Installed::default()
                }
                None => return executor.lease.update(Installed::clear).await,
            }
            executor
                .lease
                .update(|record| installed.write(record))
                .await
        };
        let recorded = recorded.await.map_err(Failure::from);
        result.and(recorded)
    }

    /// The run is done, so a failure to read them is only a warning.
    pub(crate) async fn outputs(&self, spec: Option<&AnySpec>) -> Vec<OutputValue> {
        if spec.is_some_and(|it| it.platform().is_none_or(|it| it.outputs.is_empty())) {
            return Vec::new();
        }
        let outputs = async { self.bare_site().await?.outputs().await }
            .await
            .unwrap_or_else(|error| {
                self.settings.events.send(Event::Warning(format!(
                    "The platform's outputs were not read, because {error}"
                )));
                Vec::new()
            });
        outputs.into_iter().map(|it| self.shown(it)).collect()
    }

    pub(crate) fn shown(&self, output: OutputValue) -> OutputValue {
        if self.settings.shows_secrets {
            output
        } else {
            output.masked()
        }
    }

    /// How the cluster differs from the manifests that were last applied.
    pub(crate) async fn recorded_drift(
        &self,
        records: &Records,
        record: Option<&Record>,
    ) -> Result<Vec<Change>> {
        let Some((run, _)) = Installed::read(record)?.and_then(|it| it.archive) else {
            return Ok(Vec::new());
        };
        let missing = || {
            Error::invalid(
                "the platform's recorded manifests have been deleted; name its file with -f",
            )
        };
        let archive = records
            .attachment(&run, ATTACHMENT)
            .await?
            .ok_or_else(missing)?;
        Box::pin(self.bare_site().await?.drift(archive)).await
    }

    /// The manifests that a revision applied, unless they were those of the one before.
    pub(crate) async fn manifests(&self, revision: &Revision) -> Result<Option<Archive>> {
        let Some(mut archive) = self
            .record()
            .await?
            .0
            .attachment::<Archive>(&revision.run, ATTACHMENT)
            .await?
        else {
            return Ok(None);
        };
        if self.settings.shows_secrets {
            self.bare_site().await?.reveal(&mut archive).await?;
        }
        Ok(Some(archive.masked()))
    }
}
