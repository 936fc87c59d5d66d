//! What two clusters from one file have in common, however each came about.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clusterwright_sandbox::aws::Item;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::audit::key_of;
use crate::simulation::shape;
use crate::simulation::world::World;

/// The facts that rightly tell of a cluster's past, or of the cloud's own choices.
const HISTORY: &[&str] = &[
    // Where machines went, and what the cloud called them.
    r"^(instance|network-interface|volume|disk|node|address) \S*([zZ]one|[sS]ubnet|hostname|providerID)",
    r"^(instance|disk) \.is\.name ",
    r"availableIpAddressCount|Instances\.AvailabilityZone|^instanceGroup \S*(size|subnetwork) ",
    // A machine's script has its cluster's own keys. The template's is compared, and the Node.
    r#"^instance \S*metadata\S* = "\#!"#,
    // How many versions a template has had, and how many successors a group or a seat.
    r"VersionNumber|[tT]emplate\S*\.[vV]ersion |aws:#version|versionTarget|io/(generation|seat) ",
    // It stays when logging is turned off.
    r"^log-group ",
    // A group's tags reach these only with the next replacement, as the manual says.
    r"^(volume|network-interface) \.tags\.(owner|edge|team|cost) ",
    r"^(auto-scaling-group \.tags\.(owner|team|cost) |launch-template \.is\S*tagSet)",
];

/// Within names and links: the numbers of successors and seats, and GCE's zones and machines.
const ACCIDENTS: &str =
    r"-gen\d+|(control-plane-|seat=|zone=|zones/)[^/ ]+|(instances|disks)/[^/]+$|address=\S+";

/// How often each fact holds, such as `vpc main.tags.team = "data"`.
pub type Facts = BTreeMap<String, i32>;

pub fn of(world: &World, items: Vec<Item>) -> Facts {
    let key = |item: &Item| Some((item.id.clone(), key_of(item)?.to_owned()));
    // Some ids are also plain names, such as a managed group's.
    let keys = BTreeMap::from_iter(
        items
            .iter()
            .filter(|it| it.kind != "nodegroup")
            .filter_map(key),
    );
    let mut facts = Facts::new();
    let mut note = |subject: String, value: Value| {
        flatten(&subject, &shape::generalise(&value, &keys), &mut facts)
    };
    // A pool keeps the templates that its machines came from.
    let launched = Vec::from_iter(
        items
            .iter()
            .filter_map(|it| it.detail["instanceTemplate"].as_str()),
    );
    let is_earlier = |it: &Item| {
        it.kind == "instanceTemplate" && !launched.iter().any(|link| link.ends_with(&it.id))
    };
    for mut item in items
        .iter()
        .filter(|it| it.kind != "object" && !is_earlier(it))
        .cloned()
    {
        if let Some(newest) = item.detail.get("latestVersionNumber").map(Value::to_string) {
            item.detail["versions"] = item.detail["versions"][newest].take();
        }
        // A role that has had a managed group keeps the entry that EKS made, which bears no marks.
        if key_of(&item).is_some_and(|it| it.starts_with("node-access/")) {
            item.tags.clear();
        }
        let subject = format!("{} {}", item.kind, key_of(&item).unwrap_or_default());
        note(subject, json!({"tags": item.tags, "is": item.detail}));
    }
    for node in world.nodes() {
        let (metadata, version) = (
            &node["metadata"],
            &node["status"]["nodeInfo"]["kubeletVersion"],
        );
        let marks = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        note(
            "node ".to_owned(),
            json!({"has": marks, "spec": node["spec"], "version": version}),
        );
    }
    for account in world.sim.kubernetes.objects("demo", "serviceaccounts") {
        let metadata = &account["metadata"];
        note(
            format!("account {}", metadata["name"]),
            json!([metadata["annotations"]]),
        );
    }
    facts
}

fn flatten(path: &str, value: &Value, facts: &mut Facts) {
    static ACCIDENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(ACCIDENTS).unwrap());
    match value {
        Value::Array(items) => items.iter().for_each(|it| flatten(path, it, facts)),
        Value::Object(fields) => {
            (fields.iter()).for_each(|(name, it)| flatten(&format!("{path}.{name}"), it, facts))
        }
        leaf => {
            *facts
                .entry(format!(
                    "{path} = {}",
                    ACCIDENT.replace_all(&leaf.to_string(), "")
                ))
                .or_default() += 1
        }
    }
}

/// Each fact that holds more or less often in `lived`, with by how much.
pub fn differences(mut lived: Facts, fresh: Facts) -> Vec<String> {
    static IS_HISTORY: LazyLock<Regex> = LazyLock::new(|| Regex::new(&HISTORY.join("|")).unwrap());
    fresh
        .into_iter()
        .for_each(|(fact, count)| *lived.entry(fact).or_default() -= count);
    lived.retain(|fact, excess| *excess != 0 && !IS_HISTORY.is_match(fact));
    Vec::from_iter(
        lived
            .iter()
            .map(|(fact, excess)| format!("{excess:+} {fact}")),
    )
}
