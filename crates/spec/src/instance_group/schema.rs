//! The names of instance-manager's fields.

use std::sync::LazyLock;

use crate::reader::Schema;

pub(crate) static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("fields.yaml"), Some("instance-manager")));

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::io::Write;
    use std::path::Path;

    use super::*;
    use crate::Source;
    use crate::yaml::{self, Node};

    fn leaves(schema: &Node, path: &str, found: &mut BTreeSet<String>) {
        let schema = schema.at("items").unwrap_or(schema);
        let Some(properties) = schema.at("properties") else {
            found.insert(path.to_owned());
            return;
        };
        for entry in properties.entries() {
            leaves(&entry.value, &format!("{path}.{}", entry.name()), found);
        }
    }

    const HEADER: &str = "apiVersion: instancemgr.keikoproj.io/v1alpha1, kind: InstanceGroup";

    #[test]
    fn the_fields_are_those_of_the_custom_resource_definition() {
        let manifest = std::env::var("CARGO_MANIFEST_DIR").unwrap();
        let file = Path::new(&manifest).join("../../../shared/samples/instance-manager/crd.yaml");
        let Ok(text) = std::fs::read_to_string(&file) else {
            writeln!(std::io::stderr(), "skipped: {} is absent", file.display()).unwrap();
            return;
        };
        let definition = yaml::parse(&Source {
            name: String::new(),
            text,
        })
        .unwrap()
        .remove(0);
        let spec = definition.at("spec.versions[0].schema.openAPIV3Schema.properties.spec");
        let mut theirs = BTreeSet::new();
        leaves(spec.unwrap(), "spec", &mut theirs);

        // The definition does not name the keys of a tag.
        let coarse = |path: String| {
            let end = path.find(".tags").map(|start| start + ".tags".len());
            path[..end.unwrap_or(path.len())].to_owned()
        };
        let ours = SCHEMA.leaves().into_iter().map(|leaf| leaf.path);
        let ours: BTreeSet<_> = ours
            .filter(|path| path.starts_with("spec."))
            .map(coarse)
            .collect();
        assert_eq!(ours, theirs.into_iter().map(coarse).collect());
    }

    #[test]
    fn only_what_a_cluster_adds_is_ignored() {
        let added = super::super::metadata::BOOKKEEPING.map(|name| format!("metadata.{name}"));
        assert_eq!(
            SCHEMA.ignored_fields(HEADER),
            [&added[..], &["status".to_owned()]].concat()
        );
    }

    #[test]
    fn each_field_is_listed_as_it_is_read() {
        assert_eq!(SCHEMA.misdescribed_fields(HEADER), [""; 0]);
    }
}
