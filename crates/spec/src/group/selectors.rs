//! Which pods a Fargate profile runs.

use crate::FargateSelector;
use crate::reader::Field;
use crate::rules::kubernetes;

const MAX_SELECTORS: usize = 5;
const MAX_LABELS: usize = 5;

pub(crate) fn read(profile: &Field<'_>) -> Vec<FargateSelector> {
    let list = profile.require(
        "selectors",
        "say which pods it runs, as in `selectors: [{namespace: default}]`",
    );
    list.at_most(
        MAX_SELECTORS,
        "selectors",
        "move the rest to another profile",
    );
    list.deduplicated(|item| Some(selector(item)))
}

fn selector(item: &Field<'_>) -> FargateSelector {
    let namespace = item.require("namespace", "name the pods' namespace, or write `\"*\"`");
    let labels = item.get("labels");
    labels.at_most(MAX_LABELS, "labels", "remove some");
    FargateSelector {
        namespace: namespace
            .checked(|text| kubernetes::pattern(kubernetes::namespace, text))
            .unwrap_or_default(),
        labels: labels.text_map(
            |key| kubernetes::pattern(kubernetes::key, key),
            |value| kubernetes::pattern(kubernetes::value, value),
        ),
    }
}
