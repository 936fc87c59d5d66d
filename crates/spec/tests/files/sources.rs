//! Files, folders and standard input.

use std::fs;
use std::io::{self, Read};

use clusterwright_spec::read_sources;

use crate::*;

#[test]
fn a_folder_stands_for_its_visible_documents_in_order() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["c.json", "b.YML", "a.yaml", "notes.txt", "._a.yaml"] {
        fs::write(folder.path().join(name), name).unwrap();
    }
    fs::create_dir(folder.path().join("d.yaml")).unwrap();
    let sources = read_sources(&[folder.path().into(), "-".into()], &b"piped"[..]).unwrap();
    let texts: Vec<_> = sources.iter().map(|source| source.text.as_str()).collect();
    assert_eq!(texts, ["a.yaml", "b.YML", "c.json", "piped"]);
    assert_eq!(sources[3].name, "<stdin>");
}

#[test]
fn every_unreadable_input_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [
        folder.path().join("missing.yaml"),
        folder.path().into(),
        "-".into(),
    ];
    let problems = read_sources(&paths, &b"a: 1\nb: caf\xe9"[..]).unwrap_err();
    let [missing, empty, latin] = problems.iter().collect::<Vec<_>>()[..] else {
        panic!("{problems}")
    };
    assert!(missing.message.starts_with("cannot read"));
    assert!(empty.message.contains("has no .yaml"));
    assert_eq!(
        (latin.message.as_str(), latin.line),
        ("the file is not UTF-8 text", Some(2))
    );
}

#[test]
fn reading_stops_one_byte_past_the_limit() {
    const LIMIT: u64 = 8 << 20;
    assert!(read_sources(&["-".into()], io::repeat(b' ').take(LIMIT)).is_ok());
    let mut input = io::repeat(b' ').take(2 * LIMIT);
    assert_only(
        &read_sources(&["-".into()], &mut input).unwrap_err(),
        "larger than 8 MiB",
    );
    assert_eq!(input.limit(), LIMIT - 1);
}

#[test]
fn the_example_has_no_problems() {
    let sources = read_sources(&[workspace_root().join("examples/eks.yaml")], io::empty()).unwrap();
    assert_eq!(
        cluster(&sources[0].text).node_groups[0].sizes.desired,
        Some(2)
    );
}
