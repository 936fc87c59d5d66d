use clusterwright_engine::Error;
use clusterwright_kubeadm::CONTROL_PLANE;
use clusterwright_lifecycle::{Approval, Failure};
use clusterwright_spec::{AnySpec, NodeGroup, Pool};

use super::apply::{approve, carry_out};
use crate::arguments::Rotate;
use crate::output;

/// An apply of the groups alone, in which their machines count as outdated.
pub(super) async fn run(arguments: &Rotate) -> Result<(), Failure> {
    let format = arguments.inspect.output.format;
    let mut settings = arguments.replacement.settings()?;
    arguments.run.limit(&mut settings);
    settings.budgets = arguments.force.budgets();
    let (input, mut connection) = arguments.inspect.open(settings).await?;
    let groups = match &input.spec {
        AnySpec::Eks(spec) => {
            let groups = choose(&spec.cluster.node_groups, &arguments.groups)?;
            groups.into_iter().map(|it| it.name.clone()).collect()
        }
        AnySpec::Kubeadm(spec) => choose_pools(&spec.cluster.pools, &arguments.groups)?,
    };
    let only = connection.session.rotate(&input, &groups);
    let review = connection.session.plan(&input, &only).await?;
    approve(&review, arguments.run.yes, format, false)?;
    let (applied, summary) = carry_out(&connection, &input, &review, Approval::Reviewed).await?;
    Ok(output::result(format, &applied, || summary)?)
}

/// The control plane is replaced only when it is named.
fn choose_pools(pools: &[Pool], asked: &[String]) -> Result<Vec<String>, Error> {
    let mut names = Vec::from_iter(pools.iter().map(|it| it.name.clone()));
    if asked.is_empty() && !names.is_empty() {
        return Ok(names);
    }
    names.push(CONTROL_PLANE.to_owned());
    let remedy = format!("Give --group one of {}.", names.join(", "));
    if asked.is_empty() {
        return Err(Error::invalid("the cluster has no pools").remedy(remedy));
    }
    let find = |asked: &String| {
        let name = match asked.split_once('/') {
            Some((CONTROL_PLANE, _)) => CONTROL_PLANE,
            Some((_, name)) => name,
            None => asked,
        };
        let found = names.iter().find(|it| *it == name).cloned();
        found.ok_or_else(|| {
            Error::invalid(format!("the cluster has no pool {asked}")).remedy(&remedy)
        })
    };
    asked.iter().map(find).collect()
}

fn choose<'a>(all: &'a [NodeGroup], asked: &[String]) -> Result<Vec<&'a NodeGroup>, Error> {
    let find = |asked: &String| {
        let name = asked.rsplit('/').next().unwrap_or_default();
        let is_bare_name =
            |it: &&NodeGroup| it.name.split_once('.').is_some_and(|(_, it)| it == name);
        let namesakes = Vec::from_iter(all.iter().filter(is_bare_name));
        let sole_namesake = namesakes.first().copied().filter(|_| namesakes.len() == 1);
        all.iter()
            .find(|it| it.name == name)
            .or(sole_namesake)
            // `status` shows a successor by its name in EKS.
            .or_else(|| {
                all.iter().find(|it| {
                    name.rsplit_once("-gen")
                        .is_some_and(|(first, _)| first == it.name)
                })
            })
            .ok_or_else(|| {
                let names = Vec::from_iter(all.iter().map(|it| &*it.name)).join(", ");
                Error::invalid(format!("the cluster has no node group {asked}"))
                    .remedy(format!("Give --group one of {names}."))
            })
    };
    if all.is_empty() {
        return Err(Error::invalid("the cluster has no node groups"));
    }
    let groups = match asked {
        [] => all.iter().collect(),
        asked => asked.iter().map(find).collect::<Result<Vec<_>, _>>()?,
    };
    let is_locked = |group: &&&NodeGroup| {
        group
            .self_managed
            .as_ref()
            .is_some_and(|it| it.replacement_locked)
    };
    match groups.iter().find(is_locked) {
        Some(group) => Err(Error::invalid(format!(
            "the lock-upgrades annotation holds the nodes of {}",
            group.name
        ))
        .remedy("Remove the annotation, or name the other groups with --group.")),
        None => Ok(groups),
    }
}
