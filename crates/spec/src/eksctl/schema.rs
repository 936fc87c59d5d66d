//! The names of eksctl's fields.

use std::sync::LazyLock;

use crate::Source;
use crate::yaml::{self, Node};

pub(super) static SCHEMA: LazyLock<Node> = LazyLock::new(|| {
    let source = Source {
        name: "fields.yaml".to_owned(),
        text: include_str!("fields.yaml").to_owned(),
    };
    let mut documents = yaml::parse(&source).expect("the built-in field list is valid YAML");
    documents.remove(0)
});

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::io::Write;
    use std::path::Path;

    use super::*;
    use crate::{Severity, load};

    /// Stands where a test puts a field's value.
    const HOLE: &str = "VALUE";

    /// Each field's path as eksctl's schema gives it, and YAML that has only that field.
    fn leaves(node: &Node) -> Vec<(Vec<&str>, String)> {
        if let [item] = node.items() {
            let inner = leaves(item).into_iter();
            return inner
                .map(|(path, yaml)| (path, format!("[{yaml}]")))
                .collect();
        }
        if !node.is_map() {
            return vec![(Vec::new(), HOLE.to_owned())];
        }
        let mut all = Vec::new();
        for entry in node.entries() {
            for (mut path, yaml) in leaves(&entry.value) {
                if entry.name() != "*" {
                    path.insert(0, entry.name());
                }
                all.push((path, format!("{{'{}': {yaml}}}", entry.name())));
            }
        }
        all
    }

    #[test]
    fn the_fields_are_those_of_eksctls_schema() {
        let manifest = std::env::var("CARGO_MANIFEST_DIR").unwrap();
        let list = Path::new(&manifest).join("../../../shared/samples/eksctl/fields.txt");
        let Ok(list) = std::fs::read_to_string(&list) else {
            writeln!(std::io::stderr(), "skipped: {} is absent", list.display()).unwrap();
            return;
        };
        let ours: BTreeSet<_> = leaves(&SCHEMA)
            .into_iter()
            .map(|(path, _)| path.join("."))
            .collect();
        let theirs: BTreeSet<_> = list.lines().map(str::to_owned).collect();
        // eksctl decodes identity providers by hand, so its schema lacks their fields.
        let mut different = ours.symmetric_difference(&theirs);
        let is_expected =
            |path: &str| path.starts_with("identityProviders.") && ours.contains(path);
        assert_eq!(different.find(|path| !is_expected(path)), None);
    }

    /// A value that suits no field must be refused wherever it is put: by the code that honours the
    /// field, or as not supported. A field that is asked for and then dropped would let it through.
    #[test]
    fn no_field_is_silently_ignored() {
        let fields = leaves(&SCHEMA);
        assert_eq!(fields.len(), 429);
        for (path, yaml) in fields {
            let text = format!(
                "{{<<: {{apiVersion: eksctl.io/v1alpha5, kind: ClusterConfig}}, <<: {}}}",
                yaml.replace(HOLE, "[[x]]")
            );
            let name = "test".to_owned();
            let problems = load(&[Source { name, text }]).unwrap_err();
            let path = path.join(".");
            let is_named = problems.iter().any(|problem| {
                let field = problem.field.as_deref().unwrap_or_default();
                let field = field.replace("[0]", "").replace(".*", "");
                let is_refused = problem.message.ends_with("is not supported yet");
                let is_misshapen = problem.message.ends_with("not a list");
                problem.severity == Severity::Error
                    && ((is_refused && path.starts_with(&field)) || (is_misshapen && path == field))
            });
            assert!(is_named, "{path}:\n{problems}");
        }
    }
}
