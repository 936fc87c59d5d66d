//! The Kubernetes role behind each of the cloud's access policies.

/// What the members of a group may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Anything.
    ClusterAdmin,
    /// Read anything.
    AdminView,
    /// Change workloads and their permissions.
    Admin,
    /// Change workloads.
    Edit,
    /// Read workloads.
    View,
}

/// The groups that hold a role in every cluster.
pub(super) const BINDINGS: [(&str, Role); 6] = [
    ("system:masters", Role::ClusterAdmin),
    (
        "sandbox:policy:AmazonEKSClusterAdminPolicy",
        Role::ClusterAdmin,
    ),
    ("sandbox:policy:AmazonEKSAdminViewPolicy", Role::AdminView),
    ("sandbox:policy:AmazonEKSAdminPolicy", Role::Admin),
    ("sandbox:policy:AmazonEKSEditPolicy", Role::Edit),
    ("sandbox:policy:AmazonEKSViewPolicy", Role::View),
];

/// Whether a member of `groups` may make a request, to the precision that simulation needs.
pub(super) fn allows(groups: &[String], namespaced: bool, read_only: bool) -> bool {
    BINDINGS.iter().any(|(group, role)| {
        let allowed = match role {
            Role::ClusterAdmin => true,
            Role::AdminView => read_only,
            Role::Admin | Role::Edit => namespaced,
            Role::View => namespaced && read_only,
        };
        allowed && groups.iter().any(|held| held == group)
    })
}
