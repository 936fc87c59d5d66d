//! From sources to what they mean.

use std::sync::Arc;

use crate::kind::{self, Kind};
use crate::reader::Reader;
use crate::rules::{self, Invalid};
use crate::yaml::{self, Node};
use crate::{Diagnostic, Diagnostics, EksCluster, Severity, Source, eksctl};

/// What a valid set of files describes.
#[derive(Debug, Clone)]
pub struct Spec {
    /// The cluster.
    pub cluster: EksCluster,
    /// What was accepted but deserves a look.
    pub warnings: Diagnostics,
    source: Arc<Source>,
    document: Node,
}

impl Spec {
    /// An error that the cloud revealed about a field, such as `managedNodeGroups[1].instanceType`.
    /// It points at the deepest part of that path that the file has.
    pub fn error_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::at(&self.source, self.document.locate(field), message, remedy)
            .about(field, Severity::Error)
    }

    /// Like [`Self::error_at`], for a warning.
    pub fn warning_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        self.error_at(field, message, remedy)
            .about(field, Severity::Warning)
    }

    /// Where [`Self::error_at`] would point, as `file:line`.
    pub fn location(&self, field: &str) -> String {
        format!("{}:{}", self.source.name, self.document.locate(field).line)
    }
}

/// Reads the one cluster that `sources` describe. The error holds every problem, warnings included.
pub fn load(sources: &[Source]) -> Result<Spec, Diagnostics> {
    let (found, problems) = read_documents(sources, eksctl::read);
    match found {
        Some(found) if !problems.has_errors() => Ok(Spec {
            cluster: found.value,
            warnings: problems,
            source: Arc::new(found.source.clone()),
            document: found.document,
        }),
        _ => Err(problems),
    }
}

/// The cluster's name and region, whatever else is wrong with its description.
///
/// It fails only where the answer is in doubt: the two fields are wrong or repeated, there are two
/// clusters, or a file cannot be parsed and so might hold another.
pub fn identify(sources: &[Source]) -> Result<(String, String), Diagnostics> {
    let (found, problems) = read_documents(sources, eksctl::identify);
    let Some(found) = found else {
        return Err(problems);
    };
    let doubts: Diagnostics = problems
        .into_iter()
        .filter(|problem| match problem.field.as_deref() {
            None => problem.severity == Severity::Error,
            Some(field) => eksctl::IDENTITY_FIELDS.contains(&field),
        })
        .collect();
    if doubts.has_errors() {
        Err(doubts)
    } else {
        Ok(found.value)
    }
}

/// Checks a cluster's name that was given outside a file.
pub fn check_cluster_name(name: &str) -> Result<(), String> {
    check(name, rules::aws::cluster_name)
}

/// Checks a region that was given outside a file.
pub fn check_region(region: &str) -> Result<(), String> {
    check(region, rules::region::region)
}

fn check(text: &str, rule: fn(&str) -> Result<(), Invalid>) -> Result<(), String> {
    rule(text).map_err(|invalid| {
        let (message, remedy) = invalid.explain(text);
        format!("{message}; {remedy}")
    })
}

/// What was read from the cluster's document.
struct Found<'s, T> {
    value: T,
    source: &'s Source,
    document: Node,
    /// The line of its `kind`.
    line: usize,
}

/// Goes through every document. Whenever no cluster is found, an error says why.
fn read_documents<T>(
    sources: &[Source],
    read_cluster: fn(&Reader<'_>) -> T,
) -> (Option<Found<'_, T>>, Diagnostics) {
    let mut found: Option<Found<'_, T>> = None;
    let mut problems = Vec::new();
    for source in sources {
        let documents = yaml::parse(source).unwrap_or_else(|failure| {
            problems.extend(failure);
            Vec::new()
        });
        for document in documents {
            let reader = Reader::new(source, &document);
            match (kind::of(&reader.root()), &found) {
                (Some(Kind::ClusterConfig), None) => {
                    found = Some(Found {
                        value: read_cluster(&reader),
                        source,
                        document: document.clone(),
                        line: document.locate("kind").line,
                    });
                }
                (Some(Kind::ClusterConfig), Some(first)) => {
                    problems.push(second_cluster(source, &document, first));
                }
                (None, _) => {}
            }
            problems.extend(reader.into_problems());
        }
    }
    // A problem outside any field is with a file or document that could not be read at all.
    if found.is_none() && problems.iter().all(|problem| problem.field.is_some()) {
        problems.push(Diagnostic::in_file(
            sources.first().map_or("<no input>", |source| &source.name),
            "the input has no `ClusterConfig` document",
            kind::HEADER_REMEDY,
        ));
    }
    (found, problems.into_iter().collect())
}

fn second_cluster<T>(source: &Source, document: &Node, first: &Found<'_, T>) -> Diagnostic {
    let (file, line) = (&first.source.name, first.line);
    Diagnostic::at(
        source,
        document.locate("kind"),
        format!("this is a second `ClusterConfig`; the first is at {file}:{line}"),
        "give one cluster per command, with all its node groups in one document",
    )
}
