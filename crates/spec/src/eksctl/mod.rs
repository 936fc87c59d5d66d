//! eksctl's `ClusterConfig`.
//!
//! To honour another field, `get` it in its section's file: that alone stops its being refused.
//! Where a field is wrong, these functions go on with a stand-in, and `load` discards the result.

mod addons;
mod auto_mode;
mod capabilities;
mod control_plane;
mod elsewhere;
mod fargate;
mod identity;
mod metadata;
mod network;
mod node_group;
mod prerequisites;
mod schema;
mod text;

pub(crate) use self::schema::SCHEMA;
pub use self::text::{read_config, write_config};
use crate::group::ClusterFacts;
use crate::reader::Reader;
use crate::{AuthenticationMode, AutoMode, EksCluster, RolloutSettings, VersionChoice};

const AUTHENTICATION_MODES: [(&str, AuthenticationMode); 3] = [
    ("CONFIG_MAP", AuthenticationMode::ConfigMap),
    ("API_AND_CONFIG_MAP", AuthenticationMode::ApiAndConfigMap),
    ("API", AuthenticationMode::Api),
];

/// The fields whose problems leave it unclear which cluster a document means.
pub(crate) const IDENTITY_FIELDS: [&str; 3] = ["metadata", "metadata.name", "metadata.region"];

/// `has_other_groups` says that other documents give the cluster node groups.
pub(crate) fn read(reader: &Reader<'_>, has_other_groups: bool) -> (EksCluster, ClusterFacts) {
    let root = reader.root();
    let facts = metadata::read(&root);
    let region = facts.region.as_deref();
    let control_plane = control_plane::read(&root, region);
    let auto_mode = auto_mode::read(&root.get("autoModeConfig"), region);
    let has_auto_mode = matches!(auto_mode, Some(AutoMode::On { .. }));
    let network = network::read(&root, region);
    let connectivity = network::connectivity::read(
        &root,
        &network,
        &control_plane.logging,
        has_auto_mode,
        region,
    );
    let node_groups = node_group::read_all(&root, &facts, &network, &connectivity);
    let fargate = fargate::read(&root, &facts, &network);
    let identity = identity::read(&root, &facts);
    let (addons, default_addons) = addons::read(&root, &facts, identity.oidc, has_auto_mode);

    let has_groups = has_other_groups || !node_groups.is_empty();
    let has_nodes = has_groups || has_auto_mode || !fargate.profiles.is_empty();
    let authentication = root.get("accessConfig").get("authenticationMode");
    let cluster = EksCluster {
        name: facts.name.clone().unwrap_or_default(),
        region: facts.region.clone().unwrap_or_default(),
        version: facts.version.unwrap_or(VersionChoice::Default),
        tags: facts.tags.clone(),
        endpoint: network::endpoint::read(&root, &network, has_nodes),
        network,
        connectivity,
        control_plane,
        identity,
        addons,
        default_addons,
        device_plugins: metadata::device_plugins(&root),
        fargate,
        auto_mode,
        capabilities: capabilities::read(&root.get("capabilities"), &facts),
        managed_elsewhere: elsewhere::read(&root),
        authentication: authentication.choice(&AUTHENTICATION_MODES),
        node_groups,
        rollout: RolloutSettings::default(),
        max_nodes_in_replacement: None,
    };
    prerequisites::check(&root, &cluster, has_groups);
    reader.audit(&SCHEMA);
    (cluster, facts)
}

/// The cluster's name and region.
pub(crate) fn identify(reader: &Reader<'_>) -> (String, String) {
    let ClusterFacts { name, region, .. } = metadata::read(&reader.root());
    reader.audit(&SCHEMA);
    (name.unwrap_or_default(), region.unwrap_or_default())
}
