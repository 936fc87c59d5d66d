//! A self-managed node group as Auto Scaling reports it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_autoscaling::operation::describe_auto_scaling_groups::builders::DescribeAutoScalingGroupsFluentBuilder as Describe;
use aws_sdk_autoscaling::operation::update_auto_scaling_group::builders::UpdateAutoScalingGroupFluentBuilder as Update;
use aws_sdk_autoscaling::types::{AutoScalingGroup, Filter};
use clusterwright_engine::{Error, Fault, Found, Id, Removal, Resource, Result, Step};
use clusterwright_rollout::MachineState;
use clusterwright_spec::Tags;

use super::attachments::REBALANCING;
use super::hooks::{self, Hooks};
use super::journal::{JOURNAL_TAG, Journal};
use super::launch::Launch;
use super::warm_pool::Pool;
use super::{Instance, Writes, removal, tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, required, some};
use crate::ec2::Subnet;
use crate::nodes::{self, POOL};

/// On a group from its creation until its first nodes are Ready.
pub(super) const STARTING_TAG: &str = "clusterwright.io/starting";

#[derive(Debug, Clone)]
pub(crate) struct ScalingGroup {
    id: Id<Self>,
    pub(crate) name: String,
    cluster: String,
    pub(crate) created: Option<aws_smithy_types::DateTime>,
    pub(crate) is_deleting: bool,
    pub(crate) launch: Launch,
    pub(crate) launch_configuration: Option<String>,
    zones: Vec<String>,
    pub(crate) min: u32,
    /// Without a rollout's surge, like `size`.
    pub(crate) max: u32,
    pub(crate) size: u32,
    pub(super) surge: u32,
    /// The maximum as Auto Scaling has it.
    pub(super) raised_max: u32,
    pub(super) journal: Option<Journal>,
    pub(crate) instances: Vec<Instance>,
    /// Without what a rollout has suspended.
    pub(crate) suspended: BTreeSet<String>,
    pub(super) protects_new_instances: bool,
    pub(crate) capacity_rebalance: bool,
    pub(crate) max_instance_lifetime: Option<u32>,
    pub(crate) metrics: BTreeSet<String>,
    pub(crate) target_groups: BTreeSet<String>,
    pub(crate) classic_balancers: BTreeSet<String>,
    pub(super) warm_pool: Option<Pool>,
    pub(super) hooks: Hooks,
    pub(crate) tags: Tags,
    pub(super) writes: Writes,
}

/// The Auto Scaling group of this name, whoever made it.
pub(crate) async fn describe_group(aws: &Aws, name: &str) -> Result<Option<AutoScalingGroup>> {
    let describe = aws.autoscaling.describe_auto_scaling_groups();
    let mut groups: Vec<_> = every_item!(describe.auto_scaling_group_names(name))
        .await
        .explain()?;
    Ok(groups.pop())
}

/// The groups that pass every filter, each of which is a name and a value.
pub(crate) async fn describe_tagged(
    aws: &Aws,
    filters: impl IntoIterator<Item = (String, String)>,
) -> Result<Vec<AutoScalingGroup>> {
    every_item!(tagged(aws, filters).max_records(100))
        .await
        .explain()
}

fn tagged(aws: &Aws, filters: impl IntoIterator<Item = (String, String)>) -> Describe {
    let filter = |(name, value)| Filter::builder().name(name).values(value).build();
    let describe = aws.autoscaling.describe_auto_scaling_groups();
    describe.set_filters(some(filters.into_iter().map(filter)))
}

impl ScalingGroup {
    /// Whether one short call shows that the cluster has some. It may have some all the same.
    pub(crate) async fn are_any_seen(aws: &Aws) -> bool {
        let page = tagged(aws, aws.selecting::<Self>())
            .max_records(1)
            .send()
            .await;
        page.is_ok_and(|it| !it.auto_scaling_groups().is_empty())
    }

    /// Leaves out hooks and the instances' subnets, which take other calls.
    pub(crate) fn read(aws: &Aws, group: &AutoScalingGroup) -> Result<Self> {
        Self::read_knowing(aws, group, None)
    }

