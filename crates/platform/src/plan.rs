//! What installing a platform would change. It writes nothing, and needs no permission to.

use clusterwright_engine::{Action, Change, FieldChange, Key};
use clusterwright_nodes::Obstacle;
use clusterwright_spec::Platform;

use crate::PLATFORM;
use crate::files::StepFiles;
use crate::health::{self, Verdict};
use crate::site::{Request, Sighting, Site, Walk};

/// The field of a step whose objects cannot all be told beforehand.
pub(crate) const UNFORESEEN: &str = "objects";

/// A platform's part of a plan.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Proposal {
    /// Step by step, and then what is pruned.
    pub changes: Vec<Change>,
    /// What a reviewer should know besides.
    pub warnings: Vec<String>,
    /// Whether installing would write nothing at all.
    pub is_settled: bool,
}

impl Site {
    /// Compares the platform's files with the cluster.
    pub async fn plan(&self, request: Request<'_>) -> Result<Proposal, Obstacle> {
        let mut walk = Walk::begin(self).await?;
        let platform = request.files.map(|it| &it.platform);
        let mut proposal = Proposal {
            changes: walk.adopt(platform, false)?,
            ..Proposal::default()
        };
        if let Some(files) = request.files {
            if files.steps.iter().any(|it| !it.needs.is_empty()) {
                walk.read_outputs().await?;
            }
            for step in files
                .steps
                .iter()
                .filter(|it| request.covers(&it.step.name))
            {
                walk.plan_step(&files.platform, step, &mut proposal).await?;
            }
        }
        if request.only.is_none() {
            for leaver in walk.leavers(request.prunable).await? {
                proposal.changes.extend(leaver.to_change());
                proposal.warnings.extend(leaver.warning());
                if !leaver.stays() {
                    walk.ledger.strike(&leaver.name);
                }
            }
        }
        let is_recorded = match platform {
            Some(_) => walk.stored.as_ref() == Some(&walk.ledger),
            None => {
                walk.stored.is_none()
                    || !walk.ledger.retired.is_empty() && walk.stored.as_ref() == Some(&walk.ledger)
            }
        };
        proposal.is_settled = is_recorded && proposal.changes.is_empty();
        Ok(proposal)
    }
}

impl Walk<'_> {
    async fn plan_step(
        &mut self,
        platform: &Platform,
        files: &StepFiles,
        proposal: &mut Proposal,
    ) -> Result<(), Obstacle> {
        let step = &files.step.name;
        let key = Key::new(PLATFORM, step);
        let unforeseen = |note: String| {
            let mut change = Change::new(
                Action::Update,
                key.clone(),
                vec![FieldChange::new(UNFORESEEN, (), "(known later)")],
            );
            change.notes.push(note);
            change
        };
        self.values.take_pending();
        let rendered = self.render(platform, files).await;
        let lacks_values = self.values.take_pending();
        let rendered = match rendered {
            // A chart may check a value for which there is only a stand-in as yet.
            Err(Obstacle::File(problems))
                if lacks_values && problems.iter().all(|it| is_about_values(&it.message)) =>
            {
                let reasons =
                    Vec::from_iter(problems.iter().map(|it| it.message.as_str())).join("; ");
                proposal.changes.push(unforeseen(format!(
                    "its objects cannot be shown until its values exist, as {reasons}"
                )));
                return Ok(());
            }
            rendered => rendered?,
        };
        self.ledger
            .enter(step, rendered.lasting().map(|it| it.name.clone()).collect());
        self.ledger.releases.extend(rendered.releases.clone());
        proposal.warnings.extend(rendered.warnings.clone());
        let mut objects = Vec::from_iter(&rendered.objects);
        objects.sort_by_key(|it| it.wave());
        // A name that holds a stand-in is no object's.
        let (unnamed, named): (Vec<_>, Vec<_>) = objects
            .into_iter()
            .partition(|it| it.name.to_string().contains("(new "));
        let sightings = self.sight(named, &files.step.yields_to).await?;
        for sighting in sightings.iter().filter(|it| it.object.name.is("Secret")) {
            sighting
                .live
                .iter()
                .for_each(|it| self.values.conceal_data(it));
        }
        let known = proposal.changes.len();
        for sighting in &sightings {
            sighting.ensure_uncontested()?;
            proposal.changes.extend(
                sighting
                    .difference
                    .iter()
                    .map(|it| it.to_change(sighting.object, step, &self.values)),
            );
        }
        if !unnamed.is_empty() {
            proposal.changes.push(unforeseen(
                "it has objects whose names are not known yet".to_owned(),
            ));
        } else if !rendered.strange_kinds.is_empty() {
            let kinds = Vec::from_iter(rendered.strange_kinds.iter().cloned()).join(", ");
            proposal.changes.push(unforeseen(format!("the cluster has no {kinds} yet, and the step fails unless something before it brings that")));
        } else if proposal.changes.len() == known {
            proposal
                .changes
                .extend(self.plan_wait(key.clone(), &sightings).await?);
        }
        Ok(())
    }

    /// A step that is as its files say, but has not been seen to work.
    async fn plan_wait(
        &self,
        key: Key,
        sightings: &[Sighting<'_>],
    ) -> Result<Option<Change>, Obstacle> {
        let mut verdicts = Vec::new();
        for sighting in sightings {
            if let Some(live) = &sighting.live {
                verdicts.push(health::judge(
                    self.kubernetes()?,
                    &sighting.object.name,
                    live,
                ));
            }
        }
        let verdicts = crate::together(verdicts).await?;
        let notes = Vec::from_iter(
            verdicts
                .iter()
                .filter_map(Verdict::complaint)
                .map(|it| self.values.redact(it)),
        );
        let is_unfinished = self
            .ledger
            .steps
            .iter()
            .any(|it| it.name == key.name && it.is_unfinished);
        let status = match (notes.is_empty(), is_unfinished) {
            (true, false) => return Ok(None),
            (true, true) => "UNFINISHED",
            (false, _) => "DEGRADED",
        };
        Ok(Some(Change {
            notes,
            ..Change::new(
                Action::Update,
                key,
                vec![FieldChange::new("status", status, "WORKING")],
            )
        }))
    }
}

/// Whether Helm failed in a template or at the values' schema, and not in loading the chart.
fn is_about_values(message: &str) -> bool {
    let signs = ["execution error", "executing \"", "schema"];
    message.starts_with("helm failed") && signs.iter().any(|it| message.contains(it))
}
