//! A group's status, which follows from what has been found of it. Nothing here calls anything.

mod setback;

use clusterwright_aws::{GroupStanding, Members};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::setback::Setback;

pub(crate) const READY: &str = "Ready";
pub(crate) const NODES_READY: &str = "NodesReady";
const PROGRESSING: &str = "Progressing";
/// A message can list every node.
const MESSAGE_LIMIT: usize = 4000;

/// What is absent is written as null, which a merge patch takes for a removal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) current_state: Option<State>,
    current_min: Option<u32>,
    current_max: Option<u32>,
    active_launch_configuration_name: Option<String>,
    active_launch_template_name: Option<String>,
    latest_template_version: Option<String>,
    pub(crate) active_scaling_group_name: Option<String>,
    nodes_instance_role_arn: Option<String>,
    pub(crate) strategy_resource_name: Option<String>,
    pub(crate) strategy_resource_namespace: Option<String>,
    pub(crate) strategy_retry_count: Option<i64>,
    pub(crate) using_spot_recommendation: Option<bool>,
    lifecycle: Option<String>,
    #[serde(rename = "configMD5")]
    pub(crate) config_hash: Option<String>,
    pub(crate) provisioner: Option<String>,
    pub(crate) strategy: Option<String>,
    pub(crate) observed_generation: Option<i64>,
    conditions: Vec<Condition>,
    pub(crate) rollout: Option<Rollout>,
}

/// instance-manager's states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    InitCreate,
    InitUpdate,
    InitDelete,
    InitUpgrade,
    ReconcileModifying,
    ReconcileModified,
    Deleting,
    Deleted,
    Ready,
    Locked,
    Error,
    #[serde(other)]
    Init,
}

/// Why a condition is as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    UpToDate,
    Creating,
    Updating,
    ReplacingNodes,
    Deleting,
    NodesReady,
    NodesNotReady,
    UpgradesLocked,
    InvalidSpec,
    InvalidConfigMap,
    AccessDenied,
    QuotaExceeded,
    UpgradeFailed,
    ReconcileFailed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    r#type: String,
    status: String,
    reason: String,
    pub(crate) message: String,
    last_transition_time: String,
    observed_generation: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rollout {
    size: u32,
    pub(crate) outdated: usize,
}

impl Condition {
    pub(crate) fn holds(&self) -> bool {
        self.status == "True"
    }
}

impl Status {
    pub(crate) fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|it| it.r#type == name)
    }

    pub(crate) fn describe(&mut self, group: &GroupStanding) {
        (self.current_min, self.current_max) = group.bounds.unzip();
        (
            self.active_launch_template_name,
            self.latest_template_version,
        ) = group.template.clone().unzip();
        self.active_launch_configuration_name
            .clone_from(&group.launch_configuration);
        self.active_scaling_group_name
            .clone_from(&group.scaling_group);
        self.nodes_instance_role_arn.clone_from(&group.role);
        self.lifecycle = group.lifecycle.clone().or(self.lifecycle.take());
        self.rollout = group.bounds.map(|_| Rollout {
            size: group.size,
            outdated: group.outdated.len(),
        });
    }

    /// For a group of which the cloud is as it should be. `ready` is how much of its size is Ready.
    pub(crate) fn settle(
        &mut self,
        group: &GroupStanding,
        ready: u32,
        warnings: &str,
        now: Timestamp,
    ) {
        self.describe(group);
        let (is_staffed, outdated) = (ready >= group.size, group.outdated.len());
        let count = format!("{ready} of {} nodes are Ready", group.size);
        match group.members {
            Members::None => self.conditions.retain(|it| it.r#type != NODES_READY),
            _ => self.set(
                NODES_READY,
                is_staffed,
                if is_staffed {
                    Reason::NodesReady
                } else {
                    Reason::NodesNotReady
                },
                &count,
                now,
            ),
        }
        let (state, reason, message) = if outdated > 0 {
            (
                State::Locked,
                Reason::UpgradesLocked,
                format!("lock-upgrades keeps {outdated} outdated nodes"),
            )
        } else if is_staffed {
            (
                State::Ready,
                Reason::UpToDate,
                "it matches its spec".to_owned(),
            )
        } else {
            (State::ReconcileModified, Reason::NodesNotReady, count)
        };
        self.current_state = Some(state);
        self.set(PROGRESSING, false, reason, &message, now);
        let message = if warnings.is_empty() {
            message
        } else {
            format!("{message}. Note: {warnings}")
        };
        self.set(READY, state == State::Ready, reason, &message, now);
    }

    pub(crate) fn work(&mut self, state: State, reason: Reason, message: &str, now: Timestamp) {
        self.current_state = Some(state);
        self.set(READY, false, reason, message, now);
        self.set(PROGRESSING, true, reason, message, now);
    }

    pub(crate) fn fail(&mut self, setback: &Setback, now: Timestamp) {
        self.current_state = Some(State::Error);
        self.set(READY, false, setback.reason, &setback.message, now);
        self.set(PROGRESSING, false, setback.reason, &setback.message, now);
    }

    fn set(&mut self, name: &str, holds: bool, reason: Reason, message: &str, now: Timestamp) {
        let earlier = self
            .condition(name)
            .filter(|it| it.holds() == holds && !it.last_transition_time.is_empty());
        let condition = Condition {
            r#type: name.to_owned(),
            status: if holds { "True" } else { "False" }.to_owned(),
            reason: format!("{reason:?}"),
            message: message.chars().take(MESSAGE_LIMIT).collect(),
            last_transition_time: earlier
                .map_or_else(|| format!("{now:.0}"), |it| it.last_transition_time.clone()),
            observed_generation: self.observed_generation.unwrap_or_default(),
        };
        // instance-manager's own has neither a reason nor a time, which tools insist on.
        self.conditions
            .retain(|it| it.r#type != name && !it.reason.is_empty());
        self.conditions.push(condition);
        self.conditions
            .sort_by(|one, other| one.r#type.cmp(&other.r#type));
    }
}
