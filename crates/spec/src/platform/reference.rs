//! References such as `${cluster.name}` in a platform's text.
//!
//! Only ours are touched, so a script's `${HOME}` stays. `$${cluster.name}` is written out with one `$`.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::diagnostic::quote;
use crate::reader::nearest;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(\$?)\{((?:cluster|outputs|roles|secrets|values)\.[\w.@-]+)\}")
        .expect("it is valid")
});

/// Knows what references stand for.
pub trait Resolver {
    /// The value of a name such as `cluster.region`.
    fn value(&self, name: &str) -> Option<String>;
    /// Every name that has one.
    fn names(&self) -> Vec<&str>;
}

/// A reference that stands for nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unresolved {
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub remedy: String,
}

/// Replaces each reference. What takes its place is never searched for more.
pub fn fill_text(text: &str, resolver: &dyn Resolver) -> Result<String, Unresolved> {
    if !text.contains("${") {
        return Ok(text.to_owned());
    }
    let (mut filled, mut done) = (String::new(), 0);
    for found in REFERENCE.captures_iter(text) {
        let (whole, name) = (found.get(0).expect("a match has a whole"), &found[2]);
        filled.push_str(&text[done..whole.start()]);
        done = whole.end();
        if found[1].is_empty() {
            filled.push_str(
                &resolver
                    .value(name)
                    .ok_or_else(|| unresolved(name, resolver))?,
            );
        } else {
            filled.push_str(&whole.as_str()[1..]);
        }
    }
    Ok(filled + &text[done..])
}

pub(super) fn has_any(text: &str) -> bool {
    REFERENCE.is_match(text)
}

/// Whether the text is one of the document's own values and nothing else.
pub(super) fn is_own_value(text: &str) -> bool {
    text.starts_with("${values.")
        && REFERENCE
            .find(text)
            .is_some_and(|it| it.len() == text.len())
}

fn unresolved(name: &str, resolver: &dyn Resolver) -> Unresolved {
    let family = name.split('.').next().unwrap_or_default();
    let mut known = resolver.names();
    known.retain(|it| it.split('.').next() == Some(family));
    let advice = match nearest(name, known.iter().copied()) {
        _ if known.is_empty() => format!("there are no {family}"),
        Some(meant) if known.len() > 12 => format!("did you mean `${{{meant}}}`?"),
        _ => format!("the choices are {}", known.join(", ")),
    };
    Unresolved {
        message: format!("{} stands for nothing", quote(&format!("${{{name}}}"))),
        remedy: format!("{advice}; a second `$` in front keeps the text as it is"),
    }
}
