use clusterwright_aws::Access;
use clusterwright_engine::Error;
use clusterwright_lifecycle::Failure;
use clusterwright_sandbox::aws::{ACCESS_KEY_ID, SECRET_ACCESS_KEY};
use serde_json::json;

use crate::arguments::Inspect;
use crate::output;

/// Runs on every kubectl call, so it signs locally and asks the cloud nothing.
pub(super) async fn run(arguments: &Inspect) -> Result<(), Failure> {
    let (cluster, _) = arguments.target.resolve()?;
    if arguments.cloud.account.is_some() {
        arguments
            .cloud
            .connect(&cluster, Default::default())
            .await?;
    }
    let access = match &cluster.region {
        // Signing needs no sandbox, and kubectl must not start one.
        Some(region) if arguments.cloud.sandbox => Access::fixed(
            region,
            "http://127.0.0.1:9",
            ACCESS_KEY_ID,
            SECRET_ACCESS_KEY,
        ),
        _ => arguments.cloud.access(&cluster).await?,
    };
    let token = access.token(&cluster.name).await?;
    let expires =
        jiff::Timestamp::try_from(token.expires).map_err(|it| Error::invalid(it.to_string()))?;
    let credential = json!({
        "apiVersion": api_version(),
        "kind": "ExecCredential",
        "spec": {},
        "status": {"expirationTimestamp": format!("{expires:.0}"), "token": token.value},
    });
    Ok(output::print(&credential.to_string())?)
}

/// kubectl accepts only the version that it asked for.
fn api_version() -> String {
    let request = std::env::var("KUBERNETES_EXEC_INFO").unwrap_or_default();
    let request: serde_json::Value = serde_json::from_str(&request).unwrap_or_default();
    request["apiVersion"]
        .as_str()
        .unwrap_or("client.authentication.k8s.io/v1beta1")
        .to_owned()
}
