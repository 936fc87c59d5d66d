//! A cluster's graph as it is being built.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use clusterwright_bootstrap::kubeadm::{self as boot, Role};
use clusterwright_engine::{Graph, Handle, Inputs, Inventory};
use clusterwright_nodes::{Waypoint, policy_for};
use clusterwright_rollout::{MachineId, Policy};
use clusterwright_spec::{
    Diagnostic, KubeadmCluster, KubernetesVersion, MachineSettings, Pool, Release, Spec,
};
use ipnet::Ipv4Net;
use serde_json::Value;

use crate::authority::AuthoritySpec;
use crate::control_plane::{Charter, ControlPlaneSpec, ROTATION_MARK};
use crate::vault::Vault;
use crate::{Authority, CONTROL_PLANE, Cloud, ControlPlane, Grants};

/// Stands in for what is not known yet when a script's size is checked. It is as long as a balancer's
/// name can be, and compresses as badly.
const SAMPLE_HOST: &str =
    "k3x9-qv7mzr2w-h5t8jd4n-b6yfc1plg-0a9e7d31c5b8f246.elb.ap-southeast-1.amazonaws.com";
const SAMPLE_HASH: &str = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";

/// What [`Cloud::draw`] reads and adds to.
pub struct Design<'a, C> {
    /// The file.
    pub spec: &'a Spec<KubeadmCluster>,
    /// What exists, the control plane included.
    pub live: &'a Inventory<C>,
    /// What should exist.
    pub graph: Graph<C>,
    /// The choices made for the file on earlier runs, and on this one.
    pub pins: BTreeMap<String, Value>,
    /// What the account shows to be wrong or doubtful in the file. With an error, no plan is made.
    pub findings: Vec<Diagnostic>,
    /// By pool, the machines that are to be replaced.
    pub outdated: BTreeMap<String, Vec<MachineId>>,
    cloud: &'a C,
    vault: &'a Vault,
    authority: Handle<Authority<C>>,
    release: Release,
}

/// Where the API serves: DNS names or addresses, or ids that stand for them in a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiHosts {
    /// For the cluster's own machines.
    pub internal: String,
    /// For everyone else.
    pub public: String,
}

/// A machine's script, but for what other resources must tell it.
#[derive(Clone)]
pub struct Recipe<C> {
    machine: boot::Machine,
    authority: Handle<Authority<C>>,
}

impl<C: Cloud> Recipe<C> {
    /// The machine, for use while describing a resource.
    pub fn machine(&self, inputs: &Inputs<'_, C>, api_host: &str) -> boot::Machine {
        let authority = inputs.get(&self.authority);
        let mut machine = self.machine.clone();
        let certificate = authority.and_then(|it| it.certificate.as_ref());
        machine.cluster.authority_hash = certificate.map_or_else(
            || format!("(new {})", self.authority.key()),
            |it| it.hash.clone(),
        );
        api_host.clone_into(&mut machine.cluster.api_host);
        machine
    }
}

impl<'a, C: Cloud> Design<'a, C> {
    pub(crate) fn new(
        cloud: &'a C,
        vault: &'a Vault,
        spec: &'a Spec<KubeadmCluster>,
        live: &'a Inventory<C>,
        pins: BTreeMap<String, Value>,
    ) -> Self {
        let state = live
            .get::<ControlPlane<C>>(cloud.cluster())
            .map(|it| &it.state);
        let is_in_use = state.is_some_and(|it| !it.seats.is_empty());
        let mut graph = Graph::default();
        let authority = graph.add(cloud.cluster(), move |_| AuthoritySpec {
            is_in_use,
            cloud: PhantomData,
        });
        let running = state.and_then(|it| it.charter.as_ref()?.version.parse().ok());
        let usual = Release {
            version: KubernetesVersion::DEFAULT,
            patch: None,
        };
        let mut releases = spec.cluster.version.into_iter().chain(running);
        let release = match cloud.context().wishes.waypoint {
            None => releases.next().unwrap_or(usual),
            Some(Waypoint { version, .. }) => (releases.find(|it| it.version == version))
                .unwrap_or(Release {
                    version,
                    patch: None,
                }),
        };
        Self {
            spec,
            live,
            graph,
            pins,
            findings: Vec::new(),
            outdated: BTreeMap::new(),
            cloud,
            vault,
            authority,
            release,
        }
    }

    /// The cluster's keys. They go last, so whatever waits for them never exists without them.
    pub fn authority(&self) -> Handle<Authority<C>> {
        self.authority.clone()
    }

    /// What the machines' identities must be allowed, and no more.
    pub fn grants(&self) -> Grants {
        self.vault.grants()
    }

    /// The range to admit to the API for this run alone, unless the file trusts it anyway.
    pub fn temporary_access(&self) -> Option<Ipv4Net> {
        let trusted = &self.spec.cluster.access.trusted;
        let asked = self.cloud.context().wishes.temporary_access;
        asked.filter(|asked| !trusted.iter().any(|it| it.contains(asked)))
    }

