//! The keys of a cluster's resources, and the parts of the file behind them.

use clusterwright_engine::{Key, Resource};
use clusterwright_k8s::ObjectKind;
use clusterwright_spec::{EksCluster, InstanceGroupName};

use crate::autoscaling::ScalingGroup;
use crate::ec2::{
    Address, EgressGateway, HttpsGroup, InternetGateway, KeyPair, LaunchTemplate, NatGateway,
    NodeSecurityGroup, PlacementGroup, RouteTable, SharedNodeRule, Subnet, TransitAttachment, Vpc,
    VpcEndpoint, VpnAttachment,
};
use crate::eks::{
    AccessEntry, Addon, Capability, Cluster, FargateProfile, IdentityProvider, NodeGroup,
    PodIdentity,
};
use crate::iam::{InstanceProfile, OidcProvider, Role};
use crate::kubernetes::{IdentityMapping, Object};
use crate::logs::LogGroup;
use crate::nodes::NodeAccess;

/// The name of the VPC and of its internet gateway.
pub(super) const MAIN: &str = "main";
/// The name of the VPC endpoints' security group.
pub(super) const ENDPOINT_GROUP: &str = "endpoints";
/// How the name of a subnet or route table in a local zone starts.
pub(super) const LOCAL: &str = "local-";
pub(super) const CONTROL_PLANE_ROLE: &str = "control-plane";
pub(super) const AUTO_MODE_ROLE: &str = "auto-mode-nodes";
pub(super) const FARGATE_ROLE: &str = "fargate";
pub(super) const HYBRID_ROLE: &str = "hybrid-nodes";

/// A namespace has no dot, so this is unambiguous.
pub(super) fn service_account_role(namespace: &str, name: &str) -> String {
    format!("service-account-{namespace}.{name}")
}

pub(super) fn pod_identity_role(namespace: &str, name: &str) -> String {
    format!("pod-identity-{namespace}.{name}")
}

/// The role that an addon has through the OIDC provider, or that one of its service accounts has
/// through EKS Pod Identity.
pub(super) fn addon_role(addon: &str, account: Option<&str>) -> String {
    match account {
        None => format!("addon-{addon}"),
        Some(account) => format!("addon-{addon}.{account}"),
    }
}

pub(super) fn capability(capability: &clusterwright_spec::Capability) -> String {
    capability.kind.name().to_lowercase()
}

pub(super) fn capability_role(of: &clusterwright_spec::Capability) -> String {
    format!("capability-{}", capability(of))
}

pub(super) fn is_node_role(name: &str) -> bool {
    name.starts_with(&node_role(""))
}

pub(super) fn node_role(group: &str) -> String {
    format!("nodes-{group}")
}

/// The role of an `InstanceGroup`'s Fargate profile.
pub(super) fn fargate_role(profile: &str) -> String {
    format!("{FARGATE_ROLE}-{profile}")
}

/// What instance-manager calls a group's Auto Scaling group, and starts its template's name with.
pub(super) fn name_in_instance_manager(cluster: &str, group: &InstanceGroupName) -> String {
    format!("{cluster}-{}-{}", group.namespace, group.name)
}

/// The tags by which instance-manager knows a group's Auto Scaling group.
pub(super) fn tags_in_instance_manager(
    cluster: &str,
    group: &InstanceGroupName,
) -> [(String, String); 3] {
    let tags = [
        ("ClusterName", cluster),
        ("Namespace", &group.namespace),
        ("InstanceGroup", &group.name),
    ];
    tags.map(|(name, value)| {
        (
            format!("instancegroups.keikoproj.io/{name}"),
            value.to_owned(),
        )
    })
}

/// The name of a subnet, and of a private subnet's route table.
pub(super) fn subnet(private: bool, zone: &str) -> String {
    format!("{}-{zone}", if private { "private" } else { "public" })
}

/// The key of the control plane.
pub fn cluster_key(name: &str) -> Key {
    Key::of::<Cluster>(name)
}

/// The name of one of several resources that can stand for `name` in turn.
pub(super) fn variant(name: &str, distinction: &str) -> String {
    format!("{name}@{distinction}")
}

/// A node group's key and those of the resources made for it alone. Any other key stands alone.
pub fn group_keys(key: &Key) -> Vec<Key> {
    let (group, role) = (&key.name, node_role(&key.name));
    match key.kind.as_str() {
        NodeGroup::KIND | ScalingGroup::KIND => vec![
            Key::of::<NodeGroup>(group),
            Key::of::<LaunchTemplate>(group),
            Key::of::<Role>(&role),
            Key::of::<ScalingGroup>(group),
            Key::of::<NodeSecurityGroup>(group),
            Key::of::<KeyPair>(group),
            Key::of::<PlacementGroup>(group),
            Key::of::<InstanceProfile>(&role),
            Key::of::<NodeAccess>(&role),
        ],
        FargateProfile::KIND if is_instance_group(key) => {
            vec![key.clone(), Key::of::<Role>(fargate_role(group))]
        }
        _ => vec![key.clone()],
    }
}

/// Whether `key` is one of `keys`, or a variant of one, such as a group's role under a new name.
pub fn is_among(key: &Key, keys: &[Key]) -> bool {
    let plain = key.name.split('@').next().unwrap_or_default();
    keys.iter()
        .any(|it| it.kind == key.kind && (it.name == key.name || it.name == plain))
}

/// The key of one of the file's node groups.
pub fn group_key(group: &clusterwright_spec::NodeGroup) -> Key {
    match group.self_managed {
        None => Key::of::<NodeGroup>(&group.name),
        Some(_) => Key::of::<ScalingGroup>(&group.name),
    }
}

/// The key of one of the file's Fargate profiles.
pub fn profile_key(profile: &clusterwright_spec::FargateProfile) -> Key {
    Key::of::<FargateProfile>(&profile.name)
}

