//! Bearer tokens and access entries.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;
use tokio::time::advance;

use super::client::Client;
use super::fixture::{Cluster, trust};
use crate::aws::durations::*;
use crate::provider::{KubernetesUser, Provider};
use crate::wire::rest::encode;

/// Signed by botocore for the user `sandbox` and the cluster `c`, ten minutes after the epoch.
const USER: &str = "https://sts.us-west-2.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
    &X-Amz-Algorithm=AWS4-HMAC-SHA256\
    &X-Amz-Credential=SANDBOXDUMMYACCESSKEY%2F20260101%2Fus-west-2%2Fsts%2Faws4_request\
    &X-Amz-Date=20260101T001000Z\
    &X-Amz-Expires=60\
    &X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
    &X-Amz-Signature=8e48bcfdfd6e8acc093df065bfef541794347171cabc80d558dc12476a903648";

/// The same for the account's first session, at a loopback endpoint.
const SESSION: &str = "http://127.0.0.1:4566/?Action=GetCallerIdentity&Version=2011-06-15\
    &X-Amz-Algorithm=AWS4-HMAC-SHA256\
    &X-Amz-Credential=SANDBOXDUMMYSESSION0%2F20260101%2Fus-west-2%2Fsts%2Faws4_request\
    &X-Amz-Date=20260101T001000Z\
    &X-Amz-Expires=60\
    &X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
    &X-Amz-Security-Token=sandbox%2Fdummy%2Btoken0%3D%3D\
    &X-Amz-Signature=271a50faec6040c94685c5dc6d7b1deaf5c7d768ed022ecb77828c5960575238";

/// The same as [`USER`], but for the cluster `d`.
const OTHER_CLUSTER: &str = "https://sts.us-west-2.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
    &X-Amz-Algorithm=AWS4-HMAC-SHA256\
    &X-Amz-Credential=SANDBOXDUMMYACCESSKEY%2F20260101%2Fus-west-2%2Fsts%2Faws4_request\
    &X-Amz-Date=20260101T001000Z\
    &X-Amz-Expires=60\
    &X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
    &X-Amz-Signature=3f7a9d703d3be6e31d7ccafd096b330906f5b4167732a059f56cda1b7b1b488a";

/// The same as [`USER`], but for a host that is not STS.
const OTHER_HOST: &str = "https://sts.invalid/?Action=GetCallerIdentity&Version=2011-06-15\
    &X-Amz-Algorithm=AWS4-HMAC-SHA256\
    &X-Amz-Credential=SANDBOXDUMMYACCESSKEY%2F20260101%2Fus-west-2%2Fsts%2Faws4_request\
    &X-Amz-Date=20260101T001000Z\
    &X-Amz-Expires=60\
    &X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
    &X-Amz-Signature=ddd106586993f70258ffa063817e91fc10e524b529c156d11033f4f4a25a1b09";

fn log_in(cluster: &Cluster, url: &str) -> Option<KubernetesUser> {
    cluster.aws.cloud.authenticate(
        &cluster.id,
        &format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url)),
    )
}

pub(super) async fn tokens_are_verified(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let user = log_in(&cluster, USER).unwrap();
    assert_eq!(user.name, "arn:aws:iam::111122223333:user/sandbox");
    assert_eq!(user.groups, ["sandbox:policy:AmazonEKSClusterAdminPolicy"]);
    for wrong in [
        OTHER_CLUSTER,
        OTHER_HOST,
        SESSION,
        &USER.replace("Expires=60", "Expires=61"),
        "nonsense",
    ] {
        assert_eq!(log_in(&cluster, wrong), None);
    }
    advance(Duration::from_secs(15 * 60)).await;
    assert!(log_in(&cluster, USER).is_some());
    advance(Duration::from_secs(60)).await;
    assert_eq!(log_in(&cluster, USER), None);
}

pub(super) async fn entries_bind_to_a_hidden_id(aws: Client) {
    let cluster = aws
        .cluster(json!({"accessConfig": {"bootstrapClusterCreatorAdminPermissions": false}}))
        .await;
    assert_eq!(log_in(&cluster, USER), None);
    let create_role = format!(
        "CreateRole&RoleName=dev&Path=/team/&AssumeRolePolicyDocument={}",
        trust("AWS", "111122223333")
    );
    let role = aws.iam(&create_role).text("/Role/Arn");
    let create = || aws.post("/clusters/c/access-entries", json!({"principalArn": role}));
    create().fails("invalid principal");
    advance(IAM_PROPAGATION).await;
    create().ok();
    create().fails("ResourceInUseException");

    // The entry names the first role, and the session is of its namesake.
    aws.delete_role("dev", &[]);
    aws.iam(&create_role).ok();
    advance(IAM_PROPAGATION).await;
    let assume = |role: &str| {
        aws.query(
            "sts",
            &format!("AssumeRole&RoleArn={role}&RoleSessionName=ann"),
        )
    };
    assume(&cluster.node_role).fails("AccessDenied");
    let credentials = assume(&role);
    assert_eq!(log_in(&cluster, SESSION), None);

    let entry = format!("/clusters/c/access-entries/{}", encode(&role));
    let policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy";
    aws.eks(&format!("DELETE {entry}")).ok();
    create().ok();
    aws.post(&entry, json!({"username": "system:admin"}))
        .fails("reserved prefix");
    aws.post(&entry, json!({"kubernetesGroups": ["devs"]})).ok();
    aws.post(
        &format!("{entry}/access-policies"),
        json!({"policyArn": policy, "accessScope": {"type": "cluster"}}),
    )
    .ok();
    assert_eq!(log_in(&cluster, SESSION), None);
    advance(ACCESS_ENTRY_PROPAGATION).await;
    let user = log_in(&cluster, SESSION).unwrap();
    assert_eq!(user.name, "arn:aws:sts::111122223333:assumed-role/dev/ann");
    assert_eq!(user.groups, ["devs", "sandbox:policy:AmazonEKSViewPolicy"]);
    assert_eq!(
        aws.eks(&format!("GET {entry}")).text("/accessEntry/type"),
        "STANDARD"
    );
    assert_eq!(
        aws.eks(&format!("GET {entry}/access-policies"))
            .text("/associatedAccessPolicies/0/policyArn"),
        policy
    );
    assert_eq!(
        aws.eks(&format!(
            "GET /clusters/c/access-entries?associatedPolicyArn={policy}"
        ))
        .at("/accessEntries"),
        json!([role])
    );
    aws.eks(&format!(
        "DELETE {entry}/access-policies/{}",
        encode(policy)
    ))
    .ok();
    assert_eq!(log_in(&cluster, SESSION).unwrap().groups, ["devs"]);

    let ann = Client {
        access_key: credentials.text("/Credentials/AccessKeyId"),
        session_token: credentials.text("/Credentials/SessionToken"),
        ..aws.clone()
    };
    assert_eq!(
        ann.query("sts", "GetCallerIdentity").text("/Arn"),
        user.name
    );
    advance(Duration::from_secs(3600)).await;
    ann.query("sts", "GetCallerIdentity").fails("ExpiredToken");
}
