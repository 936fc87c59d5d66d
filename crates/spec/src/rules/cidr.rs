//! IPv4 ranges.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use super::{Invalid, ensure};

const fn net(a: u8, b: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, 0, 0), prefix)
}

pub(crate) const EVERYWHERE: Ipv4Net = net(0, 0, 0);
pub(crate) const DEFAULT_VPC: Ipv4Net = net(192, 168, 16);

/// "This network", loopback, link-local, and everything from multicast up.
const UNUSABLE: [Ipv4Net; 4] = [
    net(0, 0, 8),
    net(127, 0, 8),
    net(169, 254, 16),
    net(224, 0, 3),
];
const PRIVATE: [Ipv4Net; 4] = [
    net(10, 0, 8),
    net(100, 64, 10),
    net(172, 16, 12),
    net(192, 168, 16),
];

pub(crate) fn range(text: &str) -> Result<Ipv4Net, Invalid> {
    let Ok(range) = text.parse::<Ipv4Net>() else {
        let remedy = match text.parse::<Ipv4Addr>() {
            Ok(address) => format!("add a prefix length; `{address}/32` is this address alone"),
            Err(_) => "write an address and a prefix length, like `10.0.0.0/16`".to_owned(),
        };
        return Err(Invalid::new("is not an IPv4 range", remedy));
    };
    // Rounding down could admit more addresses than were meant.
    let (whole, address) = (range.trunc(), range.addr());
    ensure(
        range == whole,
        "has bits set after its prefix",
        &format!("write `{whole}` for the whole range, or `{address}/32` for one address"),
    )?;
    Ok(range)
}

/// The range of a VPC that is yet to be made. A /24 gives 16 subnets of AWS's smallest size.
pub(crate) fn new_vpc(text: &str) -> Result<Ipv4Net, Invalid> {
    let range = range(text)?;
    ensure(
        (16..=24).contains(&range.prefix_len()),
        "is not a size that can be split into the cluster's subnets",
        "use a prefix length from /16 to /24",
    )?;
    ensure(
        !UNUSABLE.iter().any(|reserved| reserved.contains(&range)),
        "is reserved, so no VPC can use it",
        "use a private range, like `10.0.0.0/16`",
    )?;
    Ok(range)
}

/// A range from which calls can arrive over the internet.
pub(crate) fn public_source(text: &str) -> Result<Ipv4Net, Invalid> {
    let range = range(text)?;
    ensure(
        !UNUSABLE
            .iter()
            .chain(&PRIVATE)
            .any(|reserved| reserved.contains(&range)),
        "is private or reserved, and EKS admits only public ranges here",
        "list the addresses that the internet sees; for callers inside the VPC, set `vpc.clusterEndpoints.privateAccess: true`",
    )?;
    Ok(range)
}