    fn read_knowing(aws: &Aws, group: &AutoScalingGroup, journal: Option<Journal>) -> Result<Self> {
        let name = required(group.auto_scaling_group_name(), "a group's name")?;
        let size = |size: Option<i32>| size.unwrap_or_default().unsigned_abs();
        let suspended = group.suspended_processes().iter();
        let tags = tags::read(group.tags());
        let journal = journal.or_else(|| Journal::parse(tags.get(JOURNAL_TAG)?));
        let as_reported = Self {
            id: Id::new(name),
            name: name.to_owned(),
            cluster: aws.cluster.clone(),
            created: group.created_time,
            is_deleting: group.status.is_some(),
            launch: Launch::read(group),
            launch_configuration: group.launch_configuration_name.clone(),
            zones: group.availability_zones().to_vec(),
            min: size(group.min_size),
            max: size(group.max_size),
            size: size(group.desired_capacity),
            surge: 0,
            raised_max: size(group.max_size),
            journal: None,
            instances: Instance::all_of(group),
            suspended: suspended.filter_map(|it| it.process_name.clone()).collect(),
            protects_new_instances: group.new_instances_protected_from_scale_in == Some(true),
            capacity_rebalance: group.capacity_rebalance == Some(true),
            max_instance_lifetime: Some(size(group.max_instance_lifetime)).filter(|it| *it > 0),
            metrics: group
                .enabled_metrics()
                .iter()
                .filter_map(|it| it.metric.clone())
                .collect(),
            target_groups: group.target_group_arns().iter().cloned().collect(),
            classic_balancers: group.load_balancer_names().iter().cloned().collect(),
            warm_pool: Pool::read(group),
            hooks: Hooks::new(),
            tags,
            writes: Writes::default(),
        };
        Ok(as_reported.seen_through(journal))
    }

    /// Adds what [`Self::read`] leaves out.
    pub(crate) async fn complete(aws: &Aws, groups: Vec<&mut Self>) -> Result<()> {
        let names = Vec::from_iter(groups.iter().map(|it| it.name.as_str()));
        let peopled = groups.iter().filter(|it| !it.instances.is_empty());
        let peopled = Vec::from_iter(peopled.map(|it| it.name.as_str()));
        let hooks = Vec::from_iter(
            names
                .into_iter()
                .map(|name| async move { hooks::read(aws, name).await.map(Some) }),
        );
        let (hooks, instances) = futures::try_join!(
            gather(hooks),
            Instance::in_ec2(
                aws,
                &peopled,
                &["pending", "running", "stopping", "stopped"]
            ),
        )?;
        for (group, hooks) in groups.into_iter().zip(hooks) {
            group.hooks = hooks;
            for instance in &mut group.instances {
                instance.subnet = instances
                    .get(&instance.id)
                    .and_then(|it| it.subnet_id.clone());
            }
        }
        Ok(())
    }

