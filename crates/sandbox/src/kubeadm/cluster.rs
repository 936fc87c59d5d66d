//! What one run of `kubeadm init` made. It lasts as long as some disk holds its data.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::authority::Authority;
use super::etcd::Etcd;
use super::header::{Header, minor};
use crate::provider::{EtcdHistory, HostedCluster, ManagedAddon, SelfManaged};

/// Starts the id of each of these clusters.
pub(super) const ID_PREFIX: &str = "kubeadm";

pub(super) struct Cluster {
    pub(super) id: String,
    pub(super) name: String,
    /// The bucket and the folder.
    pub(super) home: (String, String),
    pub(super) authority: Authority,
    /// The minor version of the oldest control plane machine that serves, or last did.
    pub(super) version: String,
    /// The release that kube-proxy and CoreDNS are from, such as `v1.34.3`.
    pub(super) published: String,
    pub(super) public_hosts: BTreeSet<String>,
    pub(super) etcd: Etcd,
    /// Where its programs serve or why they never will, once that is known.
    pub(super) programs: Option<Result<String, String>>,
    pub(super) next_snapshot: Duration,
    /// Those on the schedule, which take the slots in turn.
    pub(super) snapshots_taken: u64,
    pub(super) history: EtcdHistory,
    pub(super) is_gone: bool,
    /// Whether its founder has since initialised another cluster.
    pub(super) is_superseded: bool,
    service_cidr: String,
    /// When each join token expires.
    pub(super) tokens: BTreeMap<String, Duration>,
    quorum_lost: Option<Duration>,
    longest_outage: Duration,
}

impl Cluster {
    pub(super) fn new(id: String, founder: &Header, authority: Authority, now: Duration) -> Self {
        Self {
            id,
            name: founder.cluster_name().to_owned(),
            home: (founder.bucket.clone(), founder.folder.clone()),
            authority,
            version: founder.minor_version(),
            public_hosts: BTreeSet::new(),
            etcd: Etcd::default(),
            programs: None,
            next_snapshot: now,
            snapshots_taken: 0,
            history: EtcdHistory::default(),
            published: founder.kubelet_version(),
            is_gone: false,
            is_superseded: false,
            service_cidr: founder.service_cidr.clone(),
            tokens: BTreeMap::new(),
            quorum_lost: None,
            longest_outage: Duration::ZERO,
        }
    }

    pub(super) fn hosted(&self) -> HostedCluster {
        // Whoever asks for objects by the cluster's name must get those that users now see.
        let suffix = if self.is_superseded {
            " (superseded)"
        } else {
            ""
        };
        HostedCluster {
            id: self.id.clone(),
            name: format!("{}{suffix}", self.name),
            version: self.version.clone(),
            service_cidr: self.service_cidr.clone(),
            public_endpoint: true,
            addons: vec!["coredns".into(), "kube-proxy".into()],
            self_managed: Some(SelfManaged {
                authority: self.authority.certificate.clone(),
                authority_key: self.authority.key.clone(),
                public_hosts: self.public_hosts.iter().cloned().collect(),
            }),
        }
    }

    pub(super) fn addons(&self) -> Vec<ManagedAddon> {
        let coredns = match minor(&self.published) {
            ..=32 => "v1.11.3",
            33 => "v1.12.0",
            _ => "v1.12.1",
        };
        let addon = |(name, tag): (&str, &str)| ManagedAddon {
            name: name.into(),
            image_tag: Some(tag.into()),
            overwrite: true,
            ..ManagedAddon::default()
        };
        [("coredns", coredns), ("kube-proxy", &self.published)]
            .map(addon)
            .into()
    }

    pub(super) fn make_token(&mut self, maker: &str, at: Duration, life: Duration) -> String {
        let digest = hex::encode(Sha256::digest(format!("{} {maker} {at:?}", self.id)));
        let token = format!("{}.{}", &digest[..6], &digest[6..22]);
        self.tokens.retain(|_, expires| *expires > at);
        self.tokens.insert(token.clone(), at + life);
        token
    }

    pub(super) fn check_token(&self, token: &str, now: Duration) -> Result<(), String> {
        match self.tokens.get(token) {
            Some(expires) if *expires > now => Ok(()),
            _ => Err("the join token is invalid for this cluster or has expired".into()),
        }
    }

    /// Call this after each election.
    pub(super) fn note_quorum(&mut self, now: Duration) {
        self.longest_outage = self.longest_without_quorum(now);
        self.quorum_lost =
            (self.etcd.leader.is_none() && !self.is_gone).then(|| self.quorum_lost.unwrap_or(now));
    }

    pub(super) fn longest_without_quorum(&self, now: Duration) -> Duration {
        let current = self.quorum_lost.map(|since| now - since);
        self.longest_outage.max(current.unwrap_or_default())
    }
}
