//! Watching a step's objects until they work, or until it is plain that they will not.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clusterwright_engine::{Error, Result};
use clusterwright_k8s::{Kubernetes, ServedKind};
use serde_json::Value;
use tokio::time::Instant;

use super::pods::{Ailment, Pods, Sort, restarts};
use super::verdict::is_awaited;
use super::{Verdict, by_status};
use crate::kinds::Kinds;
use crate::object::{Name, text};

const USUAL_PATIENCE: Duration = Duration::from_secs(30);
/// A claim's volume takes a while too.
const ROOM_PATIENCE: Duration = Duration::from_mins(1);
/// How long pods must stay up. One without a readiness probe is ready until it crashes.
const CALM: Duration = Duration::from_secs(5);
/// How long a custom object's controller has to give it a status. Many kinds never get one.
const FIRST_WORD: Duration = Duration::from_secs(10);
const CALM_AFTER_A_CRASH: Duration = Duration::from_secs(15);

/// How long a pod may be in trouble.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    trouble: Duration,
    without_room: Duration,
}

pub(crate) struct Vigil<'a> {
    kubernetes: &'a Kubernetes,
    kinds: &'a Kinds,
    patience: Patience,
    watched: BTreeMap<Name, Watch>,
    /// The Jobs that have been seen to finish.
    pub(crate) finished: BTreeSet<Name>,
}

#[derive(Default)]
struct Watch {
    /// Whether it has been written or seen not to work, and so must be seen to stay up.
    is_unproven: bool,
    has_been_seen: bool,
    /// By pod, when it first had this sort of trouble.
    troubled_since: BTreeMap<(String, Sort), Instant>,
    restarts: u64,
    calm_at: Option<Instant>,
}

impl Patience {
    /// Where nodes are added on demand, a pod without one may wait as long as its step.
    pub(crate) fn new(stated: Option<Duration>, adds_nodes: bool) -> Self {
        Self {
            trouble: stated.unwrap_or(USUAL_PATIENCE),
            without_room: stated.unwrap_or(if adds_nodes {
                Duration::MAX
            } else {
                ROOM_PATIENCE
            }),
        }
    }

    fn with(self, sort: Sort) -> Duration {
        match sort {
            Sort::Stumble => Duration::MAX,
            Sort::CrashLoop | Sort::CannotStart => self.trouble,
            Sort::Unschedulable => self.without_room,
        }
    }
}

impl<'a> Vigil<'a> {
    pub(crate) fn new(kubernetes: &'a Kubernetes, kinds: &'a Kinds, patience: Patience) -> Self {
        Self {
            kubernetes,
            kinds,
            patience,
            watched: BTreeMap::new(),
            finished: BTreeSet::new(),
        }
    }

    pub(crate) fn watch(&mut self, name: &Name, is_written: bool) {
        self.watched.insert(
            name.clone(),
            Watch {
                is_unproven: is_written,
                ..Watch::default()
            },
        );
    }

    pub(crate) fn is_watching(&self, name: &Name) -> bool {
        self.watched.contains_key(name)
    }

    /// Looks once at what is not yet known to work, and says what each of those lacks.
    pub(crate) async fn look(&mut self) -> Result<Vec<String>> {
        let mut looks = Vec::new();
        for (name, watch) in &mut self.watched {
            looks.push(watch.look(name, self.kubernetes, self.kinds, self.patience));
        }
        let lacks = crate::together(looks).await?;
        let mut verdicts = lacks.iter();
        self.watched.retain(|name, _| {
            let is_lacking = verdicts.next().is_some_and(Option::is_some);
            self.finished
                .extend((!is_lacking && name.is("Job")).then(|| name.clone()));
            is_lacking
        });
        Ok(lacks.into_iter().flatten().collect())
    }
}

