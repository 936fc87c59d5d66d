//! Writing and removing tags, on a resource of any kind.

use clusterwright_engine::{Action, Event, Executor, Key, Resource, Result};
use clusterwright_spec::Tags;
use tokio::time::Instant;

use crate::account::{Explain, gather, some};
use crate::autoscaling::{ScalingGroup, edit_tags};
use crate::eks::{Cluster, retag};
use crate::iam::{InstanceProfile, OidcProvider, Role, name_in, sdk_tags};
use crate::logs::LogGroup;
use crate::{Aws, ec2};

/// The service that keeps a resource's tags, with its name for the resource.
#[derive(Debug, Clone)]
pub(super) enum Place {
    Ec2(String),
    Eks(String),
    ScalingGroup(String),
    Role(String),
    InstanceProfile(String),
    OidcProvider(String),
    LogGroup(String),
}

pub(super) struct Edit {
    pub(super) key: Key,
    pub(super) place: Place,
    pub(super) written: Tags,
    pub(super) removed: Vec<String>,
}

impl Place {
    /// Not for a pod identity association, whose id is not its ARN.
    pub(super) fn of(aws: &Aws, kind: &str, id: &str) -> Self {
        match kind {
            Cluster::KIND => Self::Eks(aws.arn("eks", &format!("cluster/{id}"))),
            ScalingGroup::KIND => Self::ScalingGroup(id.to_owned()),
            Role::KIND => Self::Role(name_in(id).to_owned()),
            InstanceProfile::KIND => Self::InstanceProfile(id.to_owned()),
            OidcProvider::KIND => Self::OidcProvider(id.to_owned()),
            LogGroup::KIND => Self::LogGroup(crate::logs::arn(aws)),
            _ if id.starts_with("arn:") => Self::Eks(id.to_owned()),
            _ => Self::Ec2(id.to_owned()),
        }
    }
}

pub(super) async fn make_all(executor: &Executor<'_, Aws>, edits: Vec<Edit>) -> Result<()> {
    let make = |edit: Edit| async move {
        let (key, started) = (edit.key.clone(), Instant::now());
        if let Err(mut error) = Box::pin(edit.make(&executor.cloud)).await {
            executor
                .events
                .send(Event::Failed(key.clone(), error.clone()));
            error.message = format!("{key}: {error}");
            return Err(error);
        }
        executor
            .events
            .send(Event::Finished(key, Action::Update, started.elapsed()));
        Ok(Some(()))
    };
    gather(edits.into_iter().map(make)).await.map(drop)
}

impl Edit {
    async fn make(self, aws: &Aws) -> Result<()> {
        let Self {
            place,
            written,
            removed,
            ..
        } = self;
        // IAM and CloudWatch Logs refuse an empty list.
        let (tags, keys) = (
            sdk_tags(written.clone()).filter(|it| !it.is_empty()),
            some(removed.clone()),
        );
        macro_rules! in_iam {
            ($tag:ident, $untag:ident, $by:ident($name:expr)) => {{
                if tags.is_some() {
                    aws.iam
                        .$tag()
                        .$by($name)
                        .set_tags(tags)
                        .send()
                        .await
                        .explain()?;
                }
                if keys.is_some() {
                    aws.iam
                        .$untag()
                        .$by($name)
                        .set_tag_keys(keys)
                        .send()
                        .await
                        .explain()?;
                }
            }};
        }
        match &place {
            Place::Ec2(id) => {
                ec2::tags::edit(aws, std::slice::from_ref(id), &written, &removed).await?
            }
            Place::Eks(arn) => retag(aws, arn, written, removed).await?,
            Place::ScalingGroup(name) => edit_tags(aws, name, &written, &removed).await?,
            Place::Role(name) => in_iam!(tag_role, untag_role, role_name(name)),
            Place::InstanceProfile(name) => in_iam!(
                tag_instance_profile,
                untag_instance_profile,
                instance_profile_name(name)
            ),
            Place::OidcProvider(arn) => in_iam!(
                tag_open_id_connect_provider,
                untag_open_id_connect_provider,
                open_id_connect_provider_arn(arn)
            ),
            // Someone else's is used as it is, so a log group is only ever released.
            Place::LogGroup(arn) => drop(
                aws.logs()
                    .untag_resource()
                    .resource_arn(arn)
                    .set_tag_keys(keys)
                    .send()
                    .await
                    .explain()?,
            ),
        }
        Ok(())
    }
}
