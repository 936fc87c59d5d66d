//! The limits that AWS lets an account raise.

/// An adjustable quota. Each starts at the default of a new account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Quota {
    /// VPCs per region: 5.
    Vpcs,
    /// Internet gateways per region: 5.
    InternetGateways,
    /// Elastic IP addresses per region: 5.
    Addresses,
    /// NAT gateways per zone: 5.
    NatGatewaysPerZone,
    /// Subnets per VPC: 200.
    SubnetsPerVpc,
    /// Route tables per VPC: 200.
    RouteTablesPerVpc,
    /// Rules per security group and direction: 60.
    RulesPerSecurityGroup,
    /// EKS clusters per region: 100.
    Clusters,
    /// Managed node groups per cluster: 30.
    NodeGroupsPerCluster,
    /// Nodes per managed node group: 450.
    NodesPerNodeGroup,
    /// IAM roles: 1,000.
    Roles,
    /// Managed policies attached to one role: 10.
    PoliciesPerRole,
}
