//! Clusterwright's `Rollout`, which says how nodes are replaced.

mod document;
mod names;

use std::collections::HashMap;

use self::document::Rollout;
pub(crate) use self::document::SCHEMA;
use self::names::GroupNames;
pub(crate) use self::names::Unknown;
use crate::diagnostic::quote;
use crate::reader::{Field, Reader, require_unique};
use crate::rules::Invalid;
use crate::{Amount, NodeGroup, Pool, RolloutSettings};

/// A node group or a pool, as a `Rollout` sees it.
pub(crate) struct Group<'g> {
    name: &'g str,
    /// An `InstanceGroup`'s name without its namespace.
    bare_name: Option<&'g str>,
    is_managed: bool,
    rollout: &'g mut RolloutSettings,
}

impl<'g> From<&'g mut NodeGroup> for Group<'g> {
    fn from(group: &'g mut NodeGroup) -> Self {
        let own = group.self_managed.as_ref();
        Self {
            name: &group.name,
            bare_name: group.name.split_once('.').map(|(_, name)| name),
            is_managed: own.is_none(),
            rollout: &mut group.rollout,
        }
    }
}

impl<'g> From<&'g mut Pool> for Group<'g> {
    fn from(pool: &'g mut Pool) -> Self {
        Self {
            name: &pool.name,
            bare_name: None,
            is_managed: false,
            rollout: &mut pool.rollout,
        }
    }
}

/// What the `Rollout` without `nodeGroups` says.
#[derive(Default)]
pub(crate) struct ClusterWide {
    pub settings: RolloutSettings,
    pub max_nodes_in_replacement: Option<u32>,
}

/// Reads every `Rollout`, and gives each group the settings that apply to it.
pub(crate) fn apply<'g>(
    readers: &[&Reader<'_>],
    groups: impl IntoIterator<Item = impl Into<Group<'g>>>,
    unknown: Unknown,
) -> ClusterWide {
    let mut groups: Vec<_> = groups.into_iter().map(Into::into).collect();
    let rollouts: Vec<_> = readers.iter().map(|reader| Rollout::read(reader)).collect();
    require_unique(
        rollouts.iter().map(|rollout| {
            (
                rollout.name.peek().unwrap_or_default().to_owned(),
                rollout.name.clone(),
            )
        }),
        "give each `Rollout` its own name, and each file once",
    );
    let general = cluster_wide(&rollouts);
    let owners = owners(&rollouts, &GroupNames::new(&groups), unknown);
    for (index, group) in groups.iter_mut().enumerate() {
        settle(
            group,
            owners.get(&index).map(|&(rollout, _)| rollout),
            general,
        );
    }
    general.map_or_else(ClusterWide::default, |rollout| ClusterWide {
        settings: rollout.settings.clone(),
        max_nodes_in_replacement: rollout.max_nodes_in_replacement,
    })
}

fn cluster_wide<'r, 'a>(rollouts: &'r [Rollout<'a>]) -> Option<&'r Rollout<'a>> {
    let mut candidates = rollouts.iter().filter(|rollout| !rollout.groups.is_set());
    let first = candidates.next()?;
    // A document that is given twice is reported for its name.
    for other in candidates.filter(|other| other.name.peek() != first.name.peek()) {
        other.name.error(
            format!(
                "names a second `Rollout` for the whole cluster; the first is {}",
                first.name.place_seen_from(&other.name)
            ),
            "join the two, or list the groups that one is for in `spec.nodeGroups`",
        );
    }
    Some(first)
}

/// By a group's index, the `Rollout` that names it and the item that does so.
fn owners<'r, 'a>(
    rollouts: &'r [Rollout<'a>],
    names: &GroupNames,
    unknown: Unknown,
) -> HashMap<usize, (&'r Rollout<'a>, Field<'a>)> {
    let mut owners = HashMap::new();
    for rollout in rollouts {
        for item in rollout.groups.items() {
            if let Some(index) = names.find(&item, unknown)
                && let Some((_, earlier)) = owners.insert(index, (rollout, item.clone()))
            {
                item.reject(Invalid::new(
                    format!(
                        "is a group that is already named {}",
                        earlier.place_seen_from(&item)
                    ),
                    "name each group once, in one `Rollout`",
                ));
            }
        }
    }
    owners
}

/// Puts a group's own `Rollout` over the settings that it has, and the general one beneath them.
fn settle(group: &mut Group<'_>, own: Option<&Rollout<'_>>, general: Option<&Rollout<'_>>) {
    let documents = || own.into_iter().chain(general);
    let layers = [
        own.map(|r| &r.settings),
        Some(&*group.rollout),
        general.map(|r| &r.settings),
    ];
    let layers = || layers.iter().flatten();
    let permission = documents().find(|rollout| rollout.states_losses);
    let merged = RolloutSettings {
        max_surge: layers().find_map(|layer| layer.max_surge),
        max_unavailable: layers().find_map(|layer| layer.max_unavailable),
        join_timeout: layers().find_map(|layer| layer.join_timeout),
        drain_timeout: layers().find_map(|layer| layer.drain_timeout),
        allow_loss: permission
            .map(|r| r.settings.allow_loss.clone())
            .unwrap_or_default(),
    };

    if let Some(source) = documents().find(|rollout| rollout.settings.max_surge.is_some()) {
        if group.is_managed {
            source.surge.warn(
                "has no effect on managed groups, for which EKS decides its own surge",
                "set it in a `Rollout` whose `nodeGroups` are all self-managed",
            );
        } else if is_stuck(&merged) && !is_stuck(&source.settings) {
            source.surge.error(
                format!(
                    "is 0, and so is the `maxUnavailable` that applies to {}",
                    quote(group.name)
                ),
                RAISE_A_BUDGET,
            );
        }
    }
    *group.rollout = merged;
}

const RAISE_A_BUDGET: &str =
    "raise one of the two; a node can be replaced only if the group may grow or shrink";

fn is_stuck(settings: &RolloutSettings) -> bool {
    [settings.max_surge, settings.max_unavailable]
        .iter()
        .all(|budget| budget.is_some_and(Amount::is_zero))
}
