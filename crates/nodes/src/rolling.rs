//! Running a rollout as a step.

use clusterwright_engine::{Fault, Result, Step};
use clusterwright_k8s::Budgets;
use clusterwright_rollout::{Allowances, Amount, Fleet, Goal, Policy, Progress, Rollout};
use clusterwright_spec::{self as spec, Loss, RolloutSettings};

use crate::{NodeCloud, Wishes};

/// `flags` outranks the files.
pub fn policy_for(settings: &RolloutSettings, flags: &Wishes, budgets: Budgets) -> Policy {
    let amount = |amount| match amount {
        spec::Amount::Nodes(nodes) => Amount::Nodes(nodes),
        spec::Amount::Percent(percent) => Amount::Percent(percent),
    };
    let allows = |loss| settings.allow_loss.contains(&loss);
    let default = Policy::default();
    Policy {
        max_surge: flags
            .max_surge
            .or(settings.max_surge)
            .map_or(default.max_surge, amount),
        max_unavailable: flags
            .max_unavailable
            .or(settings.max_unavailable)
            .map_or(default.max_unavailable, amount),
        join_timeout: settings.join_timeout.unwrap_or(default.join_timeout),
        drain_timeout: settings.drain_timeout,
        allowances: Allowances {
            bare_pods: allows(Loss::BarePods),
            empty_dirs: allows(Loss::EmptyDirs),
            local_volumes: allows(Loss::LocalVolumes),
            do_not_evict: allows(Loss::DoNotEvict),
        },
        force: budgets == Budgets::Override,
        last_node: flags.last_node.clone(),
    }
}

/// For a plan.
pub fn describe_window(policy: &Policy, size: u32) -> String {
    let (surge, unavailable) = policy.bounds(size);
    format!("at most {surge} extra and {unavailable} unavailable at a time")
}

/// Runs a rollout as part of a step.
pub async fn roll<C: NodeCloud>(
    step: &Step<C>,
    fleet: &dyn Fleet,
    policy: &Policy,
    goal: Goal,
) -> Result<()> {
    let (cloud, campaign) = (step.cloud(), &step.cloud().campaign().common);
    let follow = || async { cloud.kubernetes().await?.follow().await };
    let cluster = campaign.followed.get_or_try_init(follow).await?;
    let report = |progress| match progress {
        Progress::Node { name, stage } => step.stage(name, stage),
        Progress::Summary(text) => step.progress(text),
    };
    let run = async |interrupt: &_| {
        let rollout = Rollout {
            group: &step.key().name,
            fleet,
            cluster,
            budget: &campaign.budget,
            policy,
            goal,
            deadline: step.deadline(),
            interrupt,
            report: &report,
        };
        rollout.run().await
    };
    step.winding_down(run).await?;
    cloud.forget_departed_nodes().await
}

/// With `--force`, nodes go even if Kubernetes cannot be asked to drain them. Returns whether they
/// were drained.
pub async fn drain_unless_waived<C: NodeCloud>(
    step: &Step<C>,
    fleet: &dyn Fleet,
    policy: &Policy,
    goal: Goal,
) -> Result<bool> {
    match step.cloud().nodes().await {
        Err(error) if error.fault == Fault::Unreachable && policy.force => Ok(false),
        Err(error) => Err(error),
        Ok(_) => roll(step, fleet, policy, goal).await.map(|()| true),
    }
}
