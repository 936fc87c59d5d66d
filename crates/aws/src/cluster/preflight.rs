//! Looking at the workloads on the nodes that a plan takes away, before anyone approves it.

use std::collections::BTreeSet;

use clusterwright_engine::{Action, Change, Inventory, Resource, Result};
use clusterwright_k8s::{Budgets, Node};
use clusterwright_nodes::NodeCloud;
use clusterwright_rollout::{Finding, MachineId, preflight};
use clusterwright_spec::EksCluster;

use super::Blueprint;
use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::eks::{GROUP_LABEL, Member, NodeGroup};
use crate::nodes::{policy_for, shrinks};

impl Blueprint {
    /// Warnings of what would hold up the changes' drains, or suffer from them. If the changes take
    /// no node away, Kubernetes is not asked.
    pub async fn preflight(
        &self,
        file: &EksCluster,
        live: &Inventory<Aws>,
        changes: &[Change],
    ) -> Vec<String> {
        let groups = Vec::from_iter(changes.iter().filter(|it| takes_nodes(it)));
        if groups.is_empty() {
            return Vec::new();
        }
        let warnings = self.inspect(file, live, &groups).await;
        warnings.unwrap_or_else(|error| {
            vec![format!(
                "The pods on the nodes that go were not checked, because {error}."
            )]
        })
    }

    async fn inspect(
        &self,
        file: &EksCluster,
        live: &Inventory<Aws>,
        changes: &[&Change],
    ) -> Result<Vec<String>> {
        let aws = &self.aws;
        let (nodes, kubernetes) = (aws.nodes().await?, aws.kubernetes().await?);
        let state = kubernetes.state().await?;
        let (mut warnings, mut leaving) = (Vec::new(), BTreeSet::new());
        for change in changes {
            let group = file.node_groups.iter().find(|it| it.name == change.name);
            let policy = policy_for(
                group.map_or(&file.rollout, |it| &it.rollout),
                &aws.wishes,
                aws.budgets,
            );
            let managed = live
                .get::<NodeGroup>(&change.name)
                .filter(|_| change.kind == NodeGroup::KIND);
            let members = managed.map_or_else(Vec::new, |it| leaving_members(it, change));
            let machines = match managed {
                Some(_) => machines_of(&members, &nodes),
                None => self.leaving_machines(live, change),
            };
            leaving.extend(
                machines
                    .iter()
                    .filter(|_| change.action == Action::Delete)
                    .cloned(),
            );
            let is_left_to_eks =
                change.action == Action::Update && managed.is_some() && !shrinks(change);
            let findings = preflight(&state, &machines, &policy).into_iter();
            warnings.extend(
                findings.map(|it| format!("{}: {}", change.key(), describe(&it, is_left_to_eks))),
            );

            for member in members.iter().filter(|_| change.action != Action::Update) {
                let workloads = kubernetes
                    .workloads_selecting(GROUP_LABEL, &member.name)
                    .await?;
                if !workloads.is_empty() {
                    warnings.push(format!(
                        "{}: no node will be left with the label {GROUP_LABEL}={}, which is selected by {}. \
                         Select a label from the file instead. [selects-group-by-name]",
                        change.key(),
                        member.name,
                        workloads.join(", ")
                    ));
                }
            }
        }
        let has_no_nodes =
            |it: &clusterwright_spec::NodeGroup| it.sizes.desired.unwrap_or(it.sizes.min) == 0;
        if !leaving.is_empty()
            && nodes
                .iter()
                .all(|it| leaving.contains(&MachineId(it.machine.clone())))
            && file.node_groups.iter().all(has_no_nodes)
            && !state.budgets.is_empty()
            && aws.budgets != Budgets::Override
        {
            let warning = "These are the cluster's last nodes, so their pods have nowhere to go and disruption \
                           budgets will stop the drain. Pass --force, or keep a group. [last-nodes]";
            warnings.push(warning.to_owned());
        }
        Ok(warnings)
    }

    fn leaving_machines(&self, live: &Inventory<Aws>, change: &Change) -> Vec<MachineId> {
        if change.action == Action::Update && !shrinks(change) {
            return self.outdated.get(&change.name).cloned().unwrap_or_default();
        }
        let instances = live
            .get::<ScalingGroup>(&change.name)
            .into_iter()
            .flat_map(ScalingGroup::staying);
        instances.map(|it| MachineId(it.id.clone())).collect()
    }
}

fn takes_nodes(change: &Change) -> bool {
    let replaces = ["outdatedNodes", "releaseVersion", "version"]
        .iter()
        .any(|it| change.touches(it))
        || change.kind == NodeGroup::KIND && change.touches("launchTemplateVersion");
    [NodeGroup::KIND, ScalingGroup::KIND].contains(&&*change.kind)
        && change.destructive
        && (change.action != Action::Update || replaces || shrinks(change))
}

fn leaving_members<'a>(group: &'a NodeGroup, change: &Change) -> Vec<&'a Member> {
    let heir = change.fields.iter().find(|it| it.field == "nameInEks");
    let stays = |member: &Member| heir.is_some_and(|it| it.after == *member.name);
    group.members().iter().filter(|it| !stays(it)).collect()
}

fn machines_of(members: &[&Member], nodes: &[Node]) -> Vec<MachineId> {
    let theirs = nodes
        .iter()
        .filter(|node| members.iter().any(|it| it.has(node)));
    theirs.map(|node| MachineId(node.machine.clone())).collect()
}

/// EKS's own drains heed budgets and nothing else.
fn describe(finding: &Finding, is_left_to_eks: bool) -> String {
    let Finding {
        code,
        message,
        examples,
        remedy,
    } = finding;
    if is_left_to_eks && !code.ends_with("budget") {
        format!("EKS drains these nodes itself, and does not stop for this: {examples}. [{code}]")
    } else {
        format!("{}. {remedy} [{code}]", message.trim_end_matches('.'))
    }
}
