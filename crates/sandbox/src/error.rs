//! What can go wrong while running the sandbox on a machine.

use std::path::{Path, PathBuf};

/// The outcome of installing programs or of managing the daemon.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to install programs or to manage the daemon. Its message includes its causes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("cannot {action}: {cause}")]
    Failed { action: String, cause: String },
    #[error(
        "the sandbox has no pinned build of Kubernetes {version}; choose one of {pinned}, or put \
         that version's kube-apiserver, kube-controller-manager, kube-scheduler and kubectl on PATH"
    )]
    UnpinnedVersion { version: String, pinned: String },
    #[error(
        "the sandbox has no build of {program} for {platform}; its clusters need Linux on x86-64 \
         or Arm64, so run it in a Linux container or virtual machine"
    )]
    UnsupportedPlatform {
        program: &'static str,
        platform: String,
    },
    #[error("{url} has the SHA-256 checksum {actual}, but its makers publish {published}")]
    ChecksumMismatch {
        url: String,
        actual: String,
        published: String,
    },
    #[error("{program} {problem}; its output ends:\n{output}")]
    Program {
        program: &'static str,
        problem: String,
        output: String,
    },
    #[error("a sandbox already runs in {}; stop it with `clusterwright sandbox down`", .0.display())]
    AlreadyRunning(PathBuf),
}

impl Error {
    /// The failure of a program, shown with the last lines that it wrote.
    pub(crate) fn program(program: &'static str, problem: impl ToString, output: &[u8]) -> Self {
        let output = String::from_utf8_lossy(output);
        let lines: Vec<_> = output.lines().collect();
        Self::Program {
            program,
            problem: problem.to_string(),
            output: lines[lines.len().saturating_sub(8)..].join("\n"),
        }
    }
}

/// Names the action, as in "cannot `action`", that a library's error interrupted.
pub(crate) trait Context<T>: Sized {
    fn context(self, action: impl ToString) -> Result<T>;

    fn on_path(self, verb: &str, path: &Path) -> Result<T> {
        self.context(format_args!("{verb} {}", path.display()))
    }
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context(self, action: impl ToString) -> Result<T> {
        self.map_err(|error| {
            let causes = std::iter::successors(error.source(), |cause| cause.source());
            Error::Failed {
                action: action.to_string(),
                cause: causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")),
            }
        })
    }
}
