//! The CloudWatch log group that the control plane writes to.
//!
//! It is made before logging is turned on, since the one that EKS would make has no tags and keeps
//! everything for ever. One that is there already gets only its retention set, and is never deleted.

use async_trait::async_trait;
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Removal, Resource, Result, Step};
use clusterwright_spec::Tags;

use crate::Aws;
use crate::account::{CLUSTER_TAG, Explain, every_item, owned, some};
use crate::eks::Cluster;

const RETENTION: &str = "retentionInDays";

#[derive(Debug, Clone)]
pub(crate) struct LogGroup {
    name: Id<Self>,
    pub(crate) retention_days: Option<i32>,
    tags: Tags,
}

pub(crate) struct LogGroupSpec {
    pub(crate) retention_days: Option<i32>,
    pub(crate) tags: Tags,
}

impl LogGroup {
    /// The name in its key.
    pub(crate) const NAME: &str = "control-plane";

    pub(crate) fn is_ours(&self) -> bool {
        self.tags.contains_key(CLUSTER_TAG)
    }
}

fn name(aws: &Aws) -> String {
    format!("/aws/eks/{}/cluster", aws.cluster)
}

pub(crate) fn arn(aws: &Aws) -> String {
    aws.arn("logs", &format!("log-group:{}", name(aws)))
}

impl Aws {
    /// The name of the control plane's log group, if it exists.
    pub async fn log_group(&self) -> Result<Option<String>> {
        let found = LogGroup::list(self).await?.pop();
        Ok(found.map(|it| it.resource.name.to_string()))
    }
}

#[async_trait]
impl Resource for LogGroup {
    type Cloud = Aws;
    const KIND: &str = "log-group";
    // EKS would make it again.
    const OUTLIVES: &[&str] = &[Cluster::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let (logs, name) = (aws.logs(), name(aws));
        let describe = logs.describe_log_groups().log_group_name_prefix(&name);
        let groups: Vec<_> = every_item!(describe).await.explain()?;
        let Some(group) = groups
            .into_iter()
            .find(|it| it.log_group_name() == Some(&name))
        else {
            return Ok(Vec::new());
        };
        let reply = logs
            .list_tags_for_resource()
            .resource_arn(arn(aws))
            .send()
            .await
            .explain()?;
        let group = Self {
            name: Id::new(name),
            retention_days: group.retention_in_days,
            tags: reply.tags.into_iter().flatten().collect(),
        };
        Ok(vec![aws.file_or_borrow(Self::NAME, group, |it| &it.tags)])
    }

    fn id(&self) -> &Id<Self> {
        &self.name
    }

    fn removal(&self) -> Removal {
        Removal::Noted("the control plane's logs go with it".to_owned())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().logs().delete_log_group();
        delete
            .log_group_name(&self.name)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

#[async_trait]
impl Desired for LogGroupSpec {
    type Resource = LogGroup;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, LogGroup>) {
        let changes = diff.optional(RETENTION, self.retention_days.map(Some), None, |it| {
            it.retention_days
        });
        let for_ever = |days: Option<i32>| days.unwrap_or(i32::MAX);
        if changes
            && diff
                .live()
                .is_some_and(|it| for_ever(self.retention_days) < for_ever(it.retention_days))
        {
            diff.note("CloudWatch deletes the logs that are older");
        }
        if diff.live().is_none_or(LogGroup::is_ours) {
            diff.map("tags", &self.tags, |it| &it.tags);
        }
    }

    async fn create(&self, step: &Step<Aws>) -> Result<LogGroup> {
        let (aws, tags) = (step.cloud(), owned(step, &self.tags));
        let create = aws.logs().create_log_group().log_group_name(name(aws));
        create
            .set_tags(Some(tags.clone().into_iter().collect()))
            .send()
            .await
            .explain()?;
        Ok(LogGroup {
            name: Id::new(name(aws)),
            retention_days: None,
            tags,
        })
    }

    async fn update(&self, step: &Step<Aws>, group: &mut LogGroup, edits: &Edits) -> Result<()> {
        let (aws, logs) = (step.cloud(), step.cloud().logs());
        match edits.wanted(RETENTION) {
            Some(Some(days)) => {
                let put = logs.put_retention_policy().log_group_name(&group.name);
                put.retention_in_days(days).send().await.explain()?;
            }
            Some(None) => {
                let delete = logs.delete_retention_policy().log_group_name(&group.name);
                delete.send().await.explain()?;
            }
            None => {}
        }
        if let Some(removed) = some(edits.removed("tags")) {
            let untag = logs.untag_resource().resource_arn(arn(aws));
            untag.set_tag_keys(Some(removed)).send().await.explain()?;
        }
        if let Some(written) = some(edits.written("tags")) {
            let tag = logs.tag_resource().resource_arn(arn(aws));
            tag.set_tags(Some(written.into_iter().collect()))
                .send()
                .await
                .explain()?;
        }
        Ok(())
    }
}
