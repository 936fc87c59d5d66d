//! Tells whether a running machine is as good as a new one would be.
//!
//! Like the fingerprints of EKS nodes, these are stored, so the names and the encoding never change.

use serde_json::json;

use super::{Cluster, Machine, Role};
use crate::fingerprint::digest;

impl Machine {
    /// `v1-` and 16 hex digits, over all that the script leaves on a machine.
    ///
    /// Labels and taints change in place, so they do not count. Nor does what only matters while a
    /// machine starts, such as where its packages come from, nor the rendered bytes.
    pub fn fingerprint(&self) -> String {
        let Cluster {
            name: _,
            cloud: _,
            folder,
            api_host,
            api_port,
            authority_hash,
            release,
            ranges,
            login,
            kubeadm,
        } = &self.cluster;
        let settings = &self.settings;
        let patches = (self.patches()).map(|it| json!([it.target, it.patch_type, it.content]));
        let mut inputs = vec![
            ("folder", json!([folder.bucket, folder.path])),
            ("api", json!([api_host, api_port])),
            ("authority", json!(authority_hash)),
            ("release", json!(release.to_string())),
            ("pods", json!(ranges.pods.to_string())),
            ("login", json!(login.as_ref().map(|it| [&it.user, &it.key]))),
            ("images", json!(kubeadm.image_repository)),
            ("patches", patches.collect()),
            (
                "mounts",
                settings.disks.iter().map(|it| json!(it.1)).collect(),
            ),
            ("before", json!(settings.before)),
            ("after", json!(settings.after)),
            ("environment", json!(Vec::from_iter(&settings.environment))),
        ];
        if let Role::ControlPlane {
            is_founder: _,
            restore_from: _,
            public_host,
            snapshot_interval,
            snapshots_kept,
        } = &self.role
        {
            inputs.extend([
                ("publicHost", json!(public_host)),
                (
                    "snapshots",
                    json!([snapshot_interval.as_secs(), snapshots_kept]),
                ),
                ("etcd", json!(kubeadm.etcd_tag)),
                ("coredns", json!(kubeadm.coredns_tag)),
                ("skipped", json!(kubeadm.skip_init_phases)),
                ("tokens", json!(kubeadm.token_lifetime.as_secs())),
                (
                    "certificates",
                    json!(kubeadm.certificate_lifetime.as_secs()),
                ),
            ]);
        }
        digest(inputs)
    }
}
