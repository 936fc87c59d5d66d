//! The script with which a machine becomes a node of a self-managed cluster.
//!
//! `docs/kubeadm-machines.md` says what it does. `script` assembles it from `scripts/`,
//! `configuration` writes kubeadm's input, and `fingerprint` tells when a machine must be replaced.

mod configuration;
mod fingerprint;
mod script;

use std::collections::BTreeMap;
use std::time::Duration;

use clusterwright_spec::{KubeadmSettings, Login, MachineSettings, Ranges, Release, Taint};

use crate::{Problem, Setting, UserData};

/// The label that names a node's pool, or `control-plane`.
pub const POOL_LABEL: &str = "clusterwright.io/pool";

/// GCE's limit on one value of metadata.
const STARTUP_SCRIPT_BYTES: usize = 256 << 10;

/// A machine that is to be a node. It holds no secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Machine {
    /// Its cluster.
    pub cluster: Cluster,
    /// What it does there.
    pub role: Role,
    /// What the file says of it.
    pub settings: MachineSettings,
}

/// What all machines of a cluster are told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cluster {
    /// Its name.
    pub name: String,
    /// Its cloud.
    pub cloud: Cloud,
    /// Its folder in the record's bucket.
    pub folder: Folder,
    /// The DNS name or address of the API's internal balancer.
    pub api_host: String,
    /// The API's port.
    pub api_port: u16,
    /// `sha256:` and the hash of the certificate authority's public key.
    pub authority_hash: String,
    /// The version to run.
    pub release: Release,
    /// Its address ranges.
    pub ranges: Ranges,
    /// Who may log in.
    pub login: Option<Login>,
    /// How kubeadm is installed and run.
    pub kubeadm: KubeadmSettings,
}

/// A cloud that rents out machines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cloud {
    /// Amazon EC2.
    Ec2,
    /// Google Compute Engine.
    Gce,
}

/// A folder in a bucket.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    /// The bucket's name.
    pub bucket: String,
    /// The bucket's region, which S3's signatures name.
    pub region: String,
    /// Letters, digits and `._-/`, with no slash at either end.
    pub path: String,
}

/// What a machine does in its cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// It runs the API and etcd.
    ControlPlane {
        /// Whether it may initialise a cluster that is still new.
        is_founder: bool,
        /// The snapshot that it starts etcd from, if its disk is empty.
        restore_from: Option<String>,
        /// The DNS name or address of the API's public balancer.
        public_host: String,
        /// The time between snapshots of etcd.
        snapshot_interval: Duration,
        /// How many are kept.
        snapshots_kept: u32,
    },
    /// It runs workloads.
    Worker {
        /// Its pool's name.
        pool: String,
        /// Its node's labels.
        labels: BTreeMap<String, String>,
        /// Its node's taints.
        taints: Vec<Taint>,
    },
}

impl Cloud {
    /// The device name to attach etcd's disk with.
    pub fn etcd_device(self) -> &'static str {
        match self {
            Self::Ec2 => "sdf",
            Self::Gce => "etcd",
        }
    }

    /// The device name to attach one of [`MachineSettings::disks`] with.
    pub fn disk_device(self, index: usize) -> String {
        match self {
            Self::Ec2 => format!("sd{}", ('g'..='z').nth(index).unwrap_or('z')),
            Self::Gce => format!("disk-{}", index + 1),
        }
    }
}

impl Machine {
    /// The script as EC2's user data.
    pub fn user_data(&self) -> Result<UserData, Problem> {
        UserData::compressed(&self.script())
    }

    /// The script as GCE's `startup-script`.
    pub fn startup_script(&self) -> Result<String, Problem> {
        let script = self.script();
        if script.len() <= STARTUP_SCRIPT_BYTES {
            return Ok(script);
        }
        Err(Setting::Size.problem(
            format!(
                "the startup script is {} bytes, and the limit is {STARTUP_SCRIPT_BYTES}",
                script.len()
            ),
            "move long scripts into the image, or have a short script download them",
        ))
    }

    fn is_control_plane(&self) -> bool {
        matches!(self.role, Role::ControlPlane { .. })
    }

    /// The patches that concern it. A worker has only a kubelet.
    fn patches(&self) -> impl Iterator<Item = &clusterwright_spec::KubeadmPatch> {
        let patches = self.cluster.kubeadm.patches.iter();
        patches.filter(|it| self.is_control_plane() || it.target == "kubeletconfiguration")
    }

    /// As the kubelet's flag has them.
    fn labels(&self) -> String {
        let (pool, labels) = match &self.role {
            Role::ControlPlane { .. } => ("control-plane", None),
            Role::Worker { pool, labels, .. } => (pool.as_str(), Some(labels)),
        };
        let labels = labels.into_iter().flatten();
        let labels = labels.map(|(key, value)| format!(",{key}={value}"));
        format!("{POOL_LABEL}={pool}{}", String::from_iter(labels))
    }

    fn taints(&self) -> &[Taint] {
        match &self.role {
            Role::ControlPlane { .. } => &[],
            Role::Worker { taints, .. } => taints,
        }
    }
}
