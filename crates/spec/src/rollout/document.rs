//! The fields of one `Rollout`.

use std::sync::LazyLock;
use std::time::Duration;

use super::{RAISE_A_BUDGET, is_stuck};
use crate::reader::{Field, Reader, Schema};
use crate::rules::{Invalid, ensure, kubernetes, time};
use crate::{Loss, RolloutSettings};

pub(crate) static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("fields.yaml"), None));

const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 86_400);

pub(super) struct Rollout<'a> {
    pub name: Field<'a>,
    pub groups: Field<'a>,
    pub surge: Field<'a>,
    pub settings: RolloutSettings,
    /// An empty `allowLoss` counts, so that a group can take back what the cluster allows.
    pub states_losses: bool,
    pub max_nodes_in_replacement: Option<u32>,
}

impl<'a> Rollout<'a> {
    pub fn read(reader: &'a Reader<'a>) -> Self {
        let (metadata, spec) = (reader.root().get("metadata"), reader.root().get("spec"));
        let name = metadata.require("name", "add `name: NAME` under `metadata`");
        name.checked(kubernetes::object_name);
        metadata.get("labels").notes();
        metadata.get("annotations").notes();

        let [groups, surge, losses, overall] = [
            "nodeGroups",
            "maxSurge",
            "allowLoss",
            "maxNodesInReplacement",
        ]
        .map(|name| spec.get(name));
        if groups.is_blank() {
            groups.warn(
                "is empty, so the `Rollout` is for the whole cluster",
                "list the groups, or remove the field",
            );
        }
        overall.excludes(
            &groups,
            "move it to a `Rollout` without `nodeGroups`; it counts nodes over all groups",
        );
        let settings = RolloutSettings {
            max_surge: surge.amount(),
            max_unavailable: spec.get("maxUnavailable").amount(),
            join_timeout: spec.get("joinTimeout").parse(|text| {
                let time = timeout(text)?;
                ensure(
                    !time.is_zero(),
                    "leaves a node no time to join",
                    "allow some minutes, like `15m`",
                )
                .map(|()| time)
            }),
            drain_timeout: spec.get("drainTimeout").parse(timeout),
            allow_loss: losses
                .distinct(|item| item.choice(&Loss::WORDS))
                .into_iter()
                .collect(),
        };
        if is_stuck(&settings) {
            surge.error("is 0, and so is `maxUnavailable`", RAISE_A_BUDGET);
        }
        reader.audit(&SCHEMA);
        Self {
            name,
            groups,
            surge,
            settings,
            states_losses: losses.is_set() || losses.is_blank(),
            max_nodes_in_replacement: overall.number(1..=Field::MAX_NUMBER),
        }
    }
}

fn timeout(text: &str) -> Result<Duration, Invalid> {
    const EXAMPLES: &str = "write a time like `90s`, `15m` or `1h30m`";
    let time = time::length(text, EXAMPLES)?;
    ensure(time <= LONGEST_TIMEOUT, "is longer than a week", EXAMPLES).map(|()| time)
}

#[cfg(test)]
mod tests {
    const HEADER: &str = "apiVersion: clusterwright.io/v1alpha1, kind: Rollout";

    #[test]
    fn no_field_is_silently_ignored() {
        assert_eq!(super::SCHEMA.ignored_fields(HEADER), [""; 0]);
    }

    #[test]
    fn each_field_is_listed_as_it_is_read() {
        assert_eq!(super::SCHEMA.misdescribed_fields(HEADER), [""; 0]);
    }
}
