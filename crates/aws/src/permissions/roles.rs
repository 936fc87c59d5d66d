//! The roles that a file names, which lie outside our path or are not known by it.

use clusterwright_spec::{AddonIdentity, AutoMode, EksCluster, NodeRole, Role};

/// Every role of the file but those of node groups.
fn of_services(file: &EksCluster) -> impl Iterator<Item = &Role> {
    let auto_mode = match &file.auto_mode {
        Some(AutoMode::On { node_role, .. }) => node_role.as_ref(),
        _ => None,
    };
    let of_addons = file.addons.iter().flat_map(|it| match &it.identity {
        AddonIdentity::ServiceAccountRole(role) => vec![role],
        AddonIdentity::PodIdentities(all) => all.iter().map(|it| &it.role).collect(),
        _ => Vec::new(),
    });
    [&file.control_plane.role, &file.fargate.role]
        .into_iter()
        .chain(auto_mode)
        .chain(of_addons)
        .chain(file.identity.service_accounts.iter().map(|it| &it.role))
        .chain(file.identity.pod_identities.iter().map(|it| &it.role))
        .chain(file.capabilities.iter().map(|it| &it.role))
}

/// The ARNs or names of the roles that the file supplies, and so has handed to a service.
pub(super) fn supplied(file: &EksCluster) -> Vec<&str> {
    let services = of_services(file).filter_map(|it| match it {
        Role::Supplied(arn) => Some(arn),
        Role::New(_) => None,
    });
    let nodes = file.node_groups.iter().filter_map(|it| match &it.role {
        NodeRole::Supplied(role) => Some(role),
        _ => None,
    });
    let hooks = file
        .node_groups
        .iter()
        .flat_map(|it| &it.self_managed)
        .flat_map(|it| &it.hooks);
    (services.chain(nodes))
        .chain(hooks.filter_map(|it| it.role.as_ref()))
        .chain(
            file.fargate
                .profiles
                .iter()
                .filter_map(|it| it.role.as_ref()),
        )
        .chain(
            file.identity
                .pod_identities
                .iter()
                .filter_map(|it| it.target_role.as_ref()),
        )
        .map(String::as_str)
        .collect()
}

/// The names that the file gives roles of its own.
pub(super) fn named(file: &EksCluster) -> Vec<&str> {
    let services = of_services(file).filter_map(|it| match it {
        Role::New(role) => role.name.as_deref(),
        Role::Supplied(_) => None,
    });
    let nodes = file.node_groups.iter().filter_map(|it| match &it.role {
        NodeRole::Managed(role) => role.name.as_deref(),
        _ => None,
    });
    services.chain(nodes).collect()
}
