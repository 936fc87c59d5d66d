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
