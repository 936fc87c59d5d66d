//! Turning a run's events into log lines, and into a sentence for the status.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use clusterwright_engine::{Event, Events};

/// How many parked nodes the sentence names.
const NAMED: usize = 3;

pub(super) struct Progress {
    group: String,
    latest: Arc<Mutex<Latest>>,
}

#[derive(Default)]
struct Latest {
    text: Option<String>,
    /// Why each node that cannot be drained cannot.
    parked: BTreeMap<String, String>,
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
                    latest.parked.remove(&part);
                    latest
                        .parked
                        .extend(stage.starts_with("parked").then_some((part, stage)));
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
        let parked = latest
            .parked
            .iter()
            .take(NAMED)
            .map(|(node, why)| format!("; {node} is {why}"));
        Some(latest.text.clone()? + &String::from_iter(parked))
    }
}
