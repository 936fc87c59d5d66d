//! What goes into a plan, and the plan as it is shown and saved.

use clusterwright_engine::{Change, Document, Error, Scope, Unknown};
use clusterwright_nodes::{Finding, Wishes};
use clusterwright_platform::OutputValue;
use clusterwright_spec::{AnySpec, Diagnostics, KubernetesVersion, Source};
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT_VERSION: u32 = 1;

/// The files to apply, and what they mean.
#[derive(Clone)]
pub struct Input {
    /// What they mean.
    pub spec: AnySpec,
    pub(crate) documents: Vec<Document>,
    /// Whether they come from the record, so that the paths in them may lead nowhere here.
    pub(crate) is_recorded: bool,
    /// Whether a command has edited them since.
    pub(crate) is_edit: bool,
}

impl Input {
    /// Checks the files offline. What they leave to recorded documents is checked by a plan.
    pub fn load(sources: Vec<Source>) -> Result<Self, Diagnostics> {
        Self::read(sources, false)
    }

    pub(crate) fn read(sources: Vec<Source>, is_whole: bool) -> Result<Self, Diagnostics> {
        let load = if is_whole {
            clusterwright_spec::load_any
        } else {
            clusterwright_spec::load_any_partial
        };
        Ok(Self {
            spec: load(&sources)?,
            is_recorded: false,
            is_edit: false,
            documents: sources
                .into_iter()
                .map(|Source { name, text }| Document { name, text })
                .collect(),
        })
    }

    /// The same files, as if they stated this version.
    pub(crate) fn at_version(&self, version: KubernetesVersion) -> Result<Self, Diagnostics> {
        let sources = clusterwright_spec::with_version(&Self::sources_of(&self.documents), version);
        Ok(Self {
            is_recorded: self.is_recorded,
            ..Self::load(sources)?
        })
    }

    pub(crate) fn reload(documents: &[Document]) -> Result<Self, Diagnostics> {
        Self::load(Self::sources_of(documents))
    }

    pub(crate) fn sources_of(documents: &[Document]) -> Vec<Source> {
        let documents = documents.iter().cloned();
        documents
            .map(|Document { name, text }| Source { name, text })
            .collect()
    }
}

/// A plan for people and programs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanDocument {
    pub(crate) format_version: u32,
    /// The account's or the project's id.
    pub account: String,
    /// The region.
    pub region: String,
    /// The cluster's name.
    pub cluster: String,
    /// The cluster's id, unless it is new.
    pub cluster_id: Option<String>,
    /// The record's latest revision, or 0.
    pub revision: u64,
    /// What the plan covers.
    pub scope: Scope,
    /// The changes.
    pub changes: Vec<Change>,
    /// What could not be read.
    #[serde(skip_deserializing)]
    pub unknown: Vec<Unknown>,
    /// What a reviewer should know besides.
    pub warnings: Vec<String>,
    /// What the command asked of node groups, beyond the files.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wishes: Wishes,
    /// Whether recorded documents that the files lack are dropped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prune: bool,
    /// What an upgrade's preflight has found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// A hash of the platform's manifests and charts, which a saved plan does not hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) platform_digest: Option<String>,
    /// The platform's outputs, once the plan has been carried out.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<OutputValue>,
}

impl PlanDocument {
    /// Whether `--only` or a missing `ClusterConfig` has narrowed it, and not the command itself.
    pub fn is_narrowed(&self) -> bool {
        self.scope != Scope::Cluster
            && self.wishes.rotate.is_empty()
            && !crate::edit::is_of_an_edit(&self.scope)
    }
}

/// Such as `account 111122223333` or `project shop`. A project's id starts with a letter.
pub fn describe_account(id: &str) -> String {
    let noun = if id.starts_with(|it: char| it.is_ascii_digit()) {
        "account"
    } else {
        "project"
    };
    format!("{noun} {id}")
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A plan with the files that it was made from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedPlan {
    /// The plan.
    #[serde(flatten)]
    pub plan: PlanDocument,
    documents: Vec<Document>,
}

impl SavedPlan {
    /// Joins a plan to its files.
    pub fn new(plan: PlanDocument, input: &Input) -> Self {
        Self {
            plan,
            documents: input.documents.clone(),
        }
    }

    /// Reads what [`Serialize`] wrote.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }

        let damaged = |error| {
            Error::invalid(format!("this is no saved plan: {error}"))
                .remedy("Make one with `clusterwright plan --out`.")
        };
        let Header { format_version } = serde_json::from_slice(bytes).map_err(damaged)?;
        if format_version > FORMAT_VERSION {
            let message =
                format!("the saved plan has format {format_version}, from a later release");
            return Err(Error::invalid(message).remedy("Apply it with the release that made it."));
        }
        serde_json::from_slice(bytes).map_err(damaged)
    }

    /// The files that the plan was made from.
    pub fn input(&self) -> Result<Input, Diagnostics> {
        Input::reload(&self.documents)
    }

    pub(crate) fn digest(&self) -> String {
        Document::digest(&self.documents)
    }
}
