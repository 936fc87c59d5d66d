//! A workload's pods, and what ails them.

use clusterwright_engine::Result;
use clusterwright_k8s::{Kubernetes, ServedKind};
use serde_json::Value;

use super::verdict::{condition, explanation, is_unobserved};
use crate::object::{Name, items, text};

const LOG_LINES: u8 = 20;
/// A first restart is immediate, so it takes two to be a loop.
const LOOP: u64 = 2;

#[derive(Default)]
pub(crate) struct Pods {
    /// Those of its present template. A fault in the others is what the run may be mending.
    pub(super) current: Vec<Value>,
    pub(super) outdated: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    /// A container has ended, and may yet do better.
    Stumble,
    CrashLoop,
    /// Its image or its settings are missing.
    CannotStart,
    Unschedulable,
}

pub(super) struct Ailment {
    pub(super) sort: Sort,
    /// A sentence about the pod.
    pub(super) reason: String,
    /// The container whose log tells more, and whether that is its previous run's.
    log: Option<(String, bool)>,
}

impl Pods {
    pub(crate) fn are_had_by(name: &Name) -> bool {
        matches!(
            name.built_in_kind(),
            Some("Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "Pod")
        )
    }

    pub(super) async fn of(kubernetes: &Kubernetes, name: &Name, live: &Value) -> Result<Self> {
        if name.is("Pod") {
            return Ok(Self {
                current: vec![live.clone()],
                outdated: Vec::new(),
            });
        }
        if !Self::are_had_by(name) || is_unobserved(live) {
            return Ok(Self::default());
        }
        let labels = live["spec"]["selector"]["matchLabels"]
            .as_object()
            .into_iter()
            .flatten();
        let selector =
            Vec::from_iter(labels.map(|(key, it)| format!("{key}={}", text(it)))).join(",");
        let all = |api_version, kind| {
            kubernetes.collection(
                &ServedKind::built_in(api_version, kind),
                name.namespace.as_deref(),
            )
        };
        let mut pods = all("v1", "Pod").list(&selector).await?;
        let mut owners = vec![live.clone()];
        if name.is("Deployment") {
            owners = all("apps/v1", "ReplicaSet").list(&selector).await?;
            owners.retain(|it| is_owned_by(it, live) && template(it) == template(live));
        }
        pods.retain(|pod| {
            pod["metadata"]["deletionTimestamp"].is_null()
                && owners.iter().any(|it| is_owned_by(pod, it))
        });
        let (label, revision) = match name.is("StatefulSet") {
            true => (
                "controller-revision-hash",
                &live["status"]["updateRevision"],
            ),
            false => (
                "pod-template-generation",
                &live["metadata"]["annotations"]["deprecated.daemonset.template.generation"],
            ),
        };
        let (current, outdated) = pods
            .into_iter()
            .partition(|it| revision.is_null() || it["metadata"]["labels"][label] == *revision);
        Ok(Self { current, outdated })
    }
}

fn is_owned_by(object: &Value, owner: &Value) -> bool {
    items(&object["metadata"]["ownerReferences"])
        .iter()
        .any(|it| it["uid"] == owner["metadata"]["uid"])
}

/// A Deployment's controller tells its present ReplicaSet in the same way.
fn template(workload: &Value) -> Value {
    let mut template = workload["spec"]["template"].clone();
    template
        .pointer_mut("/metadata/labels")
        .and_then(Value::as_object_mut)
        .map(|it| it.remove("pod-template-hash"));
    template
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .flat_map(|it| items(&pod["status"][it]))
}

pub(super) fn restarts(pod: &Value) -> u64 {
    containers(pod)
        .filter_map(|it| it["restartCount"].as_u64())
        .sum()
}

impl Ailment {
    pub(super) fn of(pod: &Value) -> Option<Self> {
        let name = format!(
            "pod {}/{}",
            text(&pod["metadata"]["namespace"]),
            text(&pod["metadata"]["name"])
        );
        if let Some(refusal) =
            condition(pod, "PodScheduled", "False").filter(|it| it["reason"] == "Unschedulable")
        {
            let reason = format!("{name} fits no node: {}", explanation(refusal));
            return Some(Self {
                sort: Sort::Unschedulable,
                reason,
                log: None,
            });
        }
        let ailments = containers(pod)
            .filter(|it| it["ready"] != true)
            .filter_map(|it| Self::of_container(&name, it));
        ailments.max_by_key(|it| it.sort)
    }

    fn of_container(pod: &str, container: &Value) -> Option<Self> {
        let (name, state) = (text(&container["name"]), &container["state"]);
        let waiting = text(&state["waiting"]["reason"]);
        if ["ErrImage", "ImagePull", "InvalidImage", "CreateContainer"]
            .iter()
            .any(|it| waiting.starts_with(it))
        {
            let deed = match waiting.starts_with("CreateContainer") {
                true => format!("create its container {name}"),
                false => format!("pull the image {}", text(&container["image"])),
            };
            let reason = format!("{pod} cannot {deed}: {}", explanation(&state["waiting"]));
            return Some(Self {
                sort: Sort::CannotStart,
                reason,
                log: None,
            });
        }
        let restarts = container["restartCount"].as_u64().unwrap_or_default();
        let end = [&state["terminated"], &container["lastState"]["terminated"]]
            .into_iter()
            .find(|it| !it.is_null())?;
        if end["exitCode"] == 0 && waiting != "CrashLoopBackOff" && restarts < LOOP {
            return None;
        }
        let is_down =
            state["running"].is_null() && (waiting == "CrashLoopBackOff" || end["exitCode"] != 0);
        let (sort, verb) = match restarts >= LOOP && is_down {
            true => (Sort::CrashLoop, "is in a crash loop"),
            false => (Sort::Stumble, "has crashed"),
        };
        let reason = format!(
            "{pod} {verb}: its container {name} exited with code {} ({}), after {}",
            end["exitCode"],
            explanation(end),
            if restarts == 1 {
                "1 restart".to_owned()
            } else {
                format!("{restarts} restarts")
            }
        );
        Some(Self {
            sort,
            reason,
            log: Some((name.to_owned(), state["terminated"].is_null())),
        })
    }

    /// The reason, and the last lines of the log below it.
    pub(super) async fn with_log(self, kubernetes: &Kubernetes, pod: &Value) -> String {
        let Some((container, is_previous)) = &self.log else {
            return self.reason;
        };
        let place = (
            text(&pod["metadata"]["namespace"]),
            text(&pod["metadata"]["name"]),
            container.as_str(),
        );
        let mut log = kubernetes.log(place, *is_previous, LOG_LINES).await;
        // The container may have been restarted, or its last run removed, since the pod was read.
        if !log.as_ref().is_ok_and(|it| {
            !it.trim().is_empty() && !it.starts_with("unable to retrieve container logs")
        }) {
            log = kubernetes.log(place, !is_previous, LOG_LINES).await.or(log);
        }
        // A container's words go to the operator's terminal.
        let line = |it: &str| {
            format!(
                "\n  | {}",
                String::from_iter(it.chars().filter(|it| !it.is_control()).take(2000))
            )
        };
        match log {
            Ok(log) if log.trim().is_empty() => format!("{}\nIts log is empty.", self.reason),
            Ok(log) => format!(
                "{}\nIts log ends:{}",
                self.reason,
                String::from_iter(log.lines().map(line))
            ),
            Err(error) => format!("{}\nIts log cannot be read: {error}", self.reason),
        }
    }
}