    /// What it has that eksctl's format has no field for.
    pub(crate) fn extras(&self) -> impl Iterator<Item = &'static str> {
        let weighs = self
            .launch
            .mix
            .as_ref()
            .is_some_and(|it| !it.weights.is_empty());
        let extras = [
            ("lifecycle hooks", !self.hooks.is_empty()),
            ("a warm pool", self.warm_pool.is_some()),
            ("weights for its instance types", weighs),
        ];
        extras
            .into_iter()
            .filter(|(_, has)| *has)
            .map(|(name, _)| name)
    }

    /// Takes a rollout's own doing out of the sizes and the suspended processes.
    fn seen_through(mut self, journal: Option<Journal>) -> Self {
        if let Some(journal) = &journal {
            self.surge = journal.surge_within(self.min, self.size, self.max, &self.instances);
            self.size -= self.surge;
            self.max = journal.max.max(self.size);
            self.suspended.retain(|it| !journal.suspended.contains(it));
        }
        Self { journal, ..self }
    }

    /// Reads it again, but for hooks and subnets, which stay as they were.
    pub(crate) async fn refresh(&mut self, aws: &Aws) -> Result<()> {
        self.refresh_knowing(aws, None).await
    }

    /// Like [`Self::refresh`], for a caller who may know the journal better than the tags do.
    pub(super) async fn refresh_knowing(
        &mut self,
        aws: &Aws,
        journal: Option<Journal>,
    ) -> Result<()> {
        let gone = || {
            Error::new(
                Fault::NotVisible,
                format!("Auto Scaling has no group {}", self.name),
            )
        };
        let group = self
            .writes
            .describe(aws, &self.name)
            .await?
            .ok_or_else(gone)?;
        let mut fresh = Self::read_knowing(aws, &group, journal)?;
        let known = self.instances.iter().map(|it| (&it.id, &it.subnet));
        let subnets = std::collections::BTreeMap::from_iter(known);
        for instance in &mut fresh.instances {
            instance.subnet = subnets.get(&instance.id).and_then(|it| (*it).clone());
        }
        fresh.hooks = std::mem::take(&mut self.hooks);
        fresh.writes = self.writes.clone();
        *self = fresh;
        Ok(())
    }

    pub(crate) fn staying(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|it| it.is_staying())
    }

    /// Whether Auto Scaling would even out its machines, once it has these subnets and no fence.
    pub(crate) fn would_rebalance(&self, subnets: &BTreeSet<Id<Subnet>>) -> bool {
        (*subnets != self.launch.subnets || self.journal.is_some())
            && !self.suspended.contains(REBALANCING)
    }

    /// Whether its zones differ by more than a machine, which `AZRebalance` would not let stand.
    pub(super) fn is_uneven(&self) -> bool {
        let load = |zone: &String| {
            self.staying()
                .filter(|it| it.zone == *zone)
                .map(|it| it.weight)
                .sum::<u32>()
        };
        let loads = || self.zones.iter().map(load);
        let spread = loads()
            .max()
            .zip(loads().min())
            .map(|(most, least)| most - least);
        spread > self.staying().map(|it| it.weight).max().or(Some(0))
    }

    /// The sum of its machines' weights.
    pub(super) fn capacity(&self) -> u32 {
        self.staying().map(|it| it.weight).sum()
    }

    /// Whether Auto Scaling would terminate a machine to reach this size. It keeps one whose loss
    /// would take it below.
    pub(super) fn would_shed(&self, size: u32) -> bool {
        let capacity = self.capacity();
        self.staying().any(|it| capacity - it.weight >= size)
    }

    /// The template versions that it launches, may go back to, or has machines from.
    pub(crate) fn versions_in_use(&self) -> impl Iterator<Item = i64> {
        let running = self
            .instances
            .iter()
            .filter_map(|it| Some(it.template.as_ref()?.1));
        let previous = self.journal.as_ref().and_then(|it| it.previous_version);
        running.chain(self.launch.version_number()).chain(previous)
    }

    /// In the words that EKS has for a managed group.
    pub(crate) fn status(&self) -> &'static str {
        match self {
            _ if self.is_deleting => "DELETING",
            _ if self.journal.is_some() => "UPDATING",
            _ if self.tags.contains_key(STARTING_TAG) => "CREATING",
            _ => "ACTIVE",
        }
    }

    pub(super) fn update_request(&self, aws: &Aws) -> Update {
        aws.autoscaling
            .update_auto_scaling_group()
            .auto_scaling_group_name(&self.name)
    }

    /// Has it launch this version of its template, and not whichever is the latest.
    pub(crate) async fn pin_version(&self, aws: &Aws, version: i64) -> Result<()> {
        let launch = Launch {
            version: Some(version.to_string()),
            ..self.launch.clone()
        };
        if launch != self.launch {
            self.writes
                .update_launch(self.update_request(aws), &launch)
                .await?;
        }
        Ok(())
    }

    /// Skips those that are still starting, which Auto Scaling would refuse.
    pub(super) async fn protect(
        &self,
        aws: &Aws,
        instances: impl Iterator<Item = &Instance>,
        is_protected: bool,
    ) -> Result<()> {
        let running = instances.filter(|it| it.state == MachineState::Running);
        for ids in Vec::from_iter(running.map(|it| it.id.clone())).chunks(50) {
            let set = aws
                .autoscaling
                .set_instance_protection()
                .auto_scaling_group_name(&self.name);
            let set = set
                .set_instance_ids(Some(ids.to_vec()))
                .protected_from_scale_in(is_protected);
            match set.send().await.explain() {
                // One has begun to leave since it was read, which a fresh read cures.
                Err(error) if error.fault == Fault::Invalid => {
                    return Err(Error::new(Fault::OutcomeUnknown, error.message));
                }
                reply => reply?,
            };
        }
        Ok(())
    }
}

#[async_trait]
impl Resource for ScalingGroup {
    type Cloud = Aws;
    const KIND: &str = "scaling-group";
    const POOL: &str = POOL;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let groups = describe_tagged(aws, aws.selecting::<Self>()).await?;
        let mut found = Vec::new();
        for group in &groups {
            found.extend(aws.recognise(Self::read(aws, group)?, |it| &it.tags));
        }
        Self::complete(aws, found.iter_mut().map(|it| &mut it.resource).collect()).await?;
        Ok(found)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        let subnets = self.launch.subnets.iter().map(Id::as_str);
        let template = self.launch.template.iter().map(Id::as_str);
        subnets
            .chain(template)
            .chain([self.cluster.as_str()])
            .collect()
    }

    fn removal(&self) -> Removal {
        nodes::removal(self.staying().count())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        removal::delete(step, &self.name).await
    }
}