    /// Makes a finding of the pods' or the Services' range if it overlaps an existing network's.
    pub fn keep_ranges_clear_of(&mut self, taken: &[Ipv4Net], network: &str) {
        let ranges = self.spec.cluster.ranges;
        for (field, range) in [("podCIDR", ranges.pods), ("serviceCIDR", ranges.services)] {
            if let Some(other) = taken
                .iter()
                .find(|it| it.contains(&range) || range.contains(*it))
            {
                self.findings.push(self.spec.error_at(
                    &format!("spec.network.{field}"),
                    format!("{range} overlaps {other} of {network}"),
                    format!("set `{field}` to a range that the network does not use"),
                ));
            }
        }
    }

    /// How a pool's nodes are replaced.
    pub fn policy(&self, pool: &Pool) -> Policy {
        let context = self.cloud.context();
        policy_for(&pool.rollout, &context.wishes, context.budgets)
    }

    /// The rotation that a pool is to reach, given the one that it launches if it exists.
    pub fn rotation(&mut self, pool: &str, now: Option<u32>) -> u32 {
        self.cloud
            .context()
            .wishes
            .rotation(pool, now, &mut self.pins)
    }

    /// The live control plane.
    pub fn control_plane(&self) -> Option<&'a ControlPlane<C>> {
        self.live.get(self.cloud.cluster())
    }

    /// The script of a pool's machines. One that the cloud would find too long is a finding.
    pub fn recipe(&mut self, pool: &Pool) -> Recipe<C> {
        let role = Role::Worker {
            pool: pool.name.clone(),
            labels: pool.labels.clone(),
            taints: pool.taints.clone(),
        };
        self.recipe_for(role, &pool.machine, &pool.field)
    }

    /// Adds the control plane, spread over `zones`. `describe` must use everything that a new machine
    /// needs in order to work: its way out, its permissions, the firewall and the balancers.
    pub fn add_control_plane(
        &mut self,
        zones: Vec<String>,
        describe: impl Fn(&Inputs<C>) -> (C::Launch, ApiHosts) + Send + Sync + 'static,
    ) -> Handle<ControlPlane<C>> {
        let cluster = &self.spec.cluster;
        let wanted = &cluster.control_plane;
        let role = Role::ControlPlane {
            is_founder: false,
            restore_from: None,
            public_host: SAMPLE_HOST.chars().rev().collect(),
            snapshot_interval: wanted.snapshot_interval,
            snapshots_kept: wanted.snapshots_kept,
        };
        let recipe = self.recipe_for(role, &wanted.machine, "spec.controlPlane");
        let charter = Charter {
            version: self.release.to_string(),
            machines: wanted.count,
            api_port: cluster.access.api_port,
            pod_range: cluster.ranges.pods.to_string(),
            service_range: cluster.ranges.services.to_string(),
            certificate_seconds: cluster.kubeadm.certificate_lifetime.as_secs(),
            snapshot_seconds: wanted.snapshot_interval.as_secs(),
            leaving: None,
            moving: None,
            restoring: None,
        };
        let machines = self
            .control_plane()
            .into_iter()
            .flat_map(|it| it.seats())
            .filter_map(|it| it.machine.as_ref());
        let now = machines
            .filter_map(|it| it.marks.get(ROTATION_MARK)?.parse().ok())
            .max();
        let snapshot = self.cloud.context().wishes.restore.clone();
        // The rotation tells a rerun that a restore is done, so it needs one even with no machine left.
        let rotation = self.rotation(CONTROL_PLANE, now.or(snapshot.as_ref().map(|_| 0)));
        self.graph.add(self.cloud.cluster(), move |inputs| {
            let (launch, hosts) = describe(inputs);
            let mut machine = recipe.machine(inputs, &hosts.internal);
            if let Role::ControlPlane { public_host, .. } = &mut machine.role {
                *public_host = hosts.public;
            }
            ControlPlaneSpec {
                charter: charter.clone(),
                zones: zones.clone(),
                launch,
                machine,
                rotation,
                snapshot: snapshot.clone(),
            }
        })
    }

    fn recipe_for(&mut self, role: Role, settings: &MachineSettings, field: &str) -> Recipe<C> {
        let cluster = &self.spec.cluster;
        let machine = boot::Machine {
            cluster: boot::Cluster {
                name: cluster.name.clone(),
                cloud: C::VENDOR,
                folder: self.vault.folder.clone(),
                api_host: SAMPLE_HOST.to_owned(),
                api_port: cluster.access.api_port,
                authority_hash: SAMPLE_HASH.to_owned(),
                release: self.release,
                ranges: cluster.ranges,
                login: cluster.access.login.clone(),
                kubeadm: cluster.kubeadm.clone(),
            },
            role,
            settings: settings.clone(),
        };
        let problem = match C::VENDOR {
            boot::Cloud::Ec2 => machine.user_data().err(),
            boot::Cloud::Gce => machine.startup_script().err(),
        };
        let field = format!("{field}.scripts");
        (self.findings).extend(problem.map(|it| self.spec.error_at(&field, it.message, it.remedy)));
        Recipe {
            machine,
            authority: self.authority.clone(),
        }
    }
}
