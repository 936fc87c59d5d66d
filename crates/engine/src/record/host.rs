//! Telling whether a lease's holder still runs.

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// The machine and process that a run is in.
pub trait Host: Send + Sync {
    /// The machine's name, for people.
    fn name(&self) -> String;

    /// Equal for two runs only if process ids mean the same to both.
    fn process_table(&self) -> String;

    /// This process's id.
    fn process(&self) -> u32;

    /// Whether a process of this table is running.
    fn is_running(&self, process: u32) -> bool;

    /// Sixteen hexadecimal digits that no other call returns.
    fn unique_id(&self) -> String;
}

/// The real machine.
#[derive(Debug, Clone, Copy)]
pub struct LocalHost;

impl Host for LocalHost {
    fn name(&self) -> String {
        gethostname::gethostname().to_string_lossy().into_owned()
    }

    /// Containers and cloned machines can share a name. On Linux, the boot and the process
    /// namespace tell them apart.
    fn process_table(&self) -> String {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        format!("{} {} {}", self.name(), boot.trim(), namespace.display())
    }

    fn process(&self) -> u32 {
        std::process::id()
    }

    fn is_running(&self, process: u32) -> bool {
        let Some(pid) = process.try_into().ok().and_then(Pid::from_raw) else {
            return false;
        };
        // A killed process keeps its id until its parent collects it.
        let status = std::fs::read_to_string(format!("/proc/{process}/status"));
        let is_zombie = status.is_ok_and(|status| status.contains("\nState:\tZ"));
        test_kill_process(pid) != Err(Errno::SRCH) && !is_zombie
    }

    fn unique_id(&self) -> String {
        format!("{:016x}", fastrand::u64(..))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_runs_until_it_is_killed() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        assert!(LocalHost.is_running(child.id()));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!LocalHost.is_running(child.id()));
    }
}
