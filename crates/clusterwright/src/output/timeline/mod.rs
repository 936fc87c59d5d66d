//! What ran when during an apply, and which of it decided how long that took.

mod svg;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clusterwright_engine::{Error, Event, Events, Key};
use clusterwright_lifecycle::PlanDocument;

/// Takes note of a run's events.
#[derive(Clone, Default)]
pub(crate) struct Timeline(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    began: Option<Instant>,
    spans: Vec<Span>,
    /// The place of each resource's latest span. An upgrade changes some more than once.
    latest: BTreeMap<Key, usize>,
    /// The span that let a step which is about to start go ahead.
    released_by: BTreeMap<Key, usize>,
    last_to_end: Option<usize>,
}

/// One step, timed from the start of the first.
struct Span {
    key: Key,
    start: Duration,
    /// Absent if the run was stopped first.
    end: Option<Duration>,
    has_failed: bool,
    /// The place of the span that it could not start without.
    after: Option<usize>,
}

/// The file that a timeline goes to.
pub(crate) struct Target(File, PathBuf);

impl Timeline {
    /// Notes each event, and passes it on.
    pub(crate) fn before(&self, next: Events) -> Events {
        let log = Arc::clone(&self.0);
        Events::new(move |event| {
            let mut log = log.lock().expect("unpoisoned");
            if matches!(event, Event::Started(..)) {
                log.began.get_or_insert_with(Instant::now);
            }
            let now = log.began.map(|it| it.elapsed()).unwrap_or_default();
            log.note(&event, now);
            drop(log);
            next.send(event);
        })
    }
}

impl Log {
    fn note(&mut self, event: &Event, now: Duration) {
        match event {
            Event::Released(key, by) => self
                .released_by
                .extend(self.latest.get(by).map(|it| (key.clone(), *it))),
            Event::Started(key, _) => {
                // One that waited for no input begins another part of the run, such as the platform.
                let after = self.released_by.remove(key).or(self.last_to_end);
                self.latest.insert(key.clone(), self.spans.len());
                self.spans.push(Span {
                    key: key.clone(),
                    start: now,
                    end: None,
                    has_failed: false,
                    after,
                });
            }
            Event::Finished(key, ..) | Event::Failed(key, _) => {
                if let Some(&place) = self.latest.get(key) {
                    (self.spans[place].end, self.spans[place].has_failed) =
                        (Some(now), matches!(event, Event::Failed(..)));
                    self.last_to_end = Some(place);
                }
            }
            _ => {}
        }
    }

    /// The places of the span that ended last, of the one that it waited for, and so on.
    fn critical_path(&self) -> Vec<usize> {
        let last =
            (0..self.spans.len()).max_by_key(|it| self.spans[*it].end.unwrap_or(Duration::MAX));
        std::iter::successors(last, |it| self.spans[*it].after).collect()
    }
}

impl Target {
    /// Like `plan --out`, it overwrites only its own sort of file.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let is_occupied = path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        if is_occupied
            && !path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("svg"))
        {
            return Err(
                Error::invalid(format!("{} exists, and is no .svg file", path.display()))
                    .remedy("Nothing was changed. Give --timeline another."),
            );
        }
        File::create(path)
            .map(|it| Self(it, path.to_owned()))
            .map_err(|it| unwritable(path, &it))
    }

    pub(crate) fn draw(mut self, timeline: &Timeline, plan: &PlanDocument) -> Result<(), Error> {
        let log = timeline.0.lock().expect("unpoisoned");
        let elapsed = log.began.map(|it| it.elapsed()).unwrap_or_default();
        let picture = svg::draw(
            &format!("{} in {}", plan.cluster, plan.region),
            &log.spans,
            &log.critical_path(),
            elapsed,
        );
        self.0
            .write_all(picture.as_bytes())
            .map_err(|it| unwritable(&self.1, &it))?;
        super::say(&format!("Drew the timeline in {}.", self.1.display()));
        Ok(())
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::invalid(format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use clusterwright_engine::Action;

    use super::*;

    #[test]
    fn the_critical_path_follows_what_each_step_waited_for() {
        let key = |name| Key::new("kind", name);
        let (start, end) = (
            |name| Event::Started(key(name), Action::Create),
            |name| Event::Finished(key(name), Action::Create, Duration::ZERO),
        );
        let events = [
            (0, start("role")),
            (0, start("vpc")),
            (2, end("vpc")),
            (2, end("role")),
            (2, Event::Released(key("cluster"), key("vpc"))),
            (2, start("cluster")),
            (9, end("cluster")),
            (9, start("<platform>")),
            (10, end("<platform>")),
        ];
        let mut log = Log::default();
        events
            .iter()
            .for_each(|(second, event)| log.note(event, Duration::from_secs(*second)));
        let path = log.critical_path();
        assert_eq!(
            Vec::from_iter(path.iter().map(|it| &log.spans[*it].key.name)),
            ["<platform>", "cluster", "vpc"]
        );
        let picture = svg::draw("a&b", &log.spans, &path, Duration::from_secs(10));
        assert!(
            picture.contains("a&amp;b") && picture.contains("kind/&lt;platform>"),
            "{picture}"
        );
        assert_eq!(picture.matches(r#"<g class="critical">"#).count(), 3);
    }
}
