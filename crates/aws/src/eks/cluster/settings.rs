//! The control plane's settings that a file may leave open, as EKS has them and as a file states them.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types;
use clusterwright_engine::{Diff, Edits};
use clusterwright_spec::{EgressMode, EksCluster, GoDuration, SupportType};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Cluster;

pub(super) const AWS_MANAGED: &str = "AWS_MANAGED";

/// Plans and claims know each setting by its name here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) log_types: BTreeSet<String>,
    pub(crate) security_groups: BTreeSet<String>,
    pub(crate) egress_mode: String,
    pub(crate) support_type: String,
    pub(crate) zonal_shift: bool,
    pub(crate) scaling_tier: String,
    pub(crate) event_ttl: String,
    pub(crate) min_node_port: i32,
    pub(crate) max_node_port: i32,
    pub(crate) scoring_strategy: String,
    pub(crate) scoring_weights: BTreeMap<String, i32>,
    pub(crate) autoscaler_sync_period: String,
    pub(crate) remote_node_networks: BTreeSet<String>,
    pub(crate) remote_pod_networks: BTreeSet<String>,
    pub(crate) auto_mode: bool,
    pub(crate) node_pools: BTreeSet<String>,
    pub(crate) node_role: Option<String>,
}

/// The settings that a file states, by their names in [`Settings`].
#[derive(Debug, Clone, Default)]
pub(crate) struct StatedSettings(BTreeMap<&'static str, Value>);

/// The nodes that EKS itself provides.
pub(crate) struct AutoModeSpec {
    pub(crate) is_on: bool,
    pub(crate) node_pools: BTreeSet<String>,
    pub(crate) node_role: Option<String>,
}

/// What a cluster has unless it is told otherwise.
impl Default for Settings {
    fn default() -> Self {
        Self {
            log_types: BTreeSet::new(),
            security_groups: BTreeSet::new(),
            egress_mode: AWS_MANAGED.to_owned(),
            support_type: "EXTENDED".to_owned(),
            zonal_shift: false,
            scaling_tier: "standard".to_owned(),
            event_ttl: "1h".to_owned(),
            min_node_port: 30_000,
            max_node_port: 32_767,
            scoring_strategy: "LeastAllocated".to_owned(),
            scoring_weights: ["cpu", "memory"].map(|it| (it.to_owned(), 1)).into(),
            autoscaler_sync_period: "15s".to_owned(),
            remote_node_networks: BTreeSet::new(),
            remote_pod_networks: BTreeSet::new(),
            auto_mode: false,
            node_pools: BTreeSet::new(),
            node_role: None,
        }
    }
}

impl Settings {
    pub(super) fn read(cluster: &types::Cluster) -> Self {
        let logs = cluster
            .logging()
            .into_iter()
            .flat_map(|it| it.cluster_logging());
        let logs = logs
            .filter(|it| it.enabled == Some(true))
            .flat_map(|it| it.types());
        let (network, remote) = (
            cluster.resources_vpc_config(),
            cluster.remote_network_config(),
        );
        let server = cluster.kube_api_server_config();
        let ports = server.and_then(|it| it.service_node_port_range());
        let scoring = (cluster.kube_scheduler_config())
            .and_then(|it| it.node_resources_fit()?.scoring_strategy());
        let weights = scoring.into_iter().flat_map(|it| it.resources());
        let weights = BTreeMap::from_iter(
            weights.filter_map(|it| Some((it.name()?, it.weight.unwrap_or(1)))),
        );
        let autoscaler = (cluster.kube_controller_manager_config())
            .and_then(|it| it.horizontal_pod_autoscaler_controller_config());
        let period = autoscaler.and_then(|it| it.horizontal_pod_autoscaler_sync_period());
        let duration = |text: Option<&str>| Some(in_one_unit(&GoDuration::parse(text?)?));
        let compute = cluster
            .compute_config()
            .filter(|it| it.enabled == Some(true));
        Self::default().with([
            (
                "logTypes",
                json!(Vec::from_iter(logs.map(|it| it.as_str()))),
            ),
            (
                "securityGroups",
                json!(network.map(|it| it.security_group_ids())),
            ),
            (
                "egressMode",
                json!(network.and_then(|it| Some(it.control_plane_egress_mode()?.as_str()))),
            ),
            (
                "supportType",
                json!(
                    cluster
                        .upgrade_policy()
                        .and_then(|it| Some(it.support_type()?.as_str()))
                ),
            ),
            (
                "zonalShift",
                json!(cluster.zonal_shift_config().and_then(|it| it.enabled)),
            ),
            (
                "scalingTier",
                json!(
                    cluster
                        .control_plane_scaling_config()
                        .and_then(|it| Some(it.tier()?.as_str()))
                ),
            ),
            (
                "eventTtl",
                json!(duration(server.and_then(|it| it.event_ttl()))),
            ),
            ("minNodePort", json!(ports.map(|it| it.min_port))),
            ("maxNodePort", json!(ports.map(|it| it.max_port))),
            (
                "scoringStrategy",
                json!(scoring.and_then(|it| Some(it.r#type()?.as_str()))),
            ),
            (
                "scoringWeights",
                json!(Some(weights).filter(|it| !it.is_empty())),
            ),
            ("autoscalerSyncPeriod", json!(duration(period))),
            (
                "remoteNodeNetworks",
                json!(remote.map(|it| Vec::from_iter(
                    it.remote_node_networks().iter().flat_map(|it| it.cidrs())
                ))),
            ),
            (
                "remotePodNetworks",
                json!(remote.map(|it| Vec::from_iter(
                    it.remote_pod_networks().iter().flat_map(|it| it.cidrs())
                ))),
            ),
            ("autoMode", json!(compute.is_some())),
            ("nodePools", json!(compute.map(|it| it.node_pools()))),
            ("nodeRole", json!(compute.and_then(|it| it.node_role_arn()))),
        ])
    }

    /// These settings after the edits.
    pub(super) fn edited(&self, edits: &Edits) -> Self {
        let fields = self.fields();
        self.with(
            fields
                .keys()
                .filter_map(|it| Some((it.as_str(), edits.wanted(it)?))),
        )
    }

    /// The ids that the settings refer to.
    pub(super) fn ids(&self) -> impl Iterator<Item = &str> {
        self.security_groups
            .iter()
            .chain(&self.node_role)
            .map(String::as_str)
    }

    /// A null leaves a setting as it is.
    fn with<'a>(&self, values: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let mut fields = self.fields();
        for (name, value) in values.into_iter().filter(|(_, it)| !it.is_null()) {
            *fields.get_mut(name).expect("the name of a setting") = value;
        }
        serde_json::from_value(json!(fields)).expect("values of the settings' types")
    }

    fn fields(&self) -> BTreeMap<String, Value> {
        serde_json::from_value(json!(self)).expect("a struct is a map")
    }
}

impl StatedSettings {
    pub(crate) fn of(file: &EksCluster) -> Self {
        let (plane, remote) = (&file.control_plane, file.connectivity.remote.as_ref());
        let components = &plane.components;
        let logs = plane.logging.types.as_ref();
        let egress = plane.egress.map(|it| match it {
            EgressMode::AwsManaged => AWS_MANAGED,
            EgressMode::CustomerRouted => "CUSTOMER_ROUTED",
        });
        let support = plane.support.map(|it| match it {
            SupportType::Standard => "STANDARD",
            SupportType::Extended => "EXTENDED",
        });
        let weights = components.scoring_weights.iter();
        let weights = BTreeMap::from_iter(weights.map(|it| (&it.name, it.weight.unwrap_or(1))));
        let ranges =
            |cidrs: &[ipnet::Ipv4Net]| BTreeSet::from_iter(cidrs.iter().map(ToString::to_string));
        Self(BTreeMap::from([
            (
                "logTypes",
                json!(logs.map(|it| BTreeSet::from_iter(it.iter().map(|it| it.name())))),
            ),
            ("egressMode", json!(egress)),
            ("supportType", json!(support)),
            ("zonalShift", json!(plane.zonal_shift)),
            ("scalingTier", json!(plane.scaling_tier)),
            (
                "eventTtl",
                json!(components.event_ttl.as_ref().map(in_one_unit)),
            ),
            ("minNodePort", json!(components.min_node_port)),
            ("maxNodePort", json!(components.max_node_port)),
            ("scoringStrategy", json!(components.scoring_strategy)),
            (
                "scoringWeights",
                json!(Some(weights).filter(|it| !it.is_empty())),
            ),
            (
                "autoscalerSyncPeriod",
                json!(components.autoscaler_sync_period.as_ref().map(in_one_unit)),
            ),
            (
                "remoteNodeNetworks",
                json!(remote.map(|it| ranges(&it.nodes))),
            ),
            (
                "remotePodNetworks",
                json!(remote.map(|it| ranges(&it.pods))),
            ),
        ]))
    }

    /// Adds the settings that name other resources.
    pub(crate) fn and(
        mut self,
        security_groups: BTreeSet<String>,
        auto_mode: Option<AutoModeSpec>,
    ) -> Self {
        let groups = Some(security_groups).filter(|it| !it.is_empty());
        self.0.insert("securityGroups", json!(groups));
        if let Some(it) = auto_mode {
            self.0.insert("autoMode", json!(it.is_on));
            self.0.insert("nodePools", json!(it.node_pools));
            self.0.insert("nodeRole", json!(it.node_role));
        }
        self
    }

    /// The settings of a new cluster.
    pub(super) fn over_defaults(&self) -> Settings {
        Settings::default().with(self.0.clone())
    }

    pub(super) fn diff(&self, diff: &mut Diff<'_, Cluster>) {
        let live = diff.live().map(|it| &it.settings);
        let now = live.map(Settings::fields).unwrap_or_default();
        let mut differing = BTreeSet::new();
        for (field, usual) in Settings::default().fields() {
            let stated = self.0.get(field.as_str()).filter(|it| !it.is_null());
            let read = |_| &now[&field];
            match (field.as_str(), stated) {
                // Neither can be undone, so leaving them out asks for nothing.
                ("egressMode" | "nodeRole", None) => {}
                ("egressMode", Some(mode)) if *mode == AWS_MANAGED => {
                    diff.fixed(&field, mode, read, "EKS never goes back to AWS_MANAGED.");
                }
                ("nodeRole", Some(role)) if live.is_some_and(|it| it.node_role.is_some()) => {
                    diff.fixed(
                        &field,
                        role,
                        read,
                        "Restore the role, or turn Auto Mode off first.",
                    );
                }
                _ => {
                    if diff.optional(&field, stated, &usual, read) {
                        differing.insert(field.clone());
                    }
                }
            }
        }

        let wanted = self.over_defaults();
        let Some(live) = live else {
            if wanted.log_types.is_empty() {
                diff.note("it writes no logs; `cloudWatch.clusterLogging.enableTypes: [\"*\"]` turns them on");
            }
            return;
        };
        if differing.contains("securityGroups")
            && !live.security_groups.is_subset(&wanted.security_groups)
        {
            diff.note("whoever only a departing security group admits, perhaps you, loses the private endpoint");
        }
        if differing.contains("egressMode") {
            diff.note("its egress mode can never be changed back");
        }
        if differing.contains("autoMode") && live.auto_mode {
            diff.disrupts("EKS deletes every node and load balancer that Auto Mode made");
        } else if differing.contains("nodePools") && !live.node_pools.is_subset(&wanted.node_pools)
        {
            diff.disrupts("EKS drains and deletes the nodes of each pool that goes");
        }
        let keeps_hybrid_nodes = live
            .remote_node_networks
            .is_subset(&wanted.remote_node_networks);
        if differing.contains("remoteNodeNetworks") && !keeps_hybrid_nodes {
            diff.disrupts(
                "hybrid nodes outside the ranges that remain lose their place in the cluster",
            );
        }
    }
}

/// EKS may spell a duration in its own way, and takes only one unit.
fn in_one_unit(duration: &GoDuration) -> String {
    let millis = duration.length.as_millis();
    let units = [(3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let unit = units
        .into_iter()
        .find(|(size, _)| millis.is_multiple_of(*size));
    let (size, name) = unit.unwrap_or((1, "ms"));
    format!("{}{name}", millis / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_durations_are_spelled_alike() {
        for (text, spelled) in [
            ("60m", "1h"),
            ("1h0m0s", "1h"),
            ("1m30s", "90s"),
            ("0.5h", "30m"),
        ] {
            assert_eq!(in_one_unit(&GoDuration::parse(text).unwrap()), spelled);
        }
    }

    #[test]
    fn a_reply_that_says_nothing_means_the_defaults() {
        assert_eq!(
            Settings::read(&types::Cluster::builder().build()),
            Settings::default()
        );
    }
}
