//! Progress: a live line for each resource on a terminal, and plain lines elsewhere.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use clusterwright_engine::{Action, Event, Events, Key};
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::{duration, failure, say};

const KEY_WIDTH: usize = 34;

#[derive(Clone)]
pub(crate) struct Progress(Arc<Mutex<Display>>);

struct Display {
    /// Absent where there is no terminal to draw on.
    screen: Option<MultiProgress>,
    spinners: BTreeMap<Key, ProgressBar>,
    footer: Option<ProgressBar>,
    started: Option<Instant>,
    last_wait: String,
}

impl Progress {
    pub(crate) fn new() -> Self {
        let screen = MultiProgress::new();
        Self(Arc::new(Mutex::new(Display {
            screen: (std::io::stderr().is_terminal() && !screen.is_hidden()).then_some(screen),
            spinners: BTreeMap::new(),
            footer: None,
            started: None,
            last_wait: String::new(),
        })))
    }

    pub(crate) fn events(&self) -> Events {
        let display = Arc::clone(&self.0);
        Events::new(move |event| display.lock().expect("unpoisoned").show(event))
    }

    /// Clears the live lines, so that the result can follow.
    pub(crate) fn finish(&self) {
        let mut display = self.0.lock().expect("unpoisoned");
        let spinners = std::mem::take(&mut display.spinners).into_values();
        spinners
            .chain(display.footer.take())
            .for_each(|bar| bar.finish_and_clear());
        if display.started.is_some() {
            say("");
        }
    }
}

impl Display {
    fn show(&mut self, event: Event) {
        match event {
            Event::Planned(changes) => self.with_footer(|footer| {
                footer.inc_length(changes as u64);
                footer.set_message("");
            }),
            Event::Started(key, action) => self.start(key, verb(action).0),
            Event::Progress(key, text) => match self.spinners.get(&key) {
                Some(spinner) => spinner.set_message(text),
                None => self.line(&format!("  {key:KEY_WIDTH$} {text}")),
            },
            Event::Stage { key, part, stage } => {
                self.line(&format!("  {key:KEY_WIDTH$} {part}: {stage}"))
            }
            Event::Finished(key, action, took) => {
                let tick = style("✓").for_stderr().green();
                self.end(
                    &key,
                    &format!(
                        "{tick} {key:KEY_WIDTH$} {} in {}",
                        verb(action).1,
                        duration(took)
                    ),
                );
            }
            // The reason follows when the run ends, once for all that share it.
            Event::Failed(key, _) => {
                self.end(
                    &key,
                    &format!("{} {key:KEY_WIDTH$} failed", style("✗").for_stderr().red()),
                );
            }
            Event::Waiting(text) if text != self.last_wait => {
                self.with_footer(|footer| footer.set_message(text.clone()));
                if self.screen.is_none() {
                    self.line(&format!("  {text}"));
                }
                self.last_wait = text;
            }
            Event::Heading(text) => {
                self.with_footer(|_| {});
                self.line(&style(text).for_stderr().bold().to_string());
            }
            Event::Warning(text) => self.line(&failure::warning(&text)),
            _ => {}
        }
    }

    fn start(&mut self, key: Key, verb: &'static str) {
        let (Some(screen), Some(footer)) = (&self.screen, &self.footer) else {
            return self.line(&format!("  {key:KEY_WIDTH$} {verb}"));
        };
        let width = KEY_WIDTH.min(usize::from(console::Term::stderr().size().1) / 3);
        let spinner = bar("{spinner:.cyan} {prefix} {elapsed:>4.dim} {wide_msg}");
        let spinner = spinner
            .with_prefix(format!("{key:width$}"))
            .with_message(verb);
        let spinner = screen.insert_before(footer, spinner);
        spinner.enable_steady_tick(Duration::from_millis(120));
        self.spinners.insert(key, spinner);
    }

    fn end(&mut self, key: &Key, line: &str) {
        if let (Some(screen), Some(spinner)) = (&self.screen, self.spinners.remove(key)) {
            spinner.finish_and_clear();
            screen.remove(&spinner);
        }
        self.with_footer(|footer| footer.inc(1));
        self.line(line);
    }

    fn with_footer(&mut self, change: impl FnOnce(&ProgressBar)) {
        if self.started.is_none() {
            self.started = Some(Instant::now());
            say("");
        }
        let Some(screen) = &self.screen else { return };
        change(self.footer.get_or_insert_with(|| {
            let footer = screen.add(bar("  {pos} of {len} done, {elapsed_precise}  {wide_msg}"));
            footer.enable_steady_tick(Duration::from_millis(500));
            footer
        }));
    }

    fn line(&self, text: &str) {
        match &self.screen {
            Some(screen) => drop(screen.println(text)),
            None => {
                let seconds = self
                    .started
                    .map_or(0, |started| started.elapsed().as_secs());
                say(&format!("[{:02}:{:02}] {text}", seconds / 60, seconds % 60));
            }
        }
    }
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    ProgressBar::with_draw_target(Some(0), indicatif::ProgressDrawTarget::hidden())
        .with_style(style)
}

fn verb(action: Action) -> (&'static str, &'static str) {
    match action {
        Action::Create => ("creating", "created"),
        Action::Update => ("updating", "updated"),
        Action::Replace => ("replacing", "replaced"),
        Action::Delete => ("deleting", "deleted"),
    }
}
