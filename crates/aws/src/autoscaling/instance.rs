//! The instances of an Auto Scaling group, be it ours or a managed group's.

use std::collections::BTreeMap;

use aws_sdk_autoscaling::types;
use clusterwright_engine::{Error, Result};
use clusterwright_rollout::{Machine, MachineId, MachineState};

use crate::Aws;
use crate::account::{Explain, every_item};
use crate::ec2::{FILTER_LIMIT, filter};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Instance {
    pub(crate) id: String,
    pub(crate) zone: String,
    pub(crate) state: MachineState,
    pub(crate) weight: u32,
    pub(crate) instance_type: String,
    /// The id and version of the template that it came from.
    pub(crate) template: Option<(String, i64)>,
    /// Absent once the launch configuration has been deleted.
    pub(crate) launch_configuration: Option<String>,
    /// Only EC2 knows it, so it is absent unless that was asked too.
    pub(crate) subnet: Option<String>,
    pub(super) is_protected: bool,
}

impl Instance {
    /// Those that someone has put on standby or is detaching are left out, and so left alone.
    pub(crate) fn all_of(group: &types::AutoScalingGroup) -> Vec<Self> {
        group.instances().iter().filter_map(Self::read).collect()
    }

    /// Deleting the group would terminate those too, and no drain would have seen them.
    pub(crate) fn ensure_none_aside(group: &types::AutoScalingGroup) -> Result<()> {
        let is_aside = |it: &&types::Instance| {
            it.lifecycle_state()
                .is_some_and(|it| it.as_str().ends_with("Standby"))
        };
        match group
            .instances()
            .iter()
            .find(is_aside)
            .and_then(|it| it.instance_id())
        {
            None => Ok(()),
            Some(id) => Err(Error::invalid(format!(
                "{id} is on standby, and would be terminated undrained"
            ))
            .remedy("Return it to service or terminate it, or pass --force.")),
        }
    }

    fn read(instance: &types::Instance) -> Option<Self> {
        let state = match instance.lifecycle_state()?.as_str() {
            "InService" => MachineState::Running,
            state if state.starts_with("Pending") => MachineState::Starting,
            state if state.starts_with("Terminating") => MachineState::Leaving,
            _ => return None,
        };
        let template = instance.launch_template();
        let weight = instance.weighted_capacity().and_then(|it| it.parse().ok());
        Some(Self {
            id: instance.instance_id.clone()?,
            zone: instance.availability_zone.clone()?,
            state,
            weight: weight.unwrap_or(1),
            instance_type: instance.instance_type.clone().unwrap_or_default(),
            template: template
                .and_then(|it| Some((it.launch_template_id.clone()?, it.version()?.parse().ok()?))),
            launch_configuration: instance
                .launch_configuration_name
                .clone()
                .filter(|it| !it.is_empty()),
            subnet: None,
            is_protected: instance.protected_from_scale_in == Some(true),
        })
    }

    pub(crate) fn is_staying(&self) -> bool {
        self.state != MachineState::Leaving
    }

    pub(crate) fn to_machine(&self, outdated: bool) -> Machine {
        Machine {
            id: MachineId(self.id.clone()),
            zone: self.zone.clone(),
            weight: self.weight,
            outdated,
            state: self.state,
        }
    }

    /// What EC2 knows of the groups' instances that are in one of the states, by id.
    pub(crate) async fn in_ec2(
        aws: &Aws,
        groups: &[&str],
        states: &[&str],
    ) -> Result<BTreeMap<String, aws_sdk_ec2::types::Instance>> {
        let mut found = BTreeMap::new();
        for groups in groups.chunks(FILTER_LIMIT - states.len()) {
            let describe = (aws.ec2.describe_instances().max_results(1000))
                .filters(filter("tag:aws:autoscaling:groupName", groups.to_vec()))
                .filters(filter("instance-state-name", states.to_vec()));
            let reservations: Vec<_> = every_item!(describe).await.explain()?;
            let instances = reservations
                .into_iter()
                .flat_map(|it| it.instances)
                .flatten();
            found.extend(instances.filter_map(|it| Some((it.instance_id.clone()?, it))));
        }
        Ok(found)
    }

    /// Marks those that EC2 has stopped, whose pods cannot be running.
    pub(crate) async fn mark_dead(aws: &Aws, group: &str, instances: &mut [Self]) -> Result<()> {
        let stopped = Self::in_ec2(aws, &[group], &["stopped"]).await?;
        for instance in instances {
            // One that is starting may be coming out of a warm pool.
            if instance.state == MachineState::Running && stopped.contains_key(&instance.id) {
                instance.state = MachineState::Dead;
            }
        }
        Ok(())
    }
}
