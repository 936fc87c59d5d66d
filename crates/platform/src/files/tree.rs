//! Reading the manifests in a file, a folder or a kustomization.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clusterwright_spec::{Diagnostics, Manifest, Platform, Source, read_sources};
use sha2::{Digest, Sha256};

use super::program;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
/// These also end a walk through links that go in a circle.
const MAX_DEPTH: usize = 16;
const MAX_ENTRIES: usize = 10_000;
const MAX_CHART_FILE: u64 = 32 << 20;

/// A hash of whatever has been read.
#[derive(Default)]
pub(super) struct Fingerprint(Sha256);

impl Fingerprint {
    pub(super) fn add(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(Sha256::digest(bytes));
    }

    pub(super) fn add_everything_in(&mut self, path: &Path) -> io::Result<()> {
        for file in walk(path, |_| false)? {
            let mut bytes = Vec::new();
            std::fs::File::open(&file)?
                .take(MAX_CHART_FILE)
                .read_to_end(&mut bytes)?;
            self.add(
                file.strip_prefix(path)
                    .unwrap_or(&file)
                    .as_os_str()
                    .as_encoded_bytes(),
            );
            self.add(bytes);
        }
        Ok(())
    }

    pub(super) fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

/// `field` is where the platform names the path.
pub(super) async fn read(
    (platform, field): (&Platform, &str),
    path: &Path,
    fingerprint: &mut Fingerprint,
) -> Result<Vec<Manifest>, Diagnostics> {
    let error = |message: String, remedy: &str| {
        Diagnostics::from(platform.error_at(field, message, remedy))
    };
    let is_kustomization = KUSTOMIZATIONS.iter().any(|it| path.ends_with(it));
    let path = path.parent().filter(|_| is_kustomization).unwrap_or(path);
    let mut found = walk(path, |it| is_kustomized(it) || is_chart(it)).map_err(|cause| {
        error(
            format!("cannot read {}: {cause}", path.display()),
            "give a path from this file's folder",
        )
    })?;
    let is_manifest = |it: &Path| {
        EXTENSIONS.iter().any(|known| {
            it.extension()
                .unwrap_or_default()
                .eq_ignore_ascii_case(known)
        })
    };
    found.retain(|it| it == path || it.is_dir() || is_manifest(it));
    if found.is_empty() {
        return Err(error(
            format!("{} has no .yaml, .yml or .json file", path.display()),
            "check the path, or remove it",
        ));
    }
    let (mut manifests, mut problems) = (Vec::new(), Vec::new());
    for entry in found {
        let sources = if is_chart(&entry) && !is_kustomized(&entry) {
            Err(error(
                format!("{} is a Helm chart", entry.display()),
                "list it under `charts`, and not among the manifests",
            ))
        } else if entry.is_dir() {
            kustomize(&entry)
                .await
                .map_err(|(message, remedy)| error(message, &remedy))
        } else {
            read_sources(&[entry], io::empty())
        };
        for source in sources
            .map_err(|it| problems.extend(it))
            .unwrap_or_default()
        {
            // A failed export leaves one, and all that it held would be pruned.
            if source.text.trim().is_empty() {
                let remedy =
                    "restore it, delete it, or write a comment in it to show that this is meant";
                problems.extend(error(format!("{} is empty", source.name), remedy));
            }
            fingerprint.add(&source.text);
            manifests.extend(
                Manifest::parse(source)
                    .map_err(|it| problems.push(*it))
                    .unwrap_or_default(),
            );
        }
    }
    match problems.is_empty() {
        true => Ok(manifests),
        false => Err(problems.into_iter().collect()),
    }
}

async fn kustomize(folder: &Path) -> Result<Vec<Source>, (String, String)> {
    let arguments = vec![
        "kustomize".into(),
        std::path::absolute(folder).unwrap_or_default().into(),
    ];
    let text = program::run("kubectl", arguments, String::new()).await;
    let text =
        text.map_err(|it| it.explain("kubectl", "`kubectl kustomize FOLDER` shows the same"))?;
    Ok(vec![Source {
        name: format!("{} (kustomized)", folder.display()),
        text,
    }])
}

fn is_kustomized(folder: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|it| folder.join(it).is_file())
}

fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
}

/// The visible files under a path in order of name, and the folders that are to be taken whole.
fn walk(path: &Path, is_whole: fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let path = if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    };
    let (mut found, mut waiting, mut seen) = (Vec::new(), vec![(path.to_owned(), 0)], 0);
    while let Some((next, depth)) = waiting.pop() {
        if !next.metadata()?.is_dir() || is_whole(&next) {
            found.push(next);
            continue;
        }
        for entry in std::fs::read_dir(&next)? {
            let entry = entry?;
            seen += 1;
            if depth >= MAX_DEPTH || seen > MAX_ENTRIES {
                let limits = format!(
                    "it has more than {MAX_ENTRIES} files, or {MAX_DEPTH} levels of folders"
                );
                return Err(io::Error::other(limits));
            }
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                waiting.push((entry.path(), depth + 1));
            }
        }
    }
    found.sort();
    Ok(found)
}
