//! Results go to standard output. Progress, questions, warnings and errors go to standard error.

pub(crate) mod adoption;
pub(crate) mod failure;
pub(crate) mod graph;
pub(crate) mod markdown;
pub(crate) mod plan;
mod progress;
pub(crate) mod prompt;
pub(crate) mod status;
pub(crate) mod timeline;

use std::io::{ErrorKind, Write};
use std::time::Duration;

use clusterwright_engine::Error;
pub(crate) use progress::Progress;
use serde::Serialize;
use serde_json::json;
pub(crate) use timeline::Timeline;

use crate::arguments::Format;

/// Prints a command's result in the chosen form.
pub(crate) fn result(
    format: Format,
    value: &impl Serialize,
    text: impl FnOnce() -> String,
) -> Result<(), Error> {
    match format {
        Format::Text => print(&text()),
        Format::Json => {
            let mut value = json!(value);
            value["formatVersion"] = json!(1);
            print(&format!("{value:#}"))
        }
    }
}

/// Shows what is about to be done, keeping standard output for the JSON if that was asked for.
pub(crate) fn preview(format: Format, text: &str) -> Result<(), Error> {
    if format == Format::Text {
        return print(text);
    }
    say(&console::strip_ansi_codes(text));
    Ok(())
}

/// Prints lines on standard output. A reader that has stopped reading is no error.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    if text.is_empty() {
        return Ok(());
    }
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::invalid(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints lines on standard error. A run must not stop because its log has gone.
pub(crate) fn say(text: &str) {
    writeln!(std::io::stderr(), "{text}").ok();
}

pub(crate) fn yaml(value: &serde_json::Value) -> String {
    let text = serde_saphyr::to_string(value).expect("JSON's values are YAML's too");
    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f32()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    columns(
        std::iter::once(headings.map(str::to_owned))
            .chain(rows)
            .map(Vec::from)
            .collect(),
    )
}

/// Rows of equal length, aligned.
pub(crate) fn columns(rows: Vec<Vec<String>>) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
