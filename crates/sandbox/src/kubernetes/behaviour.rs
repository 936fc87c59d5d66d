//! The annotations by which a pod says how its containers would behave.

use std::time::Duration;

use serde_json::Value;

use super::selector;

const START_SECONDS: &str = "sandbox.clusterwright.io/start-seconds";
const STOP_SECONDS: &str = "sandbox.clusterwright.io/stop-seconds";
/// `true`, or a label selector for the nodes on which the pod's readiness probe fails.
const NEVER_READY: &str = "sandbox.clusterwright.io/never-ready";
/// The log of a first container that exits with status 1 whenever it starts.
const CRASH: &str = "sandbox.clusterwright.io/crash";

/// Longer times are cut to this, so that adding one to a clock cannot overflow.
const LONGEST: Duration = Duration::from_hours(24 * 365);

pub(super) fn start_time(pod: &Value, default: Duration) -> Duration {
    seconds(pod, START_SECONDS).unwrap_or(default)
}

/// How long a deleted pod takes to stop. The kubelet kills it when its grace period ends.
pub(super) fn stop_time(pod: &Value, default: Duration) -> Duration {
    let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_u64();
    let wanted = seconds(pod, STOP_SECONDS).unwrap_or(default);
    wanted.min(Duration::from_secs(grace.unwrap_or_default()))
}

/// What the pod's first container logs before it crashes, if it does.
pub(super) fn last_words(pod: &Value) -> Option<&str> {
    pod["metadata"]["annotations"][CRASH].as_str()
}

/// Whether an image's registry exists. The sandbox's own stands for one that does.
pub(super) fn can_pull(image: &str) -> bool {
    image
        .split_once(".invalid/")
        .is_none_or(|(host, _)| host.rsplit('.').next() == Some("sandbox"))
}

pub(super) fn becomes_ready(pod: &Value, node: &Value) -> bool {
    if last_words(pod).is_some() {
        return false;
    }
    match pod["metadata"]["annotations"][NEVER_READY].as_str() {
        None | Some("false") => true,
        Some("true") => false,
        Some(nodes) => selector::parse(nodes)
            .is_some_and(|nodes| !selector::matches(&nodes, &node["metadata"]["labels"])),
    }
}

fn seconds(pod: &Value, annotation: &str) -> Option<Duration> {
    let text = pod["metadata"]["annotations"][annotation].as_str()?;
    let time = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
    Some(time.min(LONGEST))
}
