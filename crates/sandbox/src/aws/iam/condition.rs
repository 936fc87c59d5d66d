//! The condition keys and operators of a permissions policy.

use super::evaluation::{Attempt, fits};
use crate::aws::ACCOUNT;

/// The keys that are simulated for machines too.
const MACHINE_KEYS: [&str; 3] = ["s3:prefix", "aws:resourceaccount", "s3:resourceaccount"];

/// The keys that a `Need` can set, apart from `aws:RequestTag/KEY`.
const REQUEST_KEYS: [&str; 7] = [
    "aws:tagkeys",
    "ec2:createaction",
    "elasticloadbalancing:createaction",
    "iam:awsservicename",
    "iam:passedtoservice",
    "iam:policyarn",
    "s3:prefix",
];

/// The services that have a `ResourceTag` key of their own, beside the global one.
const OWN_TAG_KEYS: [&str; 4] = ["autoscaling", "ec2", "elasticloadbalancing", "iam"];

/// Each of an ARN's six parts is matched apart.
fn fits_arn(pattern: &str, arn: &str) -> bool {
    let mut parts = arn.splitn(6, ':');
    let mut patterns = pattern.splitn(6, ':');
    patterns.all(|pattern| parts.next().is_some_and(|part| fits(pattern, part)))
        && (pattern == "*" || parts.next().is_none())
}

/// Whether it has a policy variable, other than those that stand for a literal character.
pub(super) fn has_variable(value: &str) -> bool {
    let mut starts = value.split("${").skip(1);
    starts.any(|rest| !["*}", "?}", "$}"].iter().any(|end| rest.starts_with(end)))
}

impl Attempt<'_> {
    /// The values of a key in lower case, or `None` if it is not simulated.
    fn values(&self, key: &str) -> Option<Vec<&str>> {
        if let Some((owner, tag)) = key.split_once(":resourcetag/") {
            if owner != "aws" && !OWN_TAG_KEYS.contains(&owner) {
                return None;
            }
            let applies = owner == "aws" || self.action.split(':').next() == Some(owner);
            let tags = self.need.resource.tags.iter();
            let tags = tags.filter(|(name, _)| applies && name.to_lowercase() == tag);
            return Some(tags.map(|(_, value)| value.as_str()).collect());
        }
        match key {
            "aws:resourceaccount" | "s3:resourceaccount" => Some(vec![ACCOUNT]),
            "aws:requestedregion" => Some(vec![self.region]),
            _ if REQUEST_KEYS.contains(&key) || key.starts_with("aws:requesttag/") => {
                let keys = self.need.keys.iter();
                let keys = keys.filter(|(name, _)| name.to_lowercase() == key);
                Some(keys.map(|(_, value)| value.as_str()).collect())
            }
            _ => None,
        }
    }

    /// `None` for an operator, key or variable that is not simulated.
    pub(super) fn meets(&self, operator: &str, key: &str, wanted: &[String]) -> Option<bool> {
        let key = key.to_lowercase();
        let is_simulated = match self.is_machine {
            true => {
                MACHINE_KEYS.contains(&key.as_str())
                    && matches!(operator, "StringEquals" | "StringLike")
            }
            false => !wanted.iter().any(|value| has_variable(value)),
        };
        let actual = self.values(&key).filter(|_| is_simulated)?;
        if operator == "Null" {
            return Some(wanted.contains(&actual.is_empty().to_string()));
        }
        let (set, operator) = operator.split_once(':').unwrap_or(("", operator));
        let comparison = operator.strip_suffix("IfExists");
        let compare: fn(&str, &str) -> bool = match comparison.unwrap_or(operator) {
            "StringEquals" => |wanted, actual| wanted == actual,
            "StringLike" => fits,
            "ArnLike" | "ArnEquals" => fits_arn,
            _ => return None,
        };
        let passes = |actual: &&str| wanted.iter().any(|wanted| compare(wanted, actual));
        match set {
            "ForAllValues" => Some(actual.iter().all(passes)),
            "ForAnyValue" | "" if actual.is_empty() => Some(comparison.is_some()),
            "ForAnyValue" | "" => Some(actual.iter().any(passes)),
            _ => None,
        }
    }
}
