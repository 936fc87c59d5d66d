use ipnet::Ipv4Net;

/// The VPC that a cluster runs in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Network {
    /// One that belongs to the cluster.
    New(NewNetwork),
    /// One that the cluster only uses.
    Existing(ExistingNetwork),
}

/// A VPC with one public and one private subnet in each zone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewNetwork {
    /// The VPC's range, from /16 to /24.
    pub cidr: Ipv4Net,
    /// Two to eight zones in the file's order, or none to have them chosen.
    pub zones: Vec<String>,
    /// How private subnets reach the internet.
    pub nat: NatMode,
}

/// How private subnets reach the internet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NatMode {
    /// Through one gateway, in the first zone.
    Single,
    /// Through a gateway in each zone.
    HighlyAvailable,
    /// Not at all.
    Disable,
}

/// Subnets that someone else made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExistingNetwork {
    /// The VPC, if stated. It is stated whenever a subnet has no id.
    pub vpc_id: Option<String>,
    /// The VPC's range, if stated. It must match the real one.
    pub cidr: Option<Ipv4Net>,
    /// Subnets with a route to an internet gateway.
    pub public: Vec<SubnetChoice>,
    /// Subnets without one.
    pub private: Vec<SubnetChoice>,
}

/// Picks one existing subnet. Everything stated must match it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubnetChoice {
    /// The entry's key in the file, by which node groups may name the subnet.
    pub name: String,
    /// The subnet's id.
    pub id: Option<String>,
    /// The `az` field, or else the key when that is a zone of the cluster's region.
    pub zone: Option<String>,
    /// The subnet's range.
    pub cidr: Option<Ipv4Net>,
}
