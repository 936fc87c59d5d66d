//! The child processes of one control plane.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use crate::error::{Context, Error, Result};
use crate::tools::{Program, Tools};

const START_TIMEOUT: Duration = Duration::from_secs(180);

/// Programs that run in one folder, where each has a `.log` and a `.pid` file.
pub(super) struct Processes {
    folder: PathBuf,
    children: Vec<(Program, Child)>,
}

impl Processes {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            children: Vec::new(),
        }
    }

    pub(super) fn start(
        &mut self,
        tools: &Tools,
        program: Program,
        flags: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<()> {
        let log_path = file(&self.folder, program, "log");
        let log = File::create(&log_path).on_path("write", &log_path)?;
        let child = Command::new(tools.path(program))
            .arg0(identity(&self.folder, program))
            .args(flags)
            .current_dir(&self.folder)
            // The user's proxy, kubeconfig and etcd settings are not meant for these programs.
            .env_clear()
            // etcd 3.4 refuses to start on Arm without this.
            .env("ETCD_UNSUPPORTED_ARCH", "arm64")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .kill_on_drop(true)
            .spawn()
            .on_path("run", tools.path(program))?;
        let pid = child.id().expect("the child has not been waited for");
        self.children.push((program, child));
        let pid_path = file(&self.folder, program, "pid");
        fs::write(&pid_path, pid.to_string()).on_path("write", &pid_path)
    }

    /// Waits until `program` is `ready`, unless any program exits first.
    pub(super) async fn wait_for(&mut self, program: Program, ready: impl Future) -> Result<()> {
        tokio::select! {
            error = self.exited() => Err(error),
            outcome = tokio::time::timeout(START_TIMEOUT, ready) => match outcome {
                Ok(_) => Ok(()),
                Err(_) => Err(self.failure(program, format!("was not ready after {START_TIMEOUT:?}"))),
            },
        }
    }

    /// Waits until one of the started programs exits.
    pub(super) async fn exited(&mut self) -> Error {
        let exits = self
            .children
            .iter_mut()
            .map(|(_, child)| Box::pin(child.wait()));
        let (status, index, _) = futures::future::select_all(exits).await;
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        self.failure(self.children[index].0, format!("stopped ({status})"))
    }

    /// Kills the programs and waits for them. Everything worth keeping is already in etcd's log.
    pub(super) async fn stop(&mut self) {
        while let Some((_, mut child)) = self.children.pop() {
            child.kill().await.ok();
        }
    }

    fn failure(&self, program: Program, problem: String) -> Error {
        let log = fs::read(file(&self.folder, program, "log")).unwrap_or_default();
        Error::program(program.name(), problem, &log)
    }
}

fn file(folder: &Path, program: Program, extension: &str) -> PathBuf {
    folder.join(program.name()).with_extension(extension)
}

/// A program's first argument, which tells it from any later process that is given the same pid.
fn identity(folder: &Path, program: Program) -> PathBuf {
    folder.join(program.name())
}

/// Kills the programs that a dead daemon started in `folder`, and waits for them.
pub(super) async fn end_orphans(folder: &Path) -> Result<()> {
    for program in Program::ALL {
        let recorded = fs::read_to_string(file(folder, program, "pid")).unwrap_or_default();
        let Some(pid) = recorded
            .parse::<u32>()
            .ok()
            .and_then(|pid| Pid::from_raw(pid.try_into().ok()?))
        else {
            continue;
        };
        let identity = identity(folder, program);
        let is_running = || {
            let arguments = fs::read(format!("/proc/{recorded}/cmdline")).unwrap_or_default();
            arguments.split(|byte| *byte == 0).next() == Some(identity.as_os_str().as_bytes())
        };
        while is_running() {
            match kill_process(pid, Signal::KILL) {
                Ok(()) | Err(rustix::io::Errno::SRCH) => {}
                denied => denied.context(format_args!("end {} ({recorded})", program.name()))?,
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_orphan_is_ended_but_not_a_stranger_with_a_recorded_pid() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let start = async |program, name: PathBuf| {
            let mut command = Command::new("sh");
            command
                .arg0(name)
                .args(["-c", "echo; read line"])
                .kill_on_drop(true);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let output = child.stdout.as_mut().unwrap();
            tokio::io::AsyncReadExt::read_u8(output).await.unwrap();
            fs::write(
                file(folder, program, "pid"),
                child.id().unwrap().to_string(),
            )
            .unwrap();
            child
        };
        let mut orphan = start(Program::Etcd, identity(folder, Program::Etcd)).await;
        let mut stranger = start(Program::ApiServer, "kube-apiserver".into()).await;
        end_orphans(folder).await.unwrap();
        // Waiting closes standard input, so a survivor exits by itself, with a code.
        assert_eq!(orphan.wait().await.unwrap().code(), None);
        assert_eq!(stranger.wait().await.unwrap().code(), Some(1));
    }
}
