//! Draining nodes before they go. Left to itself, EKS ignores disruption budgets when it shrinks a
//! group, and gives up on them after some minutes when it deletes one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clusterwright_engine::{Error, Fault, Result, Step};
use clusterwright_k8s::{Budgets, Kubernetes, Node};

use super::machines::{self, Instance};
use super::spec::{scaling, send, update_of};
use super::{GROUP_LABEL, NodeGroup};
use crate::Aws;
use crate::account::Explain;

/// On a group while some of its nodes may be cordoned, so that a plan sees an interrupted drain
/// without asking Kubernetes.
const DRAINING_TAG: &str = "clusterwright.io/draining";

pub(super) fn is_unfinished(group: &NodeGroup) -> bool {
    group.tags.contains_key(DRAINING_TAG)
}

/// Drains every node, those that an autoscaler adds meanwhile included.
pub(super) async fn empty(step: &Step<Aws>, group: &NodeGroup) -> Result<()> {
    let aws = step.cloud();
    if machines::read(aws, group).await?.1.is_empty() {
        return Ok(());
    }
    let kubernetes = aws.kubernetes().await?;
    let mut drained: Vec<Node> = Vec::new();
    loop {
        let mut nodes = match nodes_of(&kubernetes, group).await {
            Err(error) if is_waived(aws, &error) => return Ok(()),
            nodes => nodes?,
        };
        nodes.retain(|node| drained.iter().all(|done| done.machine != node.machine));
        if nodes.is_empty() {
            return Ok(());
        }
        drain(step, &kubernetes, group, &nodes).await?;
        drained.extend(nodes);
    }
}

/// Drains and terminates chosen nodes until `size` are left, but never more than `allowance`.
pub(super) async fn shrink(
    step: &Step<Aws>,
    group: &mut NodeGroup,
    size: u32,
    allowance: u32,
) -> Result<()> {
    let aws = step.cloud();
    let kubernetes = aws.kubernetes().await?;
    let mut allowance = allowance as usize;
    loop {
        let (aim, instances) = machines::read(aws, group).await?;
        let nodes = match nodes_of(&kubernetes, group).await {
            Err(error) if is_waived(aws, &error) => return Ok(()),
            nodes => nodes?,
        };
        // An instance that Auto Scaling is already giving up must not cost a second one.
        let excess = instances
            .len()
            .min(aim as usize)
            .saturating_sub(size as usize);
        if excess == 0 {
            end_drain(aws, &kubernetes, group, &instances, nodes).await?;
            return group.settle(aws).await;
        }
        if excess > allowance {
            end_drain(aws, &kubernetes, group, &instances, nodes).await?;
            return Err(Error::invalid(format!("something has raised its size to {aim} since the plan was made"))
                .remedy("If an autoscaler needs these nodes, raise the sizes in the file. Otherwise run the command again."));
        }

        let mut victims = choose(
            instances,
            &nodes,
            &kubernetes.pod_counts(&nodes).await?,
            excess,
        );
        let node_of = |victim: &Instance| nodes.iter().find(|node| node.machine == victim.id);
        // One that has not joined goes before any drain, or it could join and take the pods.
        if victims.iter().any(|victim| node_of(victim).is_none()) {
            victims.retain(|victim| node_of(victim).is_none());
        } else {
            let leaving = Vec::from_iter(victims.iter().filter_map(node_of).cloned());
            drain(step, &kubernetes, group, &leaving).await?;
        }
        if group.min > size {
            let lower = update_of(aws, group).scaling_config(scaling(size, group.max, None));
            send(step, group, lower).await?;
        }
        for victim in &victims {
            step.progress(format!("terminating {}", victim.id));
            machines::terminate(aws, victim).await?;
        }
        allowance -= victims.len();
    }
}

/// Undoes a drain that is no longer wanted.
pub(super) async fn abandon(aws: &Aws, group: &mut NodeGroup) -> Result<()> {
    let kubernetes = aws.kubernetes().await?;
    let (_, instances) = machines::read(aws, group).await?;
    let nodes = nodes_of(&kubernetes, group).await?;
    end_drain(aws, &kubernetes, group, &instances, nodes).await
}

