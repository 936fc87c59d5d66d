//! What lets a role's machines join the cluster: an access entry, or else a mapping in `aws-auth`.

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_eks::types::AccessEntry;
use clusterwright_engine::{
    Desired, Diff, Edits, Error, Fault, Found, Id, Key, Ownership, Resource, Result, Step,
};
use clusterwright_nodes::NodeCloud;
use clusterwright_spec::{AuthenticationMode, Tags};

use super::aws_auth::{self, Mapping, Mark};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned_as, required};
use crate::autoscaling::ScalingGroup;
use crate::ec2::filter;
use crate::eks::{Cluster, Member};
use crate::iam::{RoleIdentity, name_in};

/// An entry is bound to the role that had the name then, and EKS does not say which that was.
const ROLE_ID_TAG: &str = "clusterwright.io/role-id";
const AWS_AUTH: (&str, &str, &str) = ("kube-system", "aws-auth", "mapRoles");

#[derive(Debug, Clone)]
pub(crate) struct NodeAccess {
    id: Id<Self>,
    role: String,
    /// As EKS names the types of entries. A mapping has the type that it stands for.
    pub(crate) kind: String,
    is_entry: bool,
    /// Empty for a mapping.
    tags: Tags,
}

/// A role that self-managed nodes have.
#[derive(Debug, Clone)]
pub(crate) struct Principal {
    pub(crate) name: String,
    /// Absent until the role exists.
    pub(crate) id: Option<String>,
    pub(crate) is_windows: bool,
    /// Whether the file has the cluster take access entries, which then outrank a mapping.
    pub(crate) wants_entry: bool,
}

pub(crate) struct NodeAccessSpec(pub(crate) Principal);

impl NodeAccess {
    /// The name in the key of a supplied role's access, and of any that someone else granted.
    pub(crate) fn name_for(role: &str) -> String {
        format!("role-{role}")
    }

    pub(crate) fn role_name(&self) -> &str {
        name_in(&self.role)
    }

