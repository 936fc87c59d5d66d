//! The flags of `controller`.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{ArgAction, Args, value_parser};
use clusterwright_spec::{Amount, Loss};

use super::parsers::{cluster_name, duration, region};

#[derive(Args)]
pub(crate) struct Controller {
    /// The cluster's name in EKS [default: that of the cluster it is connected to, looked for in the region]
    #[arg(short, long, alias = "cluster", value_parser = cluster_name)]
    pub(crate) name: Option<String>,
    /// The cluster's region [default: from AWS_REGION, or the profile]
    #[arg(short, long, value_parser = region)]
    pub(crate) region: Option<String>,
    /// The namespace of its Lease and of the groups' records [default: the pod's, or the current context's]
    #[arg(long, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// The namespace of the ConfigMap `instance-manager`, which holds defaults and boundaries
    #[arg(long, value_name = "NAME", default_value = "instance-manager")]
    pub(crate) config_namespace: String,
    /// How often every group is compared with the cloud
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub(crate) drift_interval: Duration,
    /// How many groups may be losing nodes at once. As many again may be changing in other ways
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(1..))]
    pub(crate) max_workers: u16,
    /// How many nodes may be draining at once, over all groups [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) max_nodes_in_replacement: Option<u32>,
    /// How many extra nodes a group may have during a replacement, such as 3 or 10% [default: 25%]
    #[arg(long, value_name = "AMOUNT")]
    pub(crate) max_surge: Option<Amount>,
    /// What a drain may destroy: BarePods, EmptyDirs, LocalVolumes or DoNotEvict
    #[arg(long, value_name = "SORTS", value_delimiter = ',')]
    pub(crate) allow_loss: Vec<Loss>,
    /// How long a new node may take to become usable [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) join_timeout: Option<Duration>,
    /// How long one attempt at a group may take. The next goes on from there
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration)]
    pub(crate) timeout: Duration,
    /// The node that it runs on, which is replaced last
    #[arg(long, value_name = "NAME", env = "NODE_NAME")]
    pub(crate) node_name: Option<String>,
    /// Copy each node's role into the label kubernetes.io/role
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    pub(crate) node_relabel: bool,
    /// Where /metrics, /healthz and /readyz are served
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    pub(crate) metrics_addr: SocketAddr,
    /// Use the rehearsal cloud, and never real credentials or endpoints
    #[arg(long)]
    pub(crate) sandbox: bool,
    /// The AWS profile [default: from AWS_PROFILE]
    #[arg(long, value_name = "NAME", conflicts_with = "sandbox")]
    pub(crate) profile: Option<String>,
    /// Refuse to work in any other account
    #[arg(long, value_name = "ID")]
    pub(crate) account: Option<String>,
}

/// As in Go, `:8080` is every IPv4 address.
fn address(text: &str) -> Result<SocketAddr, String> {
    let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    format!("{host}{text}")
        .parse()
        .map_err(|_| "write one like :8080, 127.0.0.1:8080 or [::]:8080".to_owned())
}
