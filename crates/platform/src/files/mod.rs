//! What a platform's document names. It is read once, so that what was planned is what is applied.

mod chart;
mod program;
mod tree;

use std::cell::RefCell;
use std::collections::BTreeSet;

use clusterwright_spec::{
    Diagnostic, Diagnostics, Manifest, OutputSource, Platform, PlatformStep, Resolver, fill_text,
};
use futures::future::join_all;

pub(crate) use self::chart::{ChartFiles, Release};
use self::tree::Fingerprint;
use crate::render;

/// A platform with its manifests and charts.
pub struct Files {
    pub(crate) platform: Platform,
    pub(crate) steps: Vec<StepFiles>,
    digest: String,
}

pub(crate) struct StepFiles {
    pub(crate) step: PlatformStep,
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) charts: Vec<ChartFiles>,
    /// The outputs that it refers to.
    pub(crate) needs: BTreeSet<String>,
}

/// Takes every reference that could stand for something in some cluster, and notes the outputs.
struct Rehearsal {
    declared: BTreeSet<String>,
    outputs: RefCell<BTreeSet<String>>,
}

impl Files {
    /// Reads and checks everything, and pulls remote charts.
    pub async fn read(platform: &Platform) -> Result<Self, Diagnostics> {
        Self::gather(platform, true).await
    }

    /// Finds the problems that need neither a cluster nor a chart's repository.
    pub async fn check(platform: &Platform) -> Result<(), Diagnostics> {
        Self::gather(platform, false).await.map(drop)
    }

    /// A hash of the document and of all that was read, whatever its paths.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    async fn gather(platform: &Platform, may_pull: bool) -> Result<Self, Diagnostics> {
        let reads = platform
            .steps
            .iter()
            .map(|it| StepFiles::read(platform, it, may_pull));
        let (mut steps, mut problems, mut whole) =
            (Vec::new(), check_outputs(platform), Fingerprint::default());
        whole.add(platform.as_json().to_string());
        for (step, fingerprint, found) in join_all(Vec::from_iter(reads)).await {
            steps.push(step);
            whole.add(fingerprint.finish());
            problems.extend(found);
        }
        if !problems.is_empty() {
            return Err(problems.into_iter().collect());
        }
        Ok(Self {
            platform: platform.clone(),
            steps,
            digest: whole.finish(),
        })
    }
}

impl StepFiles {
    async fn read(
        platform: &Platform,
        step: &PlatformStep,
        may_pull: bool,
    ) -> (Self, Fingerprint, Vec<Diagnostic>) {
        let (mut fingerprint, mut problems) = (Fingerprint::default(), Vec::new());
        let (mut manifests, mut charts) = (Vec::new(), Vec::new());
        for (index, path) in step.manifests.iter().enumerate() {
            let field = format!("{}.manifests[{index}]", step.field);
            match tree::read((platform, &field), &platform.locate(path), &mut fingerprint).await {
                Ok(found) => manifests.extend(found.into_iter().flat_map(Manifest::unlisted)),
                Err(found) => problems.extend(found),
            }
        }
        let reads = step
            .charts
            .iter()
            .map(|it| ChartFiles::read(platform, it, may_pull));
        for read in join_all(Vec::from_iter(reads)).await {
            match read {
                Ok((chart, its)) => {
                    charts.push(chart);
                    fingerprint.add(its.finish());
                }
                Err(found) => problems.extend(found),
            }
        }
        let rehearsal = Rehearsal::with_outputs(platform, platform.outputs.len());
        problems.extend(
            manifests
                .iter()
                .filter_map(|it| render::parse(it, Some(&rehearsal)).err())
                .map(|it| *it),
        );
        problems.extend(
            charts
                .iter()
                .filter_map(|it| it.values(&rehearsal).err())
                .flatten(),
        );
        let needs = rehearsal.outputs.into_inner();
        (
            Self {
                step: step.clone(),
                manifests,
                charts,
                needs,
            },
            fingerprint,
            problems,
        )
    }
}

/// An output may refer only to those before it.
fn check_outputs(platform: &Platform) -> Vec<Diagnostic> {
    let outputs = platform.outputs.iter().enumerate();
    let problems = outputs.filter_map(|(index, output)| {
        let OutputSource::Value(text) = &output.source else {
            return None;
        };
        let problem = fill_text(text, &Rehearsal::with_outputs(platform, index)).err()?;
        Some(platform.error_at(
            &format!("spec.outputs[{index}].value"),
            problem.message,
            problem.remedy,
        ))
    });
    problems.collect()
}

impl Rehearsal {
    fn with_outputs(platform: &Platform, count: usize) -> Self {
        let values = platform.values.keys().map(|it| format!("values.{it}"));
        let secrets = platform
            .secrets
            .iter()
            .map(|it| format!("secrets.{}", it.name));
        let outputs = platform.outputs[..count]
            .iter()
            .map(|it| format!("outputs.{}", it.name));
        Self {
            declared: values.chain(secrets).chain(outputs).collect(),
            outputs: RefCell::default(),
        }
    }
}

impl Resolver for Rehearsal {
    fn value(&self, name: &str) -> Option<String> {
        self.outputs
            .borrow_mut()
            .extend(name.strip_prefix("outputs.").map(str::to_owned));
        let is_of_cluster = name.starts_with("cluster.") || name.starts_with("roles.");
        (is_of_cluster || self.declared.contains(name)).then(|| name.to_owned())
    }

    fn names(&self) -> Vec<&str> {
        self.declared.iter().map(String::as_str).collect()
    }
}