    pub(crate) fn kind_for(is_windows: bool) -> &'static str {
        if is_windows {
            "EC2_WINDOWS"
        } else {
            "EC2_LINUX"
        }
    }

    fn new(role: String, kind: String, tags: Tags) -> Self {
        Self {
            id: Id::new(format!("access of {}", name_in(&role))),
            role,
            kind,
            is_entry: true,
            tags,
        }
    }

    fn of_entry(entry: Option<AccessEntry>) -> Result<Self> {
        let entry = required(entry, "the access entry")?;
        let tags = entry.tags.into_iter().flatten().collect();
        let role = required(entry.principal_arn, "an entry's principal")?;
        Ok(Self::new(role, entry.r#type.unwrap_or_default(), tags))
    }

    fn of_mapping(mapping: &Mapping) -> Self {
        let kind = Self::kind_for(mapping.is_windows).to_owned();
        Self {
            is_entry: false,
            ..Self::new(mapping.arn.clone(), kind, Tags::new())
        }
    }

    async fn entry_of(aws: &Aws, role: &str) -> Result<Option<Self>> {
        let describe = aws.eks.describe_access_entry().cluster_name(&aws.cluster);
        let reply = describe.principal_arn(role).send().await.unless_gone()?;
        reply.map(|it| Self::of_entry(it.access_entry)).transpose()
    }

    fn file(self, ours: Option<(String, Ownership)>) -> Found<Self> {
        let foreign = || (Self::name_for(name_in(&self.role)), Ownership::Foreign);
        let (name, ownership) = ours.unwrap_or_else(foreign);
        Found {
            name,
            ownership,
            resource: self,
        }
    }

    /// Whether a machine or a managed group that is not going still has the role.
    async fn is_in_use(&self, aws: &Aws, cluster: &Cluster) -> Result<bool> {
        let role = name_in(&self.role);
        let managed = Member::all(aws, "").await?;
        Ok(managed.iter().any(|it| name_in(it.role.as_str()) == role)
            || has_machines(aws, cluster, role, None).await?)
    }
}

/// Whether any instance in the cluster's VPC runs as the role, by this profile or by any.
pub(crate) async fn has_machines(
    aws: &Aws,
    cluster: &Cluster,
    role: &str,
    profile: Option<&str>,
) -> Result<bool> {
    let profiles = aws.iam.list_instance_profiles_for_role().role_name(role);
    let mut profiles: Vec<_> = every_item!(profiles)
        .await
        .unless_gone()?
        .unwrap_or_default();
    profiles.retain(|it| profile.is_none_or(|name| it.instance_profile_name == name));
    if profiles.is_empty() {
        return Ok(false);
    }
    let describe = (aws
        .ec2
        .describe_instances()
        .filters(filter("vpc-id", &cluster.vpc)))
    .filters(filter(
        "iam-instance-profile.arn",
        profiles.iter().map(|it| &it.arn),
    ))
    .filters(filter(
        "instance-state-name",
        ["pending", "running", "stopping", "stopped"],
    ));
    let users: Vec<_> = every_item!(describe).await.explain()?;
    Ok(!users.is_empty())
}

#[async_trait]
impl Resource for NodeAccess {
    type Cloud = Aws;
    const KIND: &str = "node-access";
    // Without it, kubelets could not report that their pods have stopped.
    const OUTLIVES: &[&str] = &[ScalingGroup::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(cluster) = Cluster::describe(aws)
            .await?
            .filter(|it| it.endpoint.is_some())
        else {
            return Ok(Vec::new());
        };
        if !cluster.has_access_entries() {
            let (namespace, name, key) = AWS_AUTH;
            let text = aws
                .kubernetes()
                .await?
                .config_value(namespace, name, key)
                .await?;
            let mappings =
                aws_auth::mappings(&text.unwrap_or_default(), Mark::of(aws))?.into_iter();
            let file = |it: Mapping| {
                Self::of_mapping(&it).file(it.name.map(|name| (name, Ownership::LeftByCluster)))
            };
            // One with a path, or for a namesake in another account, admits none of our nodes.
            let prefix = format!(":{}:role/", aws.account());
            let works = |it: &Mapping| it.arn.ends_with(&format!("{prefix}{}", name_in(&it.arn)));
            return Ok(mappings.filter(works).map(file).collect());
        }
        let mut roles =
            BTreeSet::from_iter(aws.purview.iter().flat_map(|it| it.principals.clone()));
        if aws.focus().is_none() {
            let list = aws.eks.list_access_entries().cluster_name(&aws.cluster);
            let principals: Vec<String> = every_item!(list).await.explain()?;
            let path = if aws.purview.is_some() {
                aws.iam_path()
            } else {
                "/".to_owned()
            };
            roles.extend(
                principals
                    .into_iter()
                    .filter(|it| it.contains(&format!(":role{path}"))),
            );
        }
        gather(roles.iter().map(|role| async move {
            Ok(Self::entry_of(aws, role).await?.map(|entry| {
                let marks = aws.marks::<Self>(&entry.tags);
                entry.file(marks.map(|(name, owner)| (name, Ownership::Ours(owner))))
            }))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    /// If other nodes have come to rely on it, it only stops being ours.
    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let Some(cluster) = Cluster::describe(aws).await? else {
            return Ok(());
        };
        let role = RoleIdentity::find(aws, name_in(&self.role)).await?;
        let bound_to = self.tags.get(ROLE_ID_TAG);
        let is_working = role.is_some_and(|role| bound_to.is_none_or(|id| *id == role.id));
        let is_wanted = aws.campaign.node_roles.contains_key(name_in(&self.role));
        let stays = is_working && !is_wanted && self.is_in_use(aws, &cluster).await?;

        if cluster.authentication != AuthenticationMode::Api {
            let arn = aws_auth::without_path(&self.role);
            let unmarked = Mapping {
                arn: arn.clone(),
                is_windows: self.kind == Self::kind_for(true),
                name: None,
            };
            let unmarked = Some(unmarked).filter(|_| stays && !cluster.has_access_entries());
            match remap(aws, &arn, unmarked.as_ref()).await {
                // Beside an entry, a mapping can only be one from before the mode changed.
                Err(error) if error.fault == Fault::Unreachable && cluster.has_access_entries() => {
                }
                remapped => remapped?,
            }
        }
        if !cluster.has_access_entries() {
            return Ok(());
        }
        let describe = aws
            .eks
            .describe_access_entry()
            .cluster_name(&aws.cluster)
            .principal_arn(&self.role);
        if !stays {
            let delete = aws.eks.delete_access_entry().cluster_name(&aws.cluster);
            delete
                .principal_arn(&self.role)
                .send()
                .await
                .unless_gone()?;
        } else if let Some(entry) = describe
            .send()
            .await
            .unless_gone()?
            .and_then(|it| it.access_entry)
        {
            let marks = self
                .tags
                .keys()
                .filter(|it| it.starts_with("clusterwright.io/"))
                .cloned();
            let untag = aws
                .eks
                .untag_resource()
                .set_resource_arn(entry.access_entry_arn);
            untag
                .set_tag_keys(Some(marks.collect()))
                .send()
                .await
                .explain()?;
        }
        Ok(())
    }
}

#[async_trait]
impl Desired for NodeAccessSpec {
    type Resource = NodeAccess;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, NodeAccess>) {
        let Principal {
            name,
            id,
            is_windows,
            wants_entry,
        } = &self.0;
        if *wants_entry {
            diff.field("accessEntry", true, |it| it.is_entry);
        }
        diff.field("role", name.as_str(), |it| name_in(&it.role));
        let remedy =
            "A role serves either Linux or Windows nodes. Give the group a role of another name.";
        diff.fixed(
            "type",
            NodeAccess::kind_for(*is_windows),
            |it| &it.kind,
            remedy,
        );
        let bound_to = diff.live().and_then(|it| it.tags.get(ROLE_ID_TAG));
        if bound_to.is_some() && bound_to != id.as_ref() {
            diff.replace("it is bound to an earlier role of this name, and admits no node");
        }
    }

    async fn create(&self, step: &Step<Aws>) -> Result<NodeAccess> {
        grant(step, step.key(), &self.0.name, self.0.is_windows).await
    }

    async fn update(&self, step: &Step<Aws>, access: &mut NodeAccess, _: &Edits) -> Result<()> {
        if self.0.wants_entry && !access.is_entry {
            *access = self.create(step).await?;
        }
        Ok(())
    }
}

/// When EKS deletes a managed group, it takes the role's access away from all other nodes too.
pub(crate) async fn restore_access(step: &Step<Aws>, role: &str) -> Result<()> {
    let (aws, role) = (step.cloud(), name_in(role));
    if let Some((name, is_windows)) = aws.campaign.node_roles.get(role) {
        grant(step, &Key::of::<NodeAccess>(name), role, *is_windows).await?;
    } else if aws.purview.is_some()
        // The controller knows of no group but its own, and nobody would put this right.
        && let Some(cluster) = Cluster::describe(aws).await?
        && has_machines(aws, &cluster, role, None).await?
    {
        grant(
            step,
            &Key::of::<NodeAccess>(NodeAccess::name_for(role)),
            role,
            false,
        )
        .await?;
    }
    Ok(())
}

/// Marks the mapping that instance-manager gave a role, so that it goes when the role does.
pub(crate) async fn take_over_mapping(aws: &Aws, role: &RoleIdentity, key: &Key) -> Result<()> {
    let (namespace, name, list) = AWS_AUTH;
    let arn = aws_auth::without_path(&role.arn);
    let edit = |text: Option<&str>| {
        aws_auth::take_over(text.unwrap_or_default(), Mark::of(aws), &arn, &key.name)
    };
    aws.kubernetes()
        .await?
        .edit_config_value(namespace, name, list, &edit)
        .await
}

/// Removes the mapping that [`take_over_mapping`] has marked.
pub(crate) async fn drop_mapping(aws: &Aws, role: &str) -> Result<()> {
    remap(aws, &aws_auth::without_path(role), None).await
}

/// Like [`restore_access`], but cheap enough to repeat while EKS is at work. It does not say when in
/// those minutes it edits `aws-auth`.
pub(crate) async fn restore_mapping(step: &Step<Aws>, role: &str) -> Result<()> {
    let aws = step.cloud();
    let is_shared = aws.campaign.node_roles.contains_key(name_in(role));
    if is_shared
        && Cluster::describe(aws)
            .await?
            .is_some_and(|it| !it.has_access_entries())
    {
        restore_access(step, role).await?;
    }
    Ok(())
}

/// Access that is there already, whoever granted it, is left as it is.
async fn grant(step: &Step<Aws>, key: &Key, role: &str, is_windows: bool) -> Result<NodeAccess> {
    let aws = step.cloud();
    let (cluster, identity) =
        futures::try_join!(Cluster::describe(aws), RoleIdentity::find(aws, role))?;
    let missing = |what: &str| Error::new(Fault::NotVisible, format!("there is no {what}"));
    let identity = identity.ok_or_else(|| missing(&format!("role {role}")))?;
    if !cluster
        .ok_or_else(|| missing("cluster"))?
        .has_access_entries()
    {
        let mapping = Mapping {
            arn: aws_auth::without_path(&identity.arn),
            is_windows,
            name: Some(key.name.clone()),
        };
        remap(aws, &mapping.arn, Some(&mapping)).await?;
        return Ok(NodeAccess::of_mapping(&mapping));
    }
    let tags = owned_as(step, key, &[(ROLE_ID_TAG.to_owned(), identity.id)].into());
    let create = (aws.eks.create_access_entry().cluster_name(&aws.cluster))
        .principal_arn(&identity.arn)
        .r#type(NodeAccess::kind_for(is_windows))
        .set_tags(Some(tags.into_iter().collect()));
    match create.send().await.explain() {
        Err(error) if matches!(error.fault, Fault::AlreadyExists | Fault::Conflict) => {
            NodeAccess::entry_of(aws, &identity.arn).await?.ok_or(error)
        }
        reply => NodeAccess::of_entry(reply?.access_entry),
    }
}

async fn remap(aws: &Aws, arn: &str, wanted: Option<&Mapping>) -> Result<()> {
    let (namespace, name, key) = AWS_AUTH;
    let edit = |text: Option<&str>| {
        let text = text.unwrap_or_default();
        let is_theirs = |it: &Mapping| it.arn == arn && it.name.is_none();
        let wanted = wanted.filter(|_| {
            !aws_auth::mappings(text, Mark::of(aws)).is_ok_and(|it| it.iter().any(is_theirs))
        });
        aws_auth::replace(text, Mark::of(aws), arn, wanted)
    };
    aws.kubernetes()
        .await?
        .edit_config_value(namespace, name, key, &edit)
        .await
}