impl Watch {
    async fn look(
        &mut self,
        name: &Name,
        kubernetes: &Kubernetes,
        kinds: &Kinds,
        patience: Patience,
    ) -> Result<Option<String>> {
        let Some((_, live)) = kinds.find(name).await? else {
            return match (name.is("Job"), self.is_unproven) {
                (true, true) => Err(failure(format!(
                    "{name} was deleted before it was seen to finish"
                ))),
                (true, false) => Ok(None),
                (false, _) => Ok(Some(format!("{name} is missing"))),
            };
        };
        let is_silent =
            name.built_in_kind().is_none() && live["status"].is_null() && is_awaited(&live);
        if self.is_unproven
            && is_silent
            && Instant::now() < *self.calm_at.get_or_insert(Instant::now() + FIRST_WORD)
        {
            return Ok(Some(format!("{name} has no status yet")));
        }
        let verdict = by_status(kubernetes, name, &live).await?;
        self.is_unproven |= verdict != Verdict::Working;
        let stays_up = Pods::are_had_by(name) && !name.is("Job") && is_awaited(&live);
        if verdict == Verdict::Working && !(self.is_unproven && stays_up) {
            return Ok(None);
        }
        let pods = Pods::of(kubernetes, name, &live).await?;
        if stays_up && !name.is("Pod") && self.restart_stuck(&live, &pods, kubernetes).await? {
            return Ok(Some(format!("{name} has had its stuck pods restarted")));
        }
        let has_failed = matches!(verdict, Verdict::Failed(_));
        let mut ailments = Vec::new();
        for (pod, ailment) in pods
            .current
            .iter()
            .filter_map(|it| Some((it, Ailment::of(it)?)))
        {
            // A loop is counted from the first crash.
            let sort = if ailment.sort == Sort::Stumble {
                Sort::CrashLoop
            } else {
                ailment.sort
            };
            let since = self
                .troubled_since
                .entry((text(&pod["metadata"]["uid"]).to_owned(), sort));
            if has_failed
                || since.or_insert_with(Instant::now).elapsed() >= patience.with(ailment.sort)
            {
                let reason = verdict
                    .complaint()
                    .map_or_else(|| name.to_string(), str::to_owned);
                return Err(failure(format!(
                    "{reason}: {}",
                    ailment.with_log(kubernetes, pod).await
                )));
            }
            ailments.push(ailment.reason);
        }
        let has_restarted = self.note_restarts(&pods.current);
        match verdict {
            Verdict::Failed(reason) => Err(failure(reason)),
            Verdict::Waiting(lack) => {
                self.calm_at = None;
                Ok(Some(
                    ailments
                        .first()
                        .map_or(lack.clone(), |it| format!("{lack}: {it}")),
                ))
            }
            Verdict::Working => {
                let calm = if self.restarts > 0 {
                    CALM_AFTER_A_CRASH
                } else {
                    CALM
                };
                self.calm_at
                    .take_if(|_| has_restarted || !ailments.is_empty());
                let is_calm = pods.current.is_empty()
                    || *self.calm_at.get_or_insert(Instant::now() + calm) <= Instant::now();
                Ok((!is_calm).then(|| format!("{name} is ready, and has yet to stay so")))
            }
        }
    }

    /// Pods that were stuck before this run would sit out minutes of back-off, although the run may have
    /// mended their settings. A StatefulSet never replaces a stuck pod of an earlier template at all.
    async fn restart_stuck(
        &mut self,
        live: &Value,
        pods: &Pods,
        kubernetes: &Kubernetes,
    ) -> Result<bool> {
        // A new pod would have a template that its owner may be holding back.
        let strategy = &live["spec"]["updateStrategy"];
        let may_update = strategy["type"] != "OnDelete"
            && strategy["rollingUpdate"]["partition"]
                .as_u64()
                .unwrap_or_default()
                == 0;
        let is_first_sight = !self.has_been_seen;
        self.has_been_seen |= !pods.current.is_empty();
        let is_stuck = |pod: &Value, most: Sort| {
            Ailment::of(pod).is_some_and(|it| (Sort::CrashLoop..=most).contains(&it.sort))
        };
        let backing_off = pods
            .current
            .iter()
            .filter(|it| is_first_sight && is_stuck(it, Sort::CannotStart));
        let blocking = pods
            .outdated
            .iter()
            .filter(|it| may_update && is_stuck(it, Sort::Unschedulable));
        let stuck = Vec::from_iter(backing_off.chain(blocking));
        for pod in &stuck {
            let namespace = pod["metadata"]["namespace"].as_str();
            kubernetes
                .collection(&ServedKind::built_in("v1", "Pod"), namespace)
                .delete(pod)
                .await?;
        }
        Ok(!stuck.is_empty())
    }

    fn note_restarts(&mut self, pods: &[Value]) -> bool {
        let now = pods.iter().map(restarts).sum();
        std::mem::replace(&mut self.restarts, now) < now
    }
}

fn failure(message: String) -> Error {
    Error::invalid(message).remedy("Remove the cause, and run the same command again.")
}
