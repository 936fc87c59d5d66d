//! A listing of everything in the account, for tests to compare.

use std::collections::BTreeMap;

use serde_json::Value;

use super::tags::Tags;
use super::world::World;
use super::{autoscaling, cloudformation, ec2, eks, elb, kms, logs};

/// A live resource.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Item {
    /// Its kind, which by service is one of:
    ///
    /// - EC2's networks: `vpc`, `subnet`, `route-table`, `internet-gateway`,
    ///   `egress-only-internet-gateway`, `natgateway`, `elastic-ip`, `ipv6pool-ec2`, `vpc-endpoint`,
    ///   `transit-gateway`, `transit-gateway-attachment`, `vpn-gateway`, `security-group` and
    ///   `network-interface`
    /// - EC2's machines: `instance`, `launch-template`, `image`, `volume`, `snapshot`, `key-pair`,
    ///   `placement-group` and `capacity-reservation`
    /// - EKS: `cluster`, `nodegroup`, `fargate-profile`, `addon`, `capability`, `access-entry`,
    ///   `pod-identity-association` and `identity-provider-config`
    /// - Auto Scaling: `auto-scaling-group` and `launch-configuration`
    /// - Elastic Load Balancing: `load-balancer` and `target-group`
    /// - IAM: `role`, `policy`, `instance-profile`, `user` and `oidc-provider`
    /// - CloudWatch Logs, KMS and S3: `log-group`, `key`, `bucket` and `object`
    /// - CloudFormation: `stack`
    pub kind: &'static str,
    /// Its id or name. What belongs to a cluster or bucket has that name and a slash in front.
    pub id: String,
    /// Its region. IAM's resources have none.
    pub region: Option<String>,
    /// Its tags.
    pub tags: BTreeMap<String, String>,
    /// Its configuration, mostly as the service describes it, without tags, times and tokens.
    pub detail: Value,
}

impl Item {
    pub(super) fn new(
        kind: &'static str,
        id: impl Into<String>,
        tags: &Tags,
        mut detail: Value,
    ) -> Self {
        if let Value::Object(members) = &mut detail {
            members.retain(|key, _| !matches!(key.as_str(), "tags" | "tagSet" | "Tags"));
        }
        remove_incidentals(&mut detail);
        Self {
            kind,
            id: id.into(),
            region: None,
            tags: tags.clone(),
            detail,
        }
    }

    pub(super) fn in_region(self, region: &str) -> Self {
        Self {
            region: Some(region.to_owned()),
            ..self
        }
    }
}

const INCIDENTALS: [&str; 15] = [
    "associatedAt",
    "attachTime",
    "clientRequestToken",
    "clientToken",
    "CreateDate",
    "createdAt",
    "CreatedTime",
    "createTime",
    "creationDate",
    "CreationDate",
    "creationTime",
    "DeletionDate",
    "launchTime",
    "modifiedAt",
    "UpdateDate",
];

fn remove_incidentals(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_incidentals),
        Value::Object(members) => {
            members.retain(|key, member| !member.is_null() && !INCIDENTALS.contains(&key.as_str()));
            members.values_mut().for_each(remove_incidentals);
        }
        _ => {}
    }
}

pub(super) fn take(world: &mut World) -> Vec<Item> {
    let mut items = world.iam.inventory();
    items.extend(world.s3.inventory());
    for region in world.regions_in_use() {
        let scope = world.scope(region);
        let services = [
            ec2::inventory,
            eks::inventory,
            autoscaling::inventory,
            elb::inventory,
            kms::inventory,
            logs::inventory,
            cloudformation::inventory,
        ];
        let regional = services.iter().flat_map(|list| list(&scope));
        items.extend(regional.map(|item| item.in_region(region.name)));
    }
    items.sort_by(|a, b| (a.kind, &a.region, &a.id).cmp(&(b.kind, &b.region, &b.id)));
    items
}
