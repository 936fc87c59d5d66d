//! Running `helm` and `kubectl`.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

/// Why a program gave no result.
pub(crate) enum Mishap {
    Missing,
    /// Its last words.
    Failed(String),
}

/// Gives its standard output. It is shown no kubeconfig, so it can reach no cluster.
pub(super) async fn run(
    program: &'static str,
    arguments: Vec<OsString>,
    input: String,
) -> Result<String, Mishap> {
    let work = move || {
        let mut command = Command::new(program);
        command.args(arguments).env("KUBECONFIG", "/nonexistent");
        let mut child = (command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()))
        .spawn()?;
        let mut stdin = child.stdin.take().expect("it is piped");
        std::thread::scope(|threads| {
            // One that stops reading says why as it exits.
            threads.spawn(move || stdin.write_all(input.as_bytes()));
            child.wait_with_output()
        })
    };
    match tokio::task::spawn_blocking(work)
        .await
        .expect("it does not panic")
    {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Mishap::Missing),
        Err(error) => Err(Mishap::Failed(error.to_string())),
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => {
            let words = String::from_utf8_lossy(&output.stderr);
            let lines = words
                .lines()
                .map(str::trim)
                .filter(|it| !it.is_empty() && !it.starts_with("Use --debug"));
            Err(Mishap::Failed(Vec::from_iter(lines.take(12)).join(" ")))
        }
    }
}

impl Mishap {
    /// A message and a remedy.
    pub(crate) fn explain(self, program: &str, remedy: &str) -> (String, String) {
        match self {
            Self::Missing => (
                format!("this needs the program `{program}`, which is not on PATH"),
                format!("install {program}"),
            ),
            Self::Failed(words) => (format!("{program} failed: {words}"), remedy.to_owned()),
        }
    }
}
