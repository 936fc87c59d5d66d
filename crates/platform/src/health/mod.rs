//! Whether objects work, and waiting until they do.

mod pods;
mod verdict;
mod vigil;

use clusterwright_engine::Result;
use clusterwright_k8s::{Kubernetes, ServedKind};
use serde_json::Value;

use self::pods::Ailment;
pub(crate) use self::pods::Pods;
pub(crate) use self::verdict::{Verdict, has_failed};
pub(crate) use self::vigil::{Patience, Vigil};
use crate::object::Name;

/// How an object stands at this moment, with what ails its pods if it does not work.
pub(crate) async fn judge(kubernetes: &Kubernetes, name: &Name, live: &Value) -> Result<Verdict> {
    let verdict = by_status(kubernetes, name, live).await?;
    if verdict == Verdict::Working {
        return Ok(verdict);
    }
    let ailment = Pods::of(kubernetes, name, live)
        .await?
        .current
        .iter()
        .find_map(Ailment::of);
    Ok(verdict
        .map(|reason| ailment.map_or(reason.clone(), |it| format!("{reason}: {}", it.reason))))
}

async fn by_status(kubernetes: &Kubernetes, name: &Name, live: &Value) -> Result<Verdict> {
    let verdict = verdict::verdict(name, live);
    if verdict != Verdict::Working
        && name.is("PersistentVolumeClaim")
        && awaits_a_pod(kubernetes, live).await?
    {
        return Ok(Verdict::Working);
    }
    Ok(verdict.map(|reason| format!("{name} {reason}")))
}

/// Whether a claim gets its volume only once a pod uses it, which may be in a later step.
async fn awaits_a_pod(kubernetes: &Kubernetes, claim: &Value) -> Result<bool> {
    let Some(class) = claim["spec"]["storageClassName"]
        .as_str()
        .filter(|it| !it.is_empty())
    else {
        return Ok(false);
    };
    let classes = ServedKind {
        plural: "storageclasses".to_owned(),
        ..ServedKind::built_in("storage.k8s.io/v1", "StorageClass")
    };
    let class = kubernetes.collection(&classes, None).get(class).await?;
    Ok(claim["status"]["phase"] != "Lost"
        && class.is_some_and(|it| it["volumeBindingMode"] == "WaitForFirstConsumer"))
}
