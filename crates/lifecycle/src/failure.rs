//! Why a use case did not succeed, in a form for people.

use std::fmt;

use clusterwright_engine::{Error, Fault, Key, Outcome, Report, Stop};
use clusterwright_nodes::Obstacle;
use clusterwright_spec::Diagnostics;
use serde::Serialize;

/// Everything that went wrong.
#[derive(Debug, Clone)]
pub enum Failure {
    /// Mistakes in the files. Nothing was written.
    File(Diagnostics),
    /// Anything else. There is at least one.
    Problems(Vec<Problem>),
}

/// One cause of failure, however many resources it hit.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What went wrong, and what to do.
    #[serde(flatten)]
    pub error: Error,
    /// The resources that it hit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Key>,
    /// The file and line behind the first of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self {
            error,
            resources: Vec::new(),
            location: None,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Problems(vec![error.into()])
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::File(diagnostics)
    }
}

impl From<Obstacle> for Failure {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::File(diagnostics) => diagnostics.into(),
            Obstacle::Cloud(error) => error.into(),
        }
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        stopped(stop, &[]).into()
    }
}

impl Failure {
    /// Merges the problems that have one cause.
    pub(crate) fn merged(problems: impl IntoIterator<Item = Problem>) -> Self {
        let mut merged: Vec<Problem> = Vec::new();
        for problem in problems {
            match merged
                .iter_mut()
                .find(|it| has_same_cause(&it.error, &problem.error))
            {
                Some(earlier) => earlier.resources.extend(problem.resources),
                None => merged.push(problem),
            }
        }
        Self::Problems(merged)
    }

    /// Fails with the problems of both, if either failed.
    pub(crate) fn both(first: Result<(), Self>, second: Result<(), Self>) -> Result<(), Self> {
        match (first, second) {
            (Err(Self::Problems(first)), Err(Self::Problems(second))) => {
                Err(Self::Problems([first, second].concat()))
            }
            (first, second) => first.and(second),
        }
    }

    /// Says which resource an error is of.
    pub(crate) fn of(key: &Key, error: Error) -> Self {
        Self::Problems(vec![Problem {
            resources: vec![key.clone()],
            ..error.into()
        }])
    }

    /// Says what has come of it, ahead of its remedies.
    pub(crate) fn leading_to(mut self, consequence: String) -> Self {
        if let Self::Problems(problems) = &mut self {
            for Problem { error, .. } in problems {
                let remedy = error.remedy.take().unwrap_or_default();
                error.remedy = Some(format!("{consequence} {remedy}").trim_end().to_owned());
            }
        }
        self
    }

    /// Fails unless the run made every change.
    pub(crate) fn check(
        report: &Report,
        locate: impl Fn(&Key) -> Option<String>,
    ) -> Result<(), Self> {
        if report.is_success() {
            return Ok(());
        }
        let failed = report.failed.iter().map(|failure| Problem {
            error: failure.error.clone(),
            resources: vec![failure.key.clone()],
            location: locate(&failure.key),
        });
        let stop = report
            .stop
            .clone()
            .map(|stop| stopped(stop, &report.unfinished).into());
        Err(Self::merged(failed.chain(stop)))
    }

    /// How the history records a run that ended so.
    pub(crate) fn outcome<T>(result: &Result<T, Self>, is_interrupted: bool) -> Outcome {
        match result {
            Ok(_) => Outcome::Succeeded,
            Err(_) if is_interrupted => Outcome::Interrupted,
            Err(_) => Outcome::Failed,
        }
    }
}

/// A denial names the resource as well as the action, but the remedy is the same.
fn has_same_cause(one: &Error, other: &Error) -> bool {
    one == other
        || one.fault == Fault::Denied && (one.fault, &one.remedy) == (other.fault, &other.remedy)
}

fn stopped(stop: Stop, unfinished: &[(Key, Option<String>)]) -> Error {
    let resume = "What was done stays. Run the same command to go on from here.";
    let mut error = match stop {
        Stop::LeaseLost(error) => return error,
        Stop::Interrupted => Error::new(Fault::Stopped, "interrupted").remedy(resume),
        Stop::TimedOut => {
            Error::new(Fault::Stopped, "the time allowed by --timeout ran out").remedy(resume)
        }
    };
    for (key, progress) in unfinished {
        error.message += &format!("\n{key}: {}", progress.as_deref().unwrap_or("under way"));
    }
    error
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(diagnostics) => diagnostics.fmt(f),
            Self::Problems(problems) => problems
                .iter()
                .try_for_each(|it| writeln!(f, "{}", it.error)),
        }
    }
}

impl std::error::Error for Failure {}