/// Whether the key is that of a group that an `InstanceGroup` document describes.
pub fn is_instance_group(key: &Key) -> bool {
    [ScalingGroup::KIND, NodeGroup::KIND, FargateProfile::KIND].contains(&&*key.kind)
        && key.name.contains('.')
}

/// The path in the file that gives rise to a resource, or to one of its fields.
pub fn field_behind(cluster: &EksCluster, key: &Key, field: Option<&str>) -> Option<String> {
    let mut groups = cluster.node_groups.iter();
    if let Some(group) = groups.find(|it| is_among(key, &group_keys(&group_key(it)))) {
        let part = match (key.kind.as_str(), field) {
            (Role::KIND | InstanceProfile::KIND | NodeAccess::KIND, _) | (_, Some("role")) => "iam",
            (NodeSecurityGroup::KIND, _) => "securityGroups",
            (KeyPair::KIND, _) => "ssh",
            (PlacementGroup::KIND, _) => "efaEnabled",
            (_, field) => field.unwrap_or("name"),
        };
        return Some(format!("{}.{part}", group.field));
    }
    if let Some(item) = item_behind(cluster, key) {
        return Some(item.clone());
    }
    let path = match (key.kind.as_str(), field) {
        (Cluster::KIND, Some("role")) => "iam.serviceRoleARN",
        (Cluster::KIND, Some("secretsKey")) => "secretsEncryption.keyARN",
        (Cluster::KIND, Some("egressMode")) => "vpc.controlPlaneEgressMode",
        (Cluster::KIND, Some("nodeRole")) => "autoModeConfig.nodeRoleARN",
        (Cluster::KIND, Some("ipFamily")) => "kubernetesNetworkConfig.ipFamily",
        (Cluster::KIND, Some("serviceCIDR")) => "kubernetesNetworkConfig",
        (Cluster::KIND, Some("creatorIsAdmin")) => {
            "accessConfig.bootstrapClusterCreatorAdminPermissions"
        }
        (LogGroup::KIND, _) => "cloudWatch.clusterLogging",
        (OidcProvider::KIND, _) => "iam.withOIDC",
        (IdentityProvider::KIND, _) => "identityProviders",
        (IdentityMapping::KIND, _) => "iamIdentityMappings",
        (AccessEntry::KIND, _) => "accessConfig.accessEntries",
        (Cluster::KIND, Some("version")) => "metadata.version",
        (Cluster::KIND, Some("authenticationMode")) => "accessConfig.authenticationMode",
        (SharedNodeRule::KIND, _) => "vpc.sharedNodeSecurityGroup",
        (Cluster::KIND, Some("vpc")) => "vpc.id",
        (Cluster::KIND | Addon::KIND, _) => "metadata.name",
        (Role::KIND, _) if key.name == CONTROL_PLANE_ROLE => "metadata.name",
        (VpcEndpoint::KIND, _) => "privateCluster",
        (HttpsGroup::KIND, _) if key.name == ENDPOINT_GROUP => "privateCluster",
        (HttpsGroup::KIND, _) => "vpc.extraCIDRs",
        (EgressGateway::KIND, _) => "kubernetesNetworkConfig.ipFamily",
        (TransitAttachment::KIND | VpnAttachment::KIND, _) => "remoteNetworkConfig.vpcGatewayID",
        (Subnet::KIND | RouteTable::KIND, _) if key.name.starts_with(LOCAL) => "localZones",
        (Vpc::KIND | Subnet::KIND | InternetGateway::KIND, _) => "vpc.cidr",
        (Address::KIND | NatGateway::KIND | RouteTable::KIND, _) => "vpc.nat.gateway",
        _ => return None,
    };
    Some(path.to_owned())
}

/// The path of the item in one of the file's lists that gives rise to a resource.
fn item_behind<'a>(cluster: &'a EksCluster, key: &Key) -> Option<&'a String> {
    let role = Key::of::<Role>;
    let account = |namespace, name| {
        Key::of::<Object>(
            ObjectKind::ServiceAccount
                .within(namespace, name)
                .to_string(),
        )
    };
    let addons = cluster.addons.iter().filter(|it| !it.implied);
    let addons = addons.map(|it| {
        (
            &it.field,
            [Key::of::<Addon>(&it.name), role(addon_role(&it.name, None))],
        )
    });
    let accounts = cluster.identity.service_accounts.iter();
    let accounts = accounts.map(|it| {
        (
            &it.field,
            [
                account(&it.namespace, &it.name),
                role(service_account_role(&it.namespace, &it.name)),
            ],
        )
    });
    let identities = cluster.identity.pod_identities.iter().map(|it| {
        let (namespace, name) = (&it.namespace, &it.service_account);
        (
            &it.field,
            [
                Key::of::<PodIdentity>(PodIdentity::name_for(namespace, name)),
                role(pod_identity_role(namespace, name)),
            ],
        )
    });
    let profiles = cluster.fargate.profiles.iter();
    let profiles = profiles.map(|it| {
        (
            &it.field,
            [
                Key::of::<FargateProfile>(&it.name),
                role(if it.name.contains('.') {
                    fargate_role(&it.name)
                } else {
                    FARGATE_ROLE.to_owned()
                }),
            ],
        )
    });
    let capabilities = cluster.capabilities.iter();
    let capabilities = capabilities.map(|it| {
        (
            &it.field,
            [
                Key::of::<Capability>(capability(it)),
                role(capability_role(it)),
            ],
        )
    });
    let mut items = addons
        .chain(accounts)
        .chain(identities)
        .chain(profiles)
        .chain(capabilities);
    items
        .find(|(_, keys)| is_among(key, keys))
        .map(|(field, _)| field)
}
