//! Reading from anyone's user data what its nodes register with.

use std::collections::BTreeMap;

use crate::{Taint, UserData};

/// What precedes the list in a kubelet's flag, and in the variables of eksctl's scripts.
const LABELS: [&str; 2] = ["--node-labels=", "NODE_LABELS="];
const TAINTS: [&str; 2] = ["--register-with-taints=", "NODE_TAINTS="];

impl UserData {
    /// The labels that it gives a node, as far as they are written out.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let text = self.text();
        let listed = items(&text, LABELS).filter_map(|it| it.split_once('='));
        let listed = listed.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let table = bottlerocket_table(&text, "node-labels").into_iter();
        listed
            .chain(table.filter_map(|(key, it)| Some((key, it.as_str()?.to_owned()))))
            .collect()
    }

    /// The same for its taints.
    pub fn taints(&self) -> Vec<Taint> {
        let text = self.text();
        let mut written = Vec::from_iter(items(&text, TAINTS).map(str::to_owned));
        for (key, values) in bottlerocket_table(&text, "node-taints") {
            let values = values
                .as_array()
                .map_or(std::slice::from_ref(&values), Vec::as_slice);
            written.extend(
                values
                    .iter()
                    .filter_map(|it| Some(format!("{key}={}", it.as_str()?))),
            );
        }
        written.sort();
        written.dedup();
        let taint = |text: &String| {
            let (pair, effect) = text.rsplit_once(':')?;
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            Some(Taint {
                key: key.to_owned(),
                value: value.to_owned(),
                effect: effect.to_owned(),
            })
        };
        written.iter().filter_map(taint).collect()
    }
}

/// An item that a script computes is left out, since only the machine knows its value.
fn items<'a>(text: &'a str, starts: [&'static str; 2]) -> impl Iterator<Item = &'a str> {
    let rests = starts
        .into_iter()
        .flat_map(|start| text.split(start).skip(1));
    let lists = rests.filter_map(|rest| {
        let rest = rest.trim_start_matches(['"', '\'']);
        rest.split(|it: char| it.is_whitespace() || "\"'\\".contains(it))
            .next()
    });
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./=:".contains(it);
    lists
        .flat_map(|it| it.split(','))
        .filter(move |it| !it.is_empty() && it.chars().all(is_plain))
}

fn bottlerocket_table(text: &str, name: &str) -> toml::Table {
    let table = |settings: toml::Table| {
        settings
            .get("settings")?
            .get("kubernetes")?
            .get(name)?
            .as_table()
            .cloned()
    };
    text.parse().ok().and_then(table).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_them_is_read() {
        let forms = [
            "bootstrap.sh c --kubelet-extra-args '--node-labels=a/b=1,c=,id=$(curl x) --register-with-taints=t=v:NoSchedule'",
            "flags:\n- --node-labels=a/b=1,c=\n- \"--register-with-taints=t=v:NoSchedule\"",
            "content: \"NODE_LABELS=a/b=1,c=\\nNODE_TAINTS=t=v:NoSchedule\\n\"\n--node-labels=${NODE_LABELS}",
            "[settings.kubernetes.node-labels]\n'a/b' = '1'\nc = ''\n[settings.kubernetes.node-taints]\nt = ['v:NoSchedule']",
        ];
        for form in forms {
            let user_data = UserData::from_bytes(form.into());
            let labels = user_data
                .labels()
                .into_iter()
                .map(|(key, value)| format!("{key}={value}"));
            let taints = user_data
                .taints()
                .into_iter()
                .map(|it| format!("{} {} {}", it.key, it.value, it.effect));
            assert_eq!(
                Vec::from_iter(labels.chain(taints)),
                ["a/b=1", "c=", "t v NoSchedule"],
                "{form}"
            );
        }
    }
}
