//! Names, ids, ARNs and tags.

use super::{Invalid, at_most, ensure, is_word, region};

pub(crate) fn cluster_name(text: &str) -> Result<(), Invalid> {
    eks_name(text).and_then(|()| at_most(100, text))
}

pub(crate) fn node_group_name(text: &str) -> Result<(), Invalid> {
    eks_name(text).and_then(|()| at_most(63, text))
}

fn eks_name(text: &str) -> Result<(), Invalid> {
    ensure(
        is_word(text, "-_") && !text.starts_with(['-', '_']),
        "is not a name that EKS accepts",
        "use letters, digits, hyphens and underscores, starting with a letter or digit",
    )
}

pub(crate) fn role_name(text: &str) -> Result<(), Invalid> {
    ensure(
        is_word(text, "_+=,.@-"),
        "is not a role name that IAM accepts",
        "use letters, digits and `_+=,.@-`",
    )?;
    at_most(64, text)
}

/// An EC2 id such as `vpc-0123abcd`, where `prefix` is `vpc`.
pub(crate) fn resource_id(prefix: &str, text: &str) -> Result<(), Invalid> {
    let suffix = text.strip_prefix(prefix).and_then(|t| t.strip_prefix('-'));
    ensure(
        suffix.is_some_and(|suffix| is_word(suffix, "")),
        &format!("is not a `{prefix}-` id"),
        &format!("write an id like `{prefix}-0123456789abcdef0`"),
    )
}

pub(crate) fn instance_type(text: &str) -> Result<(), Invalid> {
    let parts = text.split_once('.');
    ensure(
        parts.is_some_and(|(family, size)| is_word(family, "-") && is_word(size, "-")),
        "is not an instance type",
        "write one type, like `m5.large`; several go in the list `instanceTypes`",
    )?;
    at_most(64, text)
}

pub(crate) fn device_name(text: &str) -> Result<(), Invalid> {
    ensure(
        is_word(text.strip_prefix("/dev/").unwrap_or(text), ""),
        "is not a device name",
        "write a name like `/dev/sdf`",
    )
}

pub(crate) fn kms_key(text: &str) -> Result<(), Invalid> {
    ensure(
        is_word(text, ":/_-"),
        "does not name a KMS key",
        "write the key's id, its ARN, or `alias/NAME`",
    )
}

/// The ARN of an IAM `role` or `policy`, in the partition of `region` if that is known.
pub(crate) fn iam_arn(resource: &str, region: Option<&str>, text: &str) -> Result<(), Invalid> {
    let expected = region.map(region::partition);
    let malformed = || {
        let partition = expected.unwrap_or("aws");
        Invalid::new(
            format!("is not the ARN of an IAM {resource}"),
            format!("write it like `arn:{partition}:iam::123456789012:{resource}/NAME`"),
        )
    };
    let parts: Vec<_> = text.splitn(6, ':').collect();
    let ["arn", partition, "iam", "", account, path] = parts[..] else {
        return Err(malformed());
    };
    let is_account = (account.len() == 12 && account.bytes().all(|b| b.is_ascii_digit()))
        || (account == "aws" && resource == "policy");
    let is_named = path.split('/').next() == Some(resource)
        && path
            .rsplit_once('/')
            .is_some_and(|(_, name)| is_word(name, "_+=,.@-"));
    if !is_account || !is_named || path.contains("${") {
        return Err(malformed());
    }
    match expected {
        Some(expected) if expected != partition => Err(Invalid::new(
            "is in another partition than the cluster",
            format!("start it with `arn:{expected}:`"),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn tag_key(text: &str) -> Result<(), Invalid> {
    ensure(!text.is_empty(), "is empty", "give the tag a key")?;
    at_most(128, text)?;
    ensure(
        !text.to_lowercase().starts_with("clusterwright.io/"),
        "has the prefix of the tags by which Clusterwright knows its resources",
        "choose a key that does not start with `clusterwright.io/`",
    )?;
    tag_value(text)
}

/// EC2 takes any character, but the same tags go on IAM and EKS resources, which do not.
pub(crate) fn tag_value(text: &str) -> Result<(), Invalid> {
    at_most(256, text)?;
    let is_space = |c: char| c.is_whitespace() && !c.is_control();
    let is_allowed = |c: char| c.is_alphanumeric() || is_space(c) || "_.:/=+-@".contains(c);
    if let Some(other) = text.chars().find(|&c| !is_allowed(c)) {
        return Err(Invalid::new(
            format!("has the character {other:?}, which IAM and EKS refuse in tags"),
            "use letters (an accent must be part of its letter), digits, spaces and `_.:/=+-@`",
        ));
    }
    ensure(
        !text.to_lowercase().starts_with("aws:"),
        "has a prefix that AWS reserves",
        "do not start a tag's key or value with `aws:`",
    )
}
