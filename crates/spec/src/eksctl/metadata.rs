//! The `metadata` section.

use crate::group::{ClusterFacts, tags};
use crate::reader::{Field, nearest};
use crate::rules::{aws, kubernetes, region};
use crate::{DevicePlugins, Tags, VersionChoice};

const OUR_PREFIX: &str = "clusterwright.io/";
const PLUGIN_SWITCHES: [&str; 3] = [
    "clusterwright.io/install-nvidia-plugin",
    "clusterwright.io/install-neuron-plugin",
    "clusterwright.io/install-efa-plugin",
];

pub(super) fn read(root: &Field<'_>) -> ClusterFacts {
    let metadata = root.get("metadata");
    let name = metadata.require("name", "add `name: NAME` under `metadata`");
    let region = metadata.require(
        "region",
        "add a line like `region: us-west-2` under `metadata`",
    );
    ClusterFacts {
        name: name.checked(aws::cluster_name),
        region: region.lower_case(region::region),
        version: version(&metadata.get("version")),
        tags: tags::read(&metadata.get("tags"), &Tags::new(), aws::portable_tag),
        is_for_controller: false,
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

/// eksctl has flags for these. A file says them in annotations, which eksctl overlooks.
pub(super) fn device_plugins(root: &Field<'_>) -> DevicePlugins {
    let annotations = root.get("metadata").get("annotations");
    annotations.notes();
    for (key, _) in annotations.entries() {
        let name = key.peek().unwrap_or_default().to_lowercase();
        if name.starts_with(OUR_PREFIX) && !PLUGIN_SWITCHES.contains(&name.as_str()) {
            let remedy = match nearest(&name, PLUGIN_SWITCHES) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("remove it; they are {}", PLUGIN_SWITCHES.join(", ")),
            };
            key.error("is not one of Clusterwright's annotations", remedy);
        }
    }
    let [nvidia, neuron, efa] = PLUGIN_SWITCHES.map(|name| {
        let switch = annotations.get(name);
        if switch.is_blank() {
            switch.error("has no value", "write \"true\" or \"false\"");
        }
        switch.flag().unwrap_or(true)
    });
    DevicePlugins {
        nvidia,
        neuron,
        efa,
    }
}
