//! The addons on offer. Each has two builds per Kubernetes version, and the default is the older.

use serde_json::{Value, json};

use super::list;
use super::version::{VERSIONS, Version};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::Params;

pub(super) const OPERATIONS: &[Operation] = &[Operation::rest(
    "DescribeAddonVersions",
    "GET /addons/supported-versions",
    "addonName kubernetesVersion maxResults nextToken",
    describe_versions,
)];

pub(super) struct Offer {
    pub(super) name: &'static str,
    /// Whether it has a Deployment, and so is degraded until a node can run that.
    pub(super) needs_nodes: bool,
    category: &'static str,
    owner: &'static str,
    release: fn(&Version) -> &'static str,
}

static OFFERS: [Offer; 6] = [
    Offer {
        name: "vpc-cni",
        needs_nodes: false,
        category: "networking",
        owner: "aws",
        release: |_| "1.20.4",
    },
    Offer {
        name: "kube-proxy",
        needs_nodes: false,
        category: "networking",
        owner: "aws",
        release: |version| version.patch,
    },
    Offer {
        name: "coredns",
        needs_nodes: true,
        category: "networking",
        owner: "aws",
        release: |version| version.coredns,
    },
    Offer {
        name: "metrics-server",
        needs_nodes: true,
        category: "observability",
        owner: "community",
        release: |_| "0.8.0",
    },
    Offer {
        name: "eks-pod-identity-agent",
        needs_nodes: false,
        category: "security",
        owner: "aws",
        release: |_| "1.3.9",
    },
    Offer {
        name: "aws-ebs-csi-driver",
        needs_nodes: true,
        category: "storage",
        owner: "aws",
        release: |_| "1.52.1",
    },
];

impl Offer {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        OFFERS.iter().find(|offer| offer.name == name)
    }

    /// The newest build, then the default one.
    pub(super) fn builds(&self, kubernetes: &Version) -> [String; 2] {
        [2, 1].map(|build| format!("v{}-eksbuild.{build}", (self.release)(kubernetes)))
    }

    fn describe(&self, kubernetes: &[&Version]) -> Value {
        let mut builds = indexmap::IndexMap::<_, Vec<_>>::new();
        for version in kubernetes {
            for (build, is_default) in self.builds(version).into_iter().zip([false, true]) {
                let compatibility = json!({
                    "clusterVersion": version.name,
                    "platformVersions": ["*"],
                    "defaultVersion": is_default,
                });
                builds.entry(build).or_default().push(compatibility);
            }
        }
        let versions = builds.into_iter().map(|(build, compatibilities)| {
            json!({
                "addonVersion": build,
                "architecture": ["amd64", "arm64"],
                "compatibilities": compatibilities,
                "requiresConfiguration": false,
                "requiresIamPermissions": matches!(self.name, "vpc-cni" | "aws-ebs-csi-driver"),
            })
        });
        json!({
            "addonName": self.name,
            "type": self.category,
            "owner": self.owner,
            "publisher": "eks",
            "addonVersions": versions.collect::<Value>(),
        })
    }
}

fn describe_versions(_: &mut Scope, params: Params) -> Reply {
    let is_wanted =
        |parameter, name: &str| params.text(parameter).is_none_or(|wanted| wanted == name);
    let kubernetes: Vec<_> = VERSIONS
        .iter()
        .filter(|version| is_wanted("kubernetesVersion", version.name))
        .collect();
    let offers = OFFERS
        .iter()
        .filter(|offer| is_wanted("addonName", offer.name) && !kubernetes.is_empty());
    list(
        params,
        "addons",
        offers.map(|offer| (offer.name, offer.describe(&kubernetes))),
    )
}
