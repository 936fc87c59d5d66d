//! The `metadata` section.

use super::tags;
use crate::reader::Field;
use crate::rules::{aws, kubernetes, region};
use crate::{Tags, VersionChoice};

/// `None` marks a field that is wrong. Checks that depend on it are skipped.
pub(super) struct Metadata {
    pub name: Option<String>,
    pub region: Option<String>,
    pub version: Option<VersionChoice>,
    pub tags: Tags,
}

impl Metadata {
    pub fn read(root: &Field<'_>) -> Self {
        let metadata = root.get("metadata");
        let name = metadata.require("name", "add `name: NAME` under `metadata`");
        let region = metadata.require(
            "region",
            "add a line like `region: us-west-2` under `metadata`",
        );
        // Annotations are notes for other tools. They have no effect in eksctl either.
        for (_, value) in metadata.get("annotations").entries() {
            value.text();
        }
        Self {
            name: name.checked(aws::cluster_name),
            region: region.lower_case(region::region),
            version: version(&metadata.get("version")),
            tags: tags::read(&metadata.get("tags"), &Tags::new()),
        }
    }
}

fn version(field: &Field<'_>) -> Option<VersionChoice> {
    const WORDS: [(&str, VersionChoice); 2] = [
        ("auto", VersionChoice::Default),
        ("latest", VersionChoice::Latest),
    ];
    match field.text() {
        None => Some(VersionChoice::Default),
        Some(text)
            if WORDS
                .iter()
                .any(|(word, _)| word.eq_ignore_ascii_case(text)) =>
        {
            field.choice(&WORDS)
        }
        Some(_) => field.parse(kubernetes::version).map(VersionChoice::Exact),
    }
}
