//! A user's shell, with a home of its own and no way to a real cloud.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ec2::config::{Credentials, SharedCredentialsProvider};
use clusterwright_testbed::{python_with, repository};
use serde_json::{Value, json};

pub struct Shell {
    home: tempfile::TempDir,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is running.
pub struct Running {
    pub child: Child,
    stderr: String,
    lines: std::io::Lines<BufReader<std::process::ChildStderr>>,
}

impl Shell {
    /// Has `examples/eks.yaml` as `eks.yaml`.
    pub fn new() -> Self {
        Self::with_example("eks.yaml")
    }

    /// Has another example as `eks.yaml`.
    pub fn with_example(name: &str) -> Self {
        let shell = Self {
            home: tempfile::Builder::new()
                .prefix("it's a home ")
                .tempdir()
                .unwrap(),
        };
        std::fs::copy(
            repository().join("examples").join(name),
            shell.path("eks.yaml"),
        )
        .unwrap();
        shell
    }

    /// Adds the example of a platform, as the folder `platform`.
    pub fn add_platform(&self) {
        let example = repository().join("examples/platform");
        Ran::of(
            Command::new("cp")
                .arg("-R")
                .args([example, self.path("platform")]),
        )
        .ok();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn edit(&self, from: &str, to: &str) {
        self.edit_file("eks.yaml", from, to);
    }

    pub fn edit_file(&self, name: &str, from: &str, to: &str) {
        let text = std::fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(from));
        std::fs::write(self.path(name), text.replace(from, to)).unwrap();
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        for (name, _) in std::env::vars().filter(|(name, _)| {
            ["AWS_", "CLOUDSDK_", "GOOGLE_"]
                .iter()
                .any(|it| name.starts_with(it))
                || name.ends_with("_PROXY")
        }) {
            command.env_remove(name);
        }
        (command.args(shlex::split(arguments).unwrap()))
            .current_dir(&self.home)
            .env("HOME", self.home.path())
            .env("CLUSTERWRIGHT_HOME", self.path("data"))
            .env("CLUSTERWRIGHT_TOOLS", tools())
            .env_remove("KUBECONFIG")
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("GCE_METADATA_HOST", "127.0.0.1:9")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(env!("CARGO_BIN_EXE_clusterwright")), arguments)
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn feed(&self, arguments: &str, input: &[u8]) -> Ran {
        let mut running = Running::start(self.command(arguments).stdin(Stdio::piped()));
        // The program may rightly stop reading.
        running.child.stdin.take().unwrap().write_all(input).ok();
        running.finish()
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::start(&mut self.command(arguments))
    }

    /// Runs a program as a user would after `eval "$(clusterwright sandbox env)"`.
    pub fn run_in_sandbox_env(&self, program: &Command, arguments: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            r#"eval "$("$0" sandbox env)" && exec "$@""#,
            env!("CARGO_BIN_EXE_clusterwright"),
        ]);
        shell.arg(program.get_program()).args(program.get_args());
        Ran::of(&mut self.prepare(shell, arguments))
    }

    /// Runs a Bash script that stops at its first failure. It finds `clusterwright`, `eksctl` as a link to
    /// that, `aws` and `kubectl` on its path.
    pub fn script(&self, script: &str) -> Option<Ran> {
        let (aws, folder) = (aws_cli()?, self.path("bin"));
        if std::fs::create_dir(&folder).is_ok() {
            let (binary, kubectl) = (
                Path::new(env!("CARGO_BIN_EXE_clusterwright")),
                self.kubectl_command(""),
            );
            for (name, program) in [
                ("clusterwright", binary),
                ("eksctl", binary),
                ("kubectl", kubectl.get_program().as_ref()),
            ] {
                std::os::unix::fs::symlink(program, folder.join(name)).unwrap();
            }
            let python = shlex::try_quote(aws.get_program().to_str().unwrap()).unwrap();
            std::fs::write(
                folder.join("aws"),
                format!("#!/bin/sh\nexec {python} -m awscli \"$@\"\n"),
            )
            .unwrap();
            std::fs::set_permissions(folder.join("aws"), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let mut bash = Command::new("bash");
        bash.args([
            "-euxo",
            "pipefail",
            "-c",
            &format!("PATH=$HOME/bin:$PATH\n{script}"),
        ]);
        Some(Ran::of(&mut self.prepare(bash, "")))
    }

    /// Leads the SDK to the sandbox.
    pub fn sdk_config(&self) -> SdkConfig {
        let variable = |name| {
            self.run_in_sandbox_env(&Command::new("printenv"), name)
                .ok()
        };
        let credentials = Credentials::new(
            variable("AWS_ACCESS_KEY_ID").trim(),
            "dummy",
            None,
            None,
            "sandbox",
        );
        (SdkConfig::builder().behavior_version(BehaviorVersion::latest()))
            .endpoint_url(variable("AWS_ENDPOINT_URL").trim())
            .region(Region::new("us-west-2"))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .build()
    }

    pub fn helm(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.prepare(Command::new("helm"), arguments))
    }

    pub fn kubectl(&self, arguments: &str) -> String {
        Ran::of(&mut self.kubectl_command(arguments)).ok()
    }

    /// Applies a list of objects.
    pub fn create(&self, objects: Value) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        std::fs::write(self.path("objects.json"), list.to_string()).unwrap();
        self.kubectl("apply -f objects.json");
    }

    pub fn kubectl_command(&self, arguments: &str) -> Command {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let tools = runtime
            .block_on(clusterwright_sandbox::install_tools(&tools(), "1.34"))
            .unwrap();
        self.prepare(Command::new(tools.kubectl()), arguments)
    }

    /// The operations of the mutating calls that the sandbox has accepted.
    pub fn writes(&self) -> Vec<String> {
        let calls = self.run("sandbox calls").ok();
        let calls = calls
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let accepted =
            calls.filter(|call| call["mutating"] == true && call["status"].as_u64() < Some(300));
        accepted
            .map(|call| call["operation"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.run("sandbox down");
    }
}

/// The `aws` command, unless it is missing.
pub fn aws_cli() -> Option<Command> {
    let mut python = python_with("awscli")?;
    python.args(["-m", "awscli"]);
    Some(python)
}

fn tools() -> PathBuf {
    let chosen = std::env::var_os("CLUSTERWRIGHT_TOOLS").map(PathBuf::from);
    chosen.unwrap_or_else(|| PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("../tools"))
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails_saying(&self, parts: &[&str]) {
        let is_said = |part: &&str| self.stderr.contains(part);
        assert!(
            self.code == Some(1) && parts.iter().all(is_said),
            "{parts:?} in {self:#?}"
        );
    }
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        Self {
            child,
            stderr: String::new(),
            lines,
        }
    }

    /// Waits for a line of progress with both parts.
    #[track_caller]
    pub fn until(&mut self, resource: &str, state: &str) {
        for line in self.lines.by_ref().map(Result::unwrap) {
            self.stderr.extend([&line, "\n"]);
            if line.contains(resource) && line.contains(state) {
                return;
            }
        }
        panic!("{resource} was never {state}:\n{}", self.stderr);
    }

    pub fn finish(mut self) -> Ran {
        self.stderr
            .extend(self.lines.map(|line| line.unwrap() + "\n"));
        let output = self.child.wait_with_output().unwrap();
        Ran {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: self.stderr,
        }
    }
}
