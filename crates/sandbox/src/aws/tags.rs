//! The rules for tags and names that the services share.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::wire::{Fault, Params};

pub(super) type Tags = BTreeMap<String, String>;

const MAX_TAGS: usize = 50;

/// What one service allows, and its error codes.
pub(super) struct TagRules {
    /// EC2 and Auto Scaling take any character. The others take letters, digits and `_.:/=+-@ `.
    pub(super) any_character: bool,
    pub(super) too_many: &'static str,
    pub(super) invalid: &'static str,
}

impl TagRules {
    /// Reads a list of `Key` and `Value` pairs.
    pub(super) fn read_pairs(&self, params: Params, name: &str) -> Result<Tags, Fault> {
        let mut tags = Tags::new();
        for pair in params.list(name) {
            let key = pair.required("Key")?;
            if tags
                .insert(key.to_owned(), pair.owned("Value").unwrap_or_default())
                .is_some()
            {
                return Err(Fault::new(
                    self.invalid,
                    format!("Duplicate tag key '{key}' specified."),
                ));
            }
        }
        self.merge(&Tags::new(), tags)
    }

    /// The tags that result from a user adding some.
    pub(super) fn merge(&self, existing: &Tags, added: Tags) -> Result<Tags, Fault> {
        for (key, value) in &added {
            self.check(key, value)?;
        }
        let mut tags = existing.clone();
        tags.extend(added);
        if tags.keys().filter(|key| !is_reserved(key)).count() > MAX_TAGS {
            return Err(Fault::new(
                self.too_many,
                format!("A resource can have at most {MAX_TAGS} tags."),
            ));
        }
        Ok(tags)
    }

    fn check(&self, key: &str, value: &str) -> Result<(), Fault> {
        let allowed =
            |c: char| self.any_character || c.is_alphanumeric() || "_.:/=+-@ ".contains(c);
        let problem = if is_reserved(key) {
            "Tag keys starting with 'aws:' are reserved for internal use"
        } else if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
            "A tag's key must have 1 to 128 characters, and its value at most 256"
        } else if !key.chars().chain(value.chars()).all(allowed) {
            "Tags can only contain letters, numbers, spaces and the characters _ . : / = + - @"
        } else {
            return Ok(());
        };
        Err(Fault::new(self.invalid, format!("{problem}: {key}")))
    }
}

pub(super) fn is_reserved(key: &str) -> bool {
    key.get(..4)
        .is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws:"))
}

/// Tags that AWS or Kubernetes sets.
pub(super) fn from_pairs<const N: usize>(pairs: [(&str, &str); N]) -> Tags {
    pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into()
}

/// A list of `Key` and `Value` pairs.
pub(super) fn to_pairs(tags: &Tags) -> Value {
    tags.iter()
        .map(|(key, value)| json!({"Key": key, "Value": value}))
        .collect()
}

/// Whether a name has 1 to `max` characters, each an ASCII letter, a digit or in `punctuation`.
pub(super) fn is_name(name: &str, max: usize, punctuation: &str) -> bool {
    (1..=max).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
