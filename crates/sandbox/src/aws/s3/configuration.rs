//! A bucket's settings. They are kept and returned; policies are not evaluated.

use bytes::Bytes;
use http::{Request, StatusCode};
use serde_json::{Value, json};

use super::{Answer, document, empty, find, malformed_xml, not_found, request};
use crate::aws::service::Operation;
use crate::aws::tags::{self, TagRules, Tags};
use crate::aws::world::Scope;
use crate::wire::{self, Fault, Params};

const ACCESS_BLOCK: &str = "PublicAccessBlockConfiguration";
const ENCRYPTION: &str = "ServerSideEncryptionConfiguration";
const ACCESS_FLAGS: [&str; 4] = [
    "BlockPublicAcls",
    "IgnorePublicAcls",
    "BlockPublicPolicy",
    "RestrictPublicBuckets",
];

pub(super) const TAGS: TagRules = TagRules {
    any_character: false,
    too_many: "InvalidTag",
    invalid: "InvalidTag",
};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::http(
        "PutPublicAccessBlock",
        "PUT /bucket?publicAccessBlock",
        ACCESS_BLOCK,
        put_access_block,
    )
    .allowed_by("PutBucketPublicAccessBlock"),
    Operation::http(
        "GetPublicAccessBlock",
        "GET /bucket?publicAccessBlock",
        "",
        get_access_block,
    )
    .allowed_by("GetBucketPublicAccessBlock"),
    Operation::http(
        "PutBucketEncryption",
        "PUT /bucket?encryption",
        ENCRYPTION,
        put_encryption,
    )
    .allowed_by("PutEncryptionConfiguration"),
    Operation::http(
        "GetBucketEncryption",
        "GET /bucket?encryption",
        "",
        get_encryption,
    )
    .allowed_by("GetEncryptionConfiguration"),
    Operation::http(
        "PutBucketVersioning",
        "PUT /bucket?versioning",
        "VersioningConfiguration.Status",
        put_versioning,
    ),
    Operation::http(
        "GetBucketVersioning",
        "GET /bucket?versioning",
        "",
        get_versioning,
    ),
    Operation::http(
        "PutBucketTagging",
        "PUT /bucket?tagging",
        "Tagging",
        put_tagging,
    ),
    Operation::http("GetBucketTagging", "GET /bucket?tagging", "", get_tagging),
    Operation::http("PutBucketPolicy", "PUT /bucket?policy", "", put_policy),
    Operation::http("GetBucketPolicy", "GET /bucket?policy", "", get_policy),
];

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Configuration {
    pub(super) tags: Tags,
    pub(super) versioning: Option<&'static str>,
    public_access_block: Value,
    encryption: Value,
    policy: Option<Value>,
}

impl Configuration {
    /// New buckets block public access and encrypt with S3's own keys.
    pub(super) fn new(tags: Tags) -> Self {
        Self {
            tags,
            versioning: None,
            public_access_block: ACCESS_FLAGS.into_iter().map(|flag| (flag, true)).collect(),
            encryption: json!({
                "ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"},
                "BucketKeyEnabled": false,
            }),
            policy: None,
        }
    }
}

fn put_access_block(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    let flags = ACCESS_FLAGS
        .into_iter()
        .map(|flag| Ok((flag, params.child(ACCESS_BLOCK).flag(flag)?)));
    find(scope, params)?.configuration.public_access_block = flags.collect::<Result<_, Fault>>()?;
    empty(StatusCode::OK)
}

fn get_access_block(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    document(
        ACCESS_BLOCK,
        find(scope, params)?
            .configuration
            .public_access_block
            .clone(),
    )
}

fn put_encryption(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    let rule = params.child(ENCRYPTION).child("Rule");
    let default = rule.child("ApplyServerSideEncryptionByDefault");
    default
        .one_of("SSEAlgorithm", &["AES256", "aws:kms", "aws:kms:dsse"])
        .ok()
        .flatten()
        .ok_or_else(malformed_xml)?;
    rule.only("ApplyServerSideEncryptionByDefault BucketKeyEnabled")?;
    find(scope, params)?.configuration.encryption = json!({
        "ApplyServerSideEncryptionByDefault": default.0,
        "BucketKeyEnabled": rule.flag("BucketKeyEnabled")?,
    });
    empty(StatusCode::OK)
}

fn get_encryption(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    document(
        ENCRYPTION,
        json!({"Rule": find(scope, params)?.configuration.encryption}),
    )
}

fn put_versioning(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    let status = params
        .child("VersioningConfiguration")
        .one_of("Status", &["Enabled", "Suspended"]);
    find(scope, params)?.configuration.versioning =
        Some(status.ok().flatten().ok_or_else(malformed_xml)?);
    empty(StatusCode::OK)
}

fn get_versioning(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    document(
        "VersioningConfiguration",
        json!({"Status": find(scope, params)?.configuration.versioning}),
    )
}

fn put_tagging(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    find(scope, params)?.configuration.tags =
        TAGS.read_pairs(params.child("Tagging").child("TagSet"), "Tag")?;
    empty(StatusCode::NO_CONTENT)
}

fn get_tagging(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    let tags = &find(scope, params)?.configuration.tags;
    if tags.is_empty() {
        return Err(not_found("NoSuchTagSet", "The TagSet does not exist"));
    }
    document("Tagging", json!({"TagSet": {"Tag": tags::to_pairs(tags)}}))
}

fn put_policy(scope: &mut Scope, params: Params, request: &Request<Bytes>) -> Answer {
    let policy: Value = serde_json::from_slice(&request::payload(request)?).map_err(|_| {
        Fault::new(
            "MalformedPolicy",
            "Policies must be valid JSON and the first byte must be '{'",
        )
    })?;
    if !Params(&policy).has("Statement") {
        return Err(Fault::new(
            "MalformedPolicy",
            "Missing required field Statement",
        ));
    }
    find(scope, params)?.configuration.policy = Some(policy);
    empty(StatusCode::NO_CONTENT)
}

fn get_policy(scope: &mut Scope, params: Params, _: &Request<Bytes>) -> Answer {
    let policy = find(scope, params)?.configuration.policy.as_ref();
    let policy = policy
        .ok_or_else(|| not_found("NoSuchBucketPolicy", "The bucket policy does not exist"))?;
    Ok(wire::response(
        StatusCode::OK,
        "application/json",
        policy.to_string().into(),
    ))
}
