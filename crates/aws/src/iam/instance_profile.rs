//! The instance profile through which self-managed nodes get a role. Each role has its own, so
//! that a change of role reaches new nodes only.

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{Desired, Diff, Edits, Error, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{read_tags, sdk_tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required};
use crate::autoscaling::ScalingGroup;
use crate::eks::Cluster;
use crate::nodes::has_machines;

#[derive(Debug, Clone)]
pub(crate) struct InstanceProfile {
    name: Id<Self>,
    pub(crate) arn: String,
    pub(crate) role: Option<RoleIdentity>,
    pub(crate) tags: Tags,
}

/// The three names of a role. Its id is new each time that a role of that name is made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct RoleIdentity {
    pub(crate) name: String,
    pub(crate) arn: String,
    pub(crate) id: String,
}

pub(crate) struct InstanceProfileSpec {
    pub(crate) name: String,
    /// The role's name.
    pub(crate) role: String,
    pub(crate) tags: Tags,
}

impl RoleIdentity {
    pub(crate) fn of(role: &aws_sdk_iam::types::Role) -> Self {
        Self {
            name: role.role_name.clone(),
            arn: role.arn.clone(),
            id: role.role_id.clone(),
        }
    }

    /// The role of this name, whoever made it.
    pub(crate) async fn find(aws: &Aws, name: &str) -> Result<Option<Self>> {
        Ok(super::get_role(aws, name).await?.as_ref().map(Self::of))
    }
}

impl InstanceProfile {
    /// The profile of this name, whoever made it.
    pub(crate) async fn find(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let get = aws.iam.get_instance_profile().instance_profile_name(name);
        let profile = get.send().await.unless_gone()?;
        Ok(profile.and_then(|it| it.instance_profile).map(|it| Self {
            role: it.roles().first().map(RoleIdentity::of),
            tags: read_tags(it.tags()),
            name: Id::new(it.instance_profile_name),
            arn: it.arn,
        }))
    }

    /// instance-manager lets one group name the profile that it made for another.
    async fn ensure_unused(&self, aws: &Aws) -> Result<()> {
        if let Some(role) = &self.role
            && aws.is_outside_controllers_path(&role.arn)
            && let Some(cluster) = Cluster::describe(aws).await?
            && has_machines(aws, &cluster, &role.name, Some(self.name.as_str())).await?
        {
            let message = format!("machines still run with the instance profile {}", self.name);
            return Err(
                Error::invalid(message).remedy("Give their group another role and profile.")
            );
        }
        Ok(())
    }

    async fn remove_role(&self, aws: &Aws) -> Result<()> {
        let Some(role) = &self.role else {
            return Ok(());
        };
        let remove = aws
            .iam
            .remove_role_from_instance_profile()
            .role_name(&role.name);
        remove
            .instance_profile_name(&self.name)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

#[async_trait]
impl Resource for InstanceProfile {
    type Cloud = Aws;
    const KIND: &str = "instance-profile";
    // IAM lets a profile go while machines run with it.
    const OUTLIVES: &[&str] = &[ScalingGroup::KIND];

    /// Listings omit tags, so each profile is read by itself.
    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let mut names = BTreeSet::from_iter(aws.purview.iter().flat_map(|it| it.profiles.clone()));
        if let Some(register) = &aws.register {
            names.clone_from(&register.profiles);
        } else if aws.focus().is_none() {
            let list = aws
                .iam
                .list_instance_profiles()
                .path_prefix(aws.iam_path())
                .max_items(1000);
            let profiles: Vec<_> = every_item!(list).await.explain()?;
            names.extend(profiles.into_iter().map(|it| it.instance_profile_name));
        }
        gather(names.iter().map(|name| async move {
            let profile = Self::find(aws, name).await?;
            Ok(profile.and_then(|it| aws.recognise(it, |it| &it.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.name
    }

    fn uses(&self) -> Vec<&str> {
        self.role.iter().map(|role| role.arn.as_str()).collect()
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        self.ensure_unused(aws).await?;
        self.remove_role(aws).await?;
        let delete = aws
            .iam
            .delete_instance_profile()
            .instance_profile_name(&self.name);
        delete.send().await.unless_gone().map(drop)
    }
}

#[async_trait]
impl Desired for InstanceProfileSpec {
    type Resource = InstanceProfile;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, InstanceProfile>) {
        diff.field("role", Some(&self.role), |it| {
            it.role.as_ref().map(|it| &it.name)
        });
        diff.map("tags", &self.tags, |profile| &profile.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<InstanceProfile> {
        let aws = step.cloud();
        let reply = (aws
            .iam
            .create_instance_profile()
            .instance_profile_name(&self.name))
        .path(aws.iam_path())
        .set_tags(sdk_tags(owned(step, &self.tags)))
        .send()
        .await
        .explain()?;
        let profile = required(reply.instance_profile, "the instance profile")?;
        Ok(InstanceProfile {
            name: Id::new(profile.instance_profile_name),
            arn: profile.arn,
            role: None,
            tags: self.tags.clone(),
        })
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        profile: &mut InstanceProfile,
        edits: &Edits,
    ) -> Result<()> {
        let (aws, name) = (step.cloud(), &profile.name);
        if edits.has("role") {
            profile.remove_role(aws).await?;
            let add = aws
                .iam
                .add_role_to_instance_profile()
                .instance_profile_name(name);
            // A call that was sent twice finds the profile full, which IAM reports as a quota.
            if let Err(error) = add.role_name(&self.role).send().await.explain() {
                let role = InstanceProfile::find(aws, name.as_str())
                    .await?
                    .and_then(|it| it.role);
                role.filter(|it| it.name == self.role).ok_or(error)?;
            }
        }
        let (written, removed) = (edits.written("tags"), edits.removed("tags"));
        if !removed.is_empty() {
            let untag = aws.iam.untag_instance_profile().instance_profile_name(name);
            untag.set_tag_keys(Some(removed)).send().await.explain()?;
        }
        if !written.is_empty() {
            let tag = aws.iam.tag_instance_profile().instance_profile_name(name);
            tag.set_tags(sdk_tags(written)).send().await.explain()?;
        }
        Ok(())
    }
}