/// Ends a drain, and returns to service the nodes that it cordoned and that are staying.
async fn end_drain(
    aws: &Aws,
    kubernetes: &Kubernetes,
    group: &mut NodeGroup,
    instances: &[Instance],
    mut nodes: Vec<Node>,
) -> Result<()> {
    nodes.retain(|node| instances.iter().any(|it| it.id == node.machine));
    kubernetes.uncordon(&nodes).await?;
    let untag = aws
        .eks
        .untag_resource()
        .resource_arn(&group.arn)
        .tag_keys(DRAINING_TAG);
    untag.send().await.explain()?;
    group.tags.remove(DRAINING_TAG);
    Ok(())
}

async fn drain(
    step: &Step<Aws>,
    kubernetes: &Kubernetes,
    group: &NodeGroup,
    nodes: &[Node],
) -> Result<()> {
    let aws = step.cloud();
    kubernetes.check_drain(nodes, aws.budgets).await?;
    let mark = aws
        .eks
        .tag_resource()
        .resource_arn(&group.arn)
        .tags(DRAINING_TAG, "true");
    mark.send().await.explain()?;
    kubernetes
        .drain(nodes, aws.budgets, &|state| step.progress(state))
        .await
}

async fn nodes_of(kubernetes: &Kubernetes, group: &NodeGroup) -> Result<Vec<Node>> {
    kubernetes
        .nodes(&format!("{GROUP_LABEL}={}", group.name))
        .await
}

/// With `--force`, nodes go even if Kubernetes cannot be asked to drain them.
fn is_waived(aws: &Aws, error: &Error) -> bool {
    error.fault == Fault::Unreachable && aws.budgets == Budgets::Override
}

/// Picks the instances whose loss matters least. Taking from the fullest zone keeps Auto Scaling
/// from rebalancing afterwards, which it would do without a drain.
fn choose(
    mut instances: Vec<Instance>,
    nodes: &[Node],
    pod_counts: &BTreeMap<String, usize>,
    count: usize,
) -> Vec<Instance> {
    let nodes: BTreeMap<_, _> = nodes
        .iter()
        .map(|node| (node.machine.as_str(), node))
        .collect();
    let mut zone_sizes: BTreeMap<String, usize> = BTreeMap::new();
    for instance in &instances {
        *zone_sizes.entry(instance.zone.clone()).or_default() += 1;
    }
    let mut victims = Vec::new();
    while victims.len() < count {
        let worth = |instance: &Instance| {
            let node = nodes.get(instance.id.as_str());
            (
                node.is_some_and(|node| node.ready && !node.cordoned),
                Reverse(zone_sizes[&instance.zone]),
                node.and_then(|node| pod_counts.get(&node.name)),
            )
        };
        let Some(least) = (0..instances.len()).min_by_key(|&index| worth(&instances[index])) else {
            break;
        };
        let victim = instances.remove(least);
        zone_sizes
            .entry(victim.zone.clone())
            .and_modify(|size| *size -= 1);
        victims.push(victim);
    }
    victims
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each machine is a name that starts with its zone, and a number of pods.
    fn chosen(machines: &[(&str, usize)], adjust: fn(&mut Vec<Node>), count: usize) -> Vec<String> {
        let instance = |(id, _): &(&str, _)| Instance {
            id: id.to_string(),
            zone: id[..1].to_owned(),
        };
        let node = |(id, _): &(&str, _)| Node {
            name: id.to_string(),
            machine: id.to_string(),
            ready: true,
            ..Node::default()
        };
        let mut nodes = machines.iter().map(node).collect();
        adjust(&mut nodes);
        let pods = machines
            .iter()
            .map(|(id, pods)| (id.to_string(), *pods))
            .collect();
        let victims = choose(
            machines.iter().map(instance).collect(),
            &nodes,
            &pods,
            count,
        );
        victims.into_iter().map(|victim| victim.id).collect()
    }

    const MACHINES: [(&str, usize); 5] = [("a1", 9), ("a2", 5), ("a3", 7), ("b1", 1), ("b2", 2)];

    #[test]
    fn zones_stay_balanced_and_light_nodes_go_first() {
        assert_eq!(chosen(&MACHINES, |_| {}, 3), ["a2", "b1", "a3"]);
    }

    #[test]
    fn nodes_that_serve_nothing_go_before_all_others() {
        assert_eq!(
            chosen(&MACHINES, |nodes| nodes[4].cordoned = true, 1),
            ["b2"]
        );
        assert_eq!(chosen(&MACHINES, |nodes| nodes[0].ready = false, 1), ["a1"]);
        assert_eq!(chosen(&MACHINES, |nodes| drop(nodes.remove(3)), 1), ["b1"]);
    }
}
