//! Turns the paths on a command line into text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Diagnostics};

pub(crate) const MAX_BYTES: usize = 8 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The text of one input file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// What messages call it: its path, or `<stdin>`.
    pub name: String,
    /// Any number of YAML or JSON documents.
    pub text: String,
}

/// Reads files, folders and, for the path `-`, standard input.
///
/// A folder stands for the visible `.yaml`, `.yml` and `.json` files directly in it, in order of
/// name. No input is read further than one byte past the limit of 8 MiB.
pub fn read_sources(paths: &[PathBuf], mut stdin: impl Read) -> Result<Vec<Source>, Diagnostics> {
    let mut sources = Vec::new();
    let mut problems = Vec::new();
    let mut keep = |result| match result {
        Ok(source) => sources.push(source),
        Err(failure) => problems.extend(failure),
    };
    for path in paths {
        if path.as_os_str() == "-" {
            keep(read("<stdin>", &mut stdin));
        } else if path.is_dir() {
            match files_in(path) {
                Ok(files) => files.iter().for_each(|file| keep(read_file(file))),
                Err(failure) => keep(Err(failure)),
            }
        } else {
            keep(read_file(path));
        }
    }
    if problems.is_empty() {
        Ok(sources)
    } else {
        Err(problems.into_iter().collect())
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Diagnostics> {
    let name = folder.display().to_string();
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| unreadable(&name, &error))?;
    files.retain(|path| is_input(path));
    files.sort();
    if files.is_empty() {
        return Err(Diagnostic::in_file(
            &name,
            "the folder has no .yaml, .yml or .json file",
            "name the file itself; folders inside a folder are not searched",
        )
        .into());
    }
    Ok(files)
}

fn is_input(path: &Path) -> bool {
    // Editors and macOS leave hidden files that end like the file they belong to.
    let hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = path.extension().unwrap_or_default();
    !hidden && EXTENSIONS.iter().any(|e| extension.eq_ignore_ascii_case(e)) && !path.is_dir()
}

fn read_file(path: &Path) -> Result<Source, Diagnostics> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    read(&name, file)
}

fn read(name: &str, input: impl Read) -> Result<Source, Diagnostics> {
    let mut bytes = Vec::new();
    input
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if bytes.len() > MAX_BYTES {
        return Err(too_large(name).into());
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let mut problem =
            Diagnostic::in_file(name, "the file is not UTF-8 text", "save it as UTF-8");
        problem.line = Some(valid.split(|&byte| byte == b'\n').count());
        problem
    })?;
    Ok(Source {
        name: name.to_owned(),
        text,
    })
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::in_file(
        name,
        format!("cannot read {name}: {error}"),
        "check the path and its permissions",
    )
}

pub(crate) fn too_large(name: &str) -> Diagnostic {
    Diagnostic::in_file(
        name,
        format!("the file is larger than {} MiB", MAX_BYTES >> 20),
        "check that this is the right file; a cluster's description is far smaller",
    )
}
