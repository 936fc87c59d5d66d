//! The addons that EKS offers. Releases and configuration keys resemble the real ones.

use super::{VERSIONS, Version};
use Releases::{PerKubernetes, Shared};

pub(in crate::aws) struct Offer {
    pub(in crate::aws) name: &'static str,
    pub(in crate::aws) category: &'static str,
    pub(in crate::aws) owner: &'static str,
    pub(in crate::aws) namespace: &'static str,
    pub(in crate::aws) compute_types: &'static [&'static str],
    /// Whether it has a Deployment, and so is degraded until something can run that.
    pub(in crate::aws) needs_nodes: bool,
    /// The service account that calls AWS, and the path and name of the policy recommended for it.
    pub(in crate::aws) identity: Option<(&'static str, &'static str)>,
    /// Its top-level configuration keys besides [`COMMON_KEYS`], separated by spaces.
    keys: &'static str,
    releases: Releases,
}

enum Releases {
    /// The current release and the one before, for every Kubernetes version.
    Shared([&'static str; 2]),
    /// Each Kubernetes version has its own release, and also runs those of this many before.
    PerKubernetes(fn(&Version) -> &'static str, usize),
}

/// Newest first, which is not their order as text.
const BUILDS: [u32; 4] = [10, 9, 2, 1];
const COMMON_KEYS: &str = "affinity nodeSelector podAnnotations podLabels resources tolerations";

/// What most of AWS's own addons have in common.
const fn by_aws(name: &'static str, category: &'static str, releases: Releases) -> Offer {
    Offer {
        name,
        category,
        owner: "aws",
        namespace: "kube-system",
        compute_types: &["ec2", "auto", "hybrid"],
        needs_nodes: true,
        identity: None,
        keys: "",
        releases,
    }
}

/// The community's addons mostly have a namespace to themselves.
const fn by_community(name: &'static str, category: &'static str, releases: Releases) -> Offer {
    Offer {
        owner: "community",
        namespace: name,
        ..by_aws(name, category, releases)
    }
}

pub(in crate::aws) static ADDONS: [Offer; 14] = [
    Offer {
        needs_nodes: false,
        compute_types: &["ec2"],
        identity: Some(("aws-node", "AmazonEKS_CNI_Policy")),
        keys: "branchENICooldown cniConfig enableNetworkPolicy enableWindowsIpam \
               enableWindowsPrefixDelegation eniConfig env init livenessProbeTimeoutSeconds \
               minimumWindowsIPTarget nodeAgent readinessProbeTimeoutSeconds updateStrategy \
               warmWindowsIPTarget warmWindowsPrefixTarget",
        ..by_aws("vpc-cni", "networking", Shared(["1.20.4", "1.19.6"]))
    },
    Offer {
        needs_nodes: false,
        compute_types: &["ec2", "hybrid"],
        keys: "conntrack ipvs mode",
        ..by_aws(
            "kube-proxy",
            "networking",
            PerKubernetes(|version| version.patch, 3),
        )
    },
    Offer {
        compute_types: &["ec2", "fargate", "auto", "hybrid"],
        keys: "annotationTopologyMode autoScaling computeType corefile podDisruptionBudget \
               replicaCount topologySpreadConstraints",
        ..by_aws(
            "coredns",
            "networking",
            PerKubernetes(|version| version.coredns, 1),
        )
    },
    Offer {
        needs_nodes: false,
        compute_types: &["ec2", "hybrid"],
        keys: "agent daemonsets env image imagePullSecrets priorityClassName updateStrategy",
        ..by_aws(
            "eks-pod-identity-agent",
            "security",
            Shared(["1.3.9", "1.3.8"]),
        )
    },
    Offer {
        compute_types: &["ec2"],
        identity: Some((
            "ebs-csi-controller-sa",
            "service-role/AmazonEBSCSIDriverPolicy",
        )),
        keys: "controller customLabels defaultStorageClass fips node proxy sidecars",
        ..by_aws(
            "aws-ebs-csi-driver",
            "storage",
            Shared(["1.52.1", "1.51.1"]),
        )
    },
    Offer {
        compute_types: &["ec2", "auto"],
        identity: Some((
            "efs-csi-controller-sa",
            "service-role/AmazonEFSCSIDriverPolicy",
        )),
        keys: "controller node sidecars useFIPS",
        ..by_aws("aws-efs-csi-driver", "storage", Shared(["2.1.13", "2.1.9"]))
    },
    Offer {
        compute_types: &["ec2", "auto"],
        identity: Some(("fsx-csi-controller-sa", "AmazonFSxFullAccess")),
        keys: "controller node sidecars",
        ..by_aws("aws-fsx-csi-driver", "storage", Shared(["1.6.0", "1.5.0"]))
    },
    Offer {
        keys: "podDisruptionBudget replicaCount",
        ..by_aws("snapshot-controller", "storage", Shared(["8.3.0", "8.2.1"]))
    },
    Offer {
        namespace: "amazon-cloudwatch",
        identity: Some(("cloudwatch-agent", "CloudWatchAgentServerPolicy")),
        keys: "admissionWebhooks agent agents containerLogs dcgmExporter manager neuronMonitor",
        ..by_aws(
            "amazon-cloudwatch-observability",
            "observability",
            Shared(["4.6.0", "4.5.0"]),
        )
    },
    Offer {
        needs_nodes: false,
        compute_types: &["ec2", "hybrid"],
        keys: "dcgmAgent nodeAgent",
        ..by_aws(
            "eks-node-monitoring-agent",
            "observability",
            Shared(["1.4.2", "1.3.0"]),
        )
    },
    Offer {
        namespace: "kube-system",
        keys: "addonResizer args containerPort hostNetwork podDisruptionBudget replicas \
               topologySpreadConstraints updateStrategy",
        ..by_community(
            "metrics-server",
            "observability",
            Shared(["0.8.0", "0.7.2"]),
        )
    },
    Offer {
        keys: "collectors metricAnnotationsAllowList metricLabelsAllowlist replicas",
        ..by_community(
            "kube-state-metrics",
            "observability",
            Shared(["2.17.0", "2.16.0"]),
        )
    },
    Offer {
        keys: "cainjector global podDisruptionBudget replicaCount topologySpreadConstraints webhook",
        ..by_community("cert-manager", "security", Shared(["1.19.1", "1.18.2"]))
    },
    Offer {
        identity: Some(("external-dns", "AmazonRoute53FullAccess")),
        keys: "domainFilters env excludeDomains extraArgs interval logLevel policy registry \
               sources txtOwnerId txtPrefix txtSuffix",
        ..by_community("external-dns", "networking", Shared(["0.19.0", "0.18.0"]))
    },
];

impl Offer {
    pub(in crate::aws) fn named(name: &str) -> Option<&'static Self> {
        ADDONS.iter().find(|offer| offer.name == name)
    }

    pub(in crate::aws) fn configuration_keys(&self) -> impl Iterator<Item = &'static str> {
        COMMON_KEYS.split(' ').chain(self.keys.split_whitespace())
    }

    /// Every build that runs on a Kubernetes version, newest first.
    pub(in crate::aws) fn builds(&self, kubernetes: &Version) -> Vec<String> {
        let builds = |release| BUILDS.map(|build| format!("v{release}-eksbuild.{build}"));
        self.releases(kubernetes)
            .into_iter()
            .flat_map(builds)
            .collect()
    }

    /// The first build of the current release, so neither the newest nor the oldest.
    pub(in crate::aws) fn default_build(&self, kubernetes: &Version) -> String {
        self.builds(kubernetes).swap_remove(BUILDS.len() - 1)
    }

    fn releases(&self, kubernetes: &Version) -> Vec<&'static str> {
        match self.releases {
            Shared(releases) => releases.into(),
            PerKubernetes(release, earlier) => {
                let this_and_older = VERSIONS.iter().skip_while(|each| *each != kubernetes);
                this_and_older.take(earlier + 1).map(release).collect()
            }
        }
    }
}
