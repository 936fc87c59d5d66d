//! What becomes of a pod's containers: they run, finish, crash, or never get their image.

use std::time::Duration;

use serde_json::{Value, json};

use super::object::Object;
use super::{behaviour, kubelet};
use crate::provider::Machine;

const LISTS: [&str; 2] = ["initContainerStatuses", "containerStatuses"];
const PULL_FAILED: &str = "ErrImagePull";
const PULL_PAUSED: &str = "ImagePullBackOff";
const CRASHED: &str = "CrashLoopBackOff";

const PULL_NOTICE: Duration = Duration::from_secs(3);
/// The kubelet's pause before a restart doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// What a kubelet is about to do for a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Start,
    PausePulling,
    /// After this many restarts.
    Restart(u64),
}

/// The next change in a pod that is not being deleted, and how long it takes to come.
pub(super) fn next_change(
    pod: &Value,
    machine: &Machine,
    start: Duration,
) -> Option<(Stage, Duration)> {
    if kubelet::can_start(pod, machine) {
        let lacks_image = statuses(pod).any(|it| is_stuck(pod, it));
        return match (lacks_image, waits_for(pod, PULL_FAILED)) {
            (false, _) => Some((Stage::Start, behaviour::start_time(pod, start))),
            (true, true) => Some((Stage::PausePulling, PULL_NOTICE)),
            (true, false) => None,
        };
    }
    let is_crashing = behaviour::last_words(pod).is_some() || waits_for(pod, CRASHED);
    let runs = pod["status"]["phase"] == "Running";
    (is_crashing && runs).then(|| (Stage::Restart(restarts(pod)), pause_after(restarts(pod))))
}

/// The pod's status after its [`next_change`]. `serial` picks its address, unless it has one.
pub(super) fn changed_status(pod: &Value, node: &Value, serial: u32, now: &str) -> Value {
    let mut status = kubelet::running_status(pod, node, serial, now);
    for field in ["startTime", "podIP", "podIPs"] {
        if let Some(earlier) = pod["status"].get(field) {
            status[field] = earlier.clone();
        }
    }
    let (policy, crashes) = (
        &pod["spec"]["restartPolicy"],
        behaviour::last_words(pod).is_some(),
    );
    let is_task = (policy == "Never" || policy == "OnFailure") && pod.controller()["kind"] == "Job";
    let can_pull = |it: &mut Value| behaviour::can_pull(it["image"].text());
    let phase = if !statuses_mut(&mut status).all(can_pull) {
        fail_to_pull(&mut status, waits_for(pod, PULL_FAILED));
        "Pending"
    } else if is_task || (crashes && policy == "Never") {
        for container in statuses_mut(&mut status) {
            halt(container, exit(0, now));
        }
        if let Some(first) = status
            .pointer_mut("/containerStatuses/0")
            .filter(|_| crashes)
        {
            halt(first, exit(1, now));
        }
        if crashes { "Failed" } else { "Succeeded" }
    } else if let Some(first) = status
        .pointer_mut("/containerStatuses/0")
        .filter(|_| crashes)
    {
        crash(pod, first, now);
        "Running"
    } else {
        return status;
    };
    status["phase"] = json!(phase);
    status["conditions"] = kubelet::pod_conditions(false, now);
    status
}

fn fail_to_pull(status: &mut Value, has_failed_before: bool) {
    for container in statuses_mut(status) {
        let image = container["image"].text();
        let host = image.split('/').next().unwrap_or_default();
        let waiting = if behaviour::can_pull(image) {
            json!({"reason": "ContainerCreating"})
        } else if has_failed_before {
            json!({"reason": PULL_PAUSED, "message": format!("Back-off pulling image {image:?}")})
        } else {
            let message = format!(
                "failed to pull and unpack image {image:?}: failed to resolve reference {image:?}: \
                 dial tcp: lookup {host}: no such host"
            );
            json!({"reason": PULL_FAILED, "message": message})
        };
        halt(container, json!({"waiting": waiting}));
    }
}

fn crash(pod: &Value, container: &mut Value, now: &str) {
    let count = restarts(pod) + 1;
    let message = format!(
        "back-off {}s restarting failed container={} pod={}_{}({})",
        pause_after(count).as_secs(),
        container["name"].text(),
        pod.name(),
        pod.namespace(),
        pod.uid()
    );
    halt(
        container,
        json!({"waiting": {"reason": CRASHED, "message": message}}),
    );
    container["restartCount"] = json!(count);
    container["lastState"] = exit(1, now);
}

fn halt(container: &mut Value, state: Value) {
    container["state"] = state;
    container["ready"] = json!(false);
    container["started"] = json!(false);
}

fn exit(code: u8, now: &str) -> Value {
    let reason = if code == 0 { "Completed" } else { "Error" };
    json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}})
}

/// The first restart comes at once.
fn pause_after(restarts: u64) -> Duration {
    let doublings = restarts.min(8).checked_sub(1);
    doublings.map_or(Duration::ZERO, |it| {
        (FIRST_PAUSE * (1 << it)).min(LONGEST_PAUSE)
    })
}

fn restarts(pod: &Value) -> u64 {
    let first = &pod["status"]["containerStatuses"][0];
    first["restartCount"].as_u64().unwrap_or_default()
}

/// Whether a container has failed to get an image that the pod still asks for.
fn is_stuck(pod: &Value, status: &Value) -> bool {
    let lists = ["initContainers", "containers"].map(|it| pod["spec"][it].items());
    !behaviour::can_pull(status["image"].text())
        && lists
            .into_iter()
            .flatten()
            .any(|it| it["image"] == status["image"])
}

fn waits_for(pod: &Value, reason: &str) -> bool {
    statuses(pod).any(|it| it["state"]["waiting"]["reason"] == reason)
}

fn statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    LISTS
        .into_iter()
        .flat_map(|list| pod["status"][list].items())
}

fn statuses_mut(status: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = status.as_object_mut().into_iter().flatten();
    let lists = fields.filter(|(name, _)| LISTS.contains(&name.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten()
}
