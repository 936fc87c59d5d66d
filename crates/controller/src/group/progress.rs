//! Turning a run's events into log lines, and into a sentence for the status.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use clusterwright_engine::{Event, Events};

/// How many held-up nodes the sentence names.
const NAMED: usize = 3;
const WAY_OUT: &str = ". Remove the cause, or annotate the group with clusterwright.io/allow-loss or clusterwright.io/force";

pub(super) struct Progress {
    group: String,
    latest: Arc<Mutex<Latest>>,
}

#[derive(Default)]
struct Latest {
    text: Option<String>,
    /// By node, the stage of each whose drain is held up.
    held_up: BTreeMap<String, String>,
}

impl Progress {
    pub(super) fn new(group: &str) -> Self {
        Self {
            group: group.to_owned(),
            latest: Arc::default(),
        }
    }

    pub(super) fn events(&self) -> Events {
        let (group, latest) = (self.group.clone(), Arc::clone(&self.latest));
        Events::new(move |event| {
            let (instancegroup, mut latest) = (&group, latest.lock().expect("unpoisoned"));
            match event {
                Event::Progress(key, text) => {
                    tracing::info!(instancegroup, resource = %key, "{text}");
                    latest.text = Some(text);
                }
                Event::Stage { part, stage, .. } => {
                    tracing::info!(instancegroup, node = part, "{stage}");
                    latest.held_up.remove(&part);
                    if is_parked(&stage) || stage.contains(" waits for ") {
                        latest.held_up.insert(part, stage);
                    }
                }
                Event::Finished(key, action, took) => {
                    tracing::info!(instancegroup, resource = %key, %action, seconds = took.as_secs(), "done");
                }
                Event::Warning(text) => tracing::warn!(instancegroup, "{text}"),
                _ => {}
            }
        })
    }

    pub(super) fn message(&self) -> Option<String> {
        let latest = self.latest.lock().expect("unpoisoned");
        let named = latest.held_up.iter().take(NAMED);
        let mut message = latest.text.clone()?;
        message.extend(named.map(|(node, stage)| format!("; {node} is {stage}")));
        message.extend(
            latest
                .held_up
                .values()
                .any(|it| is_parked(it))
                .then_some(WAY_OUT),
        );
        Some(message)
    }
}

fn is_parked(stage: &str) -> bool {
    stage.starts_with("parked")
}
