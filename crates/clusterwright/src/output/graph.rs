//! A plan's steps as a Mermaid flowchart.

use std::collections::BTreeSet;

use clusterwright_engine::Change;

use super::plan::mark;

const CLASSES: &str = "  classDef create fill:#dafbe1,stroke:#1a7f37,color:#1f2328
  classDef update fill:#fff8c5,stroke:#9a6700,color:#1f2328
  classDef replace fill:#fbefff,stroke:#8250df,color:#1f2328
  classDef delete fill:#ffebe9,stroke:#cf222e,color:#1f2328";

/// `order` has, for each change, the places of those that it waits for.
pub(crate) fn render(changes: &[Change], order: &[BTreeSet<usize>]) -> String {
    if changes.is_empty() {
        return "flowchart LR\n  none[\"No changes\"]".to_owned();
    }
    let node = |(place, it): (usize, &Change)| {
        format!(
            "  s{place}[\"{}\"]:::{}",
            label(&format!("{} {}", mark(it.action).0, it.key())),
            it.action
        )
    };
    let edges = direct(order)
        .into_iter()
        .enumerate()
        .flat_map(|(to, from)| {
            from.into_iter()
                .map(move |from| format!("  s{from} --> s{to}"))
        });
    let lines = ["flowchart LR".to_owned()]
        .into_iter()
        .chain(changes.iter().enumerate().map(node));
    Vec::from_iter(lines.chain(edges).chain([CLASSES.to_owned()])).join("\n")
}

/// Mermaid reads labels as HTML and as Markdown, and has entities of its own.
fn label(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " ./-".contains(it);
    // At the start, a sign would begin a list.
    let escaped = |(place, it): (usize, char)| {
        if is_plain(it) && place > 0 {
            it.to_string()
        } else {
            format!("#{};", u32::from(it))
        }
    };
    text.chars().enumerate().map(escaped).collect()
}

/// Leaves out each wait that follows from the others. A deletion waits for nearly everything.
fn direct(order: &[BTreeSet<usize>]) -> Vec<Vec<usize>> {
    let reduce = |waits: &BTreeSet<usize>| {
        let mut implied = vec![false; order.len()];
        let mut direct = Vec::new();
        // A plan lists nearly every change after its inputs, so the latest imply the most.
        for &input in waits.iter().rev() {
            if implied[input] {
                continue;
            }
            direct.push(input);
            let mut ahead = vec![input];
            while let Some(step) = ahead.pop() {
                ahead.extend(
                    order[step]
                        .iter()
                        .filter(|it| !std::mem::replace(&mut implied[**it], true)),
                );
            }
        }
        direct.retain(|it| !implied[*it]);
        direct.reverse();
        direct
    };
    order.iter().map(reduce).collect()
}

#[cfg(test)]
mod tests {
    use clusterwright_engine::{Action, Key};

    use super::*;

    #[test]
    fn only_direct_waits_are_drawn_and_names_stay_text() {
        let change = |name: &str| Change::new(Action::Create, Key::new("kind", name), Vec::new());
        let changes = ["a", "b", "c\"] --> x[<b>`"].map(change);
        let graph = render(&changes, &[[].into(), [0].into(), [0, 1].into()]);
        let edges = Vec::from_iter(graph.lines().filter(|it| it.contains("-->")));
        assert_eq!(edges, ["  s0 --> s1", "  s1 --> s2"]);
        assert!(
            graph.contains(r##"s2["#43; kind/c#34;#93; --#62; x#91;#60;b#62;#96;"]:::create"##),
            "{graph}"
        );
    }
}
