//! The writes to a group on which later decisions rest, and reading the group back with them.
//!
//! On an answer from before them, a rollout would surge twice or terminate a machine too many.

use aws_sdk_autoscaling::operation::update_auto_scaling_group::builders::UpdateAutoScalingGroupFluentBuilder as Update;
use aws_sdk_autoscaling::types::AutoScalingGroup;
use clusterwright_engine::{OwnWrites, Result};

use super::launch::Launch;
use super::{Instance, describe_group};
use crate::Aws;
use crate::account::Explain;

#[derive(Debug, Clone, Default)]
pub(crate) struct Writes(OwnWrites<Option<AutoScalingGroup>>);

impl Writes {
    pub(crate) async fn describe(&self, aws: &Aws, name: &str) -> Result<Option<AutoScalingGroup>> {
        self.0.read(|| describe_group(aws, name)).await
    }

    /// The desired capacity is not looked for afterwards, since an autoscaler writes it too.
    pub(super) async fn update(&self, update: Update) -> Result<()> {
        let max = *update.get_max_size();
        let protects = *update.get_new_instances_protected_from_scale_in();
        let sent = update.send().await.explain();
        if max.is_some() {
            self.note("maximum", move |it| it.max_size == max);
        }
        if protects.is_some() {
            self.note("protection", move |it| {
                it.new_instances_protected_from_scale_in == protects
            });
        }
        sent.map(drop)
    }

    pub(super) async fn update_launch(&self, update: Update, launch: &Launch) -> Result<()> {
        let sent = self.update(launch.set_in(update)).await;
        let version = launch.version.clone();
        self.note("launch", move |it| Launch::read(it).version == version);
        sent
    }

    /// Terminates one instance by name. With `shrink` the group's size falls, and none replaces it.
    pub(crate) async fn terminate(&self, aws: &Aws, id: &str, shrink: bool) -> Result<()> {
        let client = aws.autoscaling_without_resending();
        let terminate = (client.terminate_instance_in_auto_scaling_group())
            .instance_id(id)
            .should_decrement_desired_capacity(shrink);
        let sent = terminate.send().await.explain();
        let gone = id.to_owned();
        self.note(id, move |group| {
            (Instance::all_of(group).iter()).all(|it| it.id != gone || !it.is_staying())
        });
        sent.map(drop)
    }

    fn note(&self, subject: &str, shows: impl Fn(&AutoScalingGroup) -> bool + Send + 'static) {
        self.0
            .note(subject, move |it| it.as_ref().is_none_or(&shows));
    }
}
